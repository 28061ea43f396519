"""The groundings of a rule as a table, and lineage that is made for them before their literals are known."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import FALSE, FIRST_LEAF, TRUE, Bools, Ints, as_ints
from lineagec.frontends.language import Atom, Rule, Term, Variable
from lineagec.kernels.base.graph import Graph

from ..assembly import Slice, Solver
from ..select import Extent, Select
from ..values import Sort
from ..workspace import Workspace

# The nodes that the diagrams of one rule may have, beyond a few for each row. This many take about two seconds to make,
# and far longer to compile.
MAX_NODES, NODES_FOR_EACH_ROW = 4_000_000, 32


def node_limit(rows: int) -> int:
    return MAX_NODES + NODES_FOR_EACH_ROW * rows


def sorts_of(terms: Sequence[Term]) -> tuple[Sort, ...]:
    return tuple(Sort.in_sql(str(term.type)) for term in terms if isinstance(term, Variable))


def joined(rule: Rule, space: Workspace) -> Select:
    """The body as a join. A predicate with no atoms is an empty table, since a group may be there without rows."""
    empty = {}
    for index, atom in enumerate(rule.body):
        if isinstance(atom, Atom) and atom.predicate not in space.extents:
            sorts = tuple(Sort.in_sql(getattr(term, "type", None) or "BIGINT") for term in atom.arguments)
            cells = "".join(f", CAST(NULL AS {sort.sql_type}) AS a{i}" for i, sort in enumerate(sorts))
            empty[index] = Extent(f"(SELECT 0 AS id{cells} WHERE false)", sorts, certain=True)
    return Select(rule.body, space.extents, instead=empty)


def named(prefix: str, cells: Sequence[str]) -> list[str]:
    return [f"{cell} AS {prefix}{position}" for position, cell in enumerate(cells)]


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{position}" for position in range(count)]


def numbered_atoms(table: str, head: Atom, space: Workspace) -> tuple[Extent, Ints]:
    """The extent of the atoms in a table, and the number of each row's atom. Several rows may have the same `id`."""
    ids = as_ints(space.columns(f"SELECT id FROM {table}")[0])
    count = int(ids.max(initial=-1)) + 1
    atoms = table if count == len(ids) else f"(SELECT DISTINCT * FROM {table})"
    extent = Extent(atoms, sorts_of(head.arguments), space.reserve(count), count)
    return extent, extent.first + ids


def run_offsets(owners: Ints) -> Ints:
    """The offsets of the runs of a rising array that starts at 0 and skips no number."""
    return as_ints(np.append([0], np.cumsum(np.bincount(owners))))


def placeholders(body: Sequence[Ints]) -> tuple[Graph, Ints]:
    """A graph with a leaf for each grounding, and the literal of each: its leaf, unless it is known to hold or fail."""
    literals = as_ints(2 * (FIRST_LEAF + np.arange(len(body[0]))))
    literals[np.logical_and.reduce([signed == TRUE for signed in body])] = TRUE
    literals[np.logical_or.reduce([signed == FALSE for signed in body])] = FALSE
    return Graph(FIRST_LEAF + len(literals)), literals


@dataclass(frozen=True)
class ReductionGraph:
    """Atom `heads[i]` holds if `roots[i]` does, in a graph over the groundings that have the signed atoms `body`.

    A root depends only on the groundings of its own group.
    """

    graph: Graph
    body: Sequence[Ints]
    row_groups: Ints
    heads: Ints
    roots: Ints
    root_groups: Ints

    def narrow(self, needed: Bools) -> Solver | None:
        if not (wanted := needed[self.heads]).any():
            return None
        groups = np.zeros(int(self.row_groups.max(initial=0)) + 1, bool)
        groups[self.root_groups[wanted]] = True
        rows = np.flatnonzero(groups[self.row_groups])
        body = [signed[rows] for signed in self.body]
        for signed in body:
            needed[signed >> 1] = True

        def solve(solved: Slice, builder: Builder) -> None:
            leaves = np.zeros(self.graph.first_gate, np.int32)
            leaves[FIRST_LEAF + rows] = solved.conjunctions(builder, body, len(rows))
            literals = builder.graph.copy_from(self.graph, self.roots[wanted], leaves)
            solved.derive(builder, self.heads[wanted], literals)

        return solve
