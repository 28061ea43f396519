"""The ranks that the groundings of a rule can have, each with its lineage."""

from __future__ import annotations

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import current
from lineagec.compiler.model.literals import FALSE, as_ints
from lineagec.frontends.language import Ranks, Rule
from lineagec.kernels.ground import aggregation

from ..select import Extent
from ..workspace import Workspace
from .bodies import ReductionGraph, joined, named, node_limit, numbered, numbered_atoms, placeholders, run_offsets


def ranks(rule: Rule, reduction: Ranks, space: Workspace) -> tuple[Extent, ReductionGraph]:
    select, place = joined(rule, space), rule.head.place
    shown = rule.head.arguments[: len(rule.head.arguments) - reduction.numbered]
    signed, keys = select.signed_cells, numbered("a", reduction.keys)
    terms = [*(variable for variable, _ in reduction.order), *reduction.ties]
    cells = [*named("a", [*map(select.typed, shown)]), *named("o", [*map(select.typed, terms)]), *named("s", signed)]
    order = [*keys, *(f"o{position} {direction}" for position, (_, direction) in enumerate(reduction.order))]
    group, tie = (f"dense_rank() OVER (ORDER BY {', '.join(by)}) - 1" if by else "0" for by in (keys, order))
    whole_order = [*order, *numbered("o", len(terms))[len(reduction.order) :], *numbered("s", len(signed))]
    tie = "0" if reduction.function == "row_number" else tie
    sql = f"SELECT *, {group} AS g, {tie} AS tie FROM ({select.sql(cells)}) ORDER BY {', '.join(whole_order)}"
    rows, count = space.create(sql, place)
    owner, ties, *body = map(
        as_ints, space.columns(f"SELECT g, tie, {', '.join(numbered('s', len(signed)))} FROM {rows}")
    )
    tied = (np.diff(ties, prepend=-1) == 0) & (reduction.function != "row_number")
    graph, literals = placeholders(body)
    how = reduction.function == "dense_rank", reduction.numbered, reduction.first
    last = count if reduction.last is None else min(reduction.last, count)
    found = aggregation.ranks(
        graph, run_offsets(owner), literals, tied.view(np.uint8), *how, last, node_limit(count), current().budget()
    )
    if found is None:
        raise Error(f"{place}: these rows can have too many ranks; bound the rank, as in QUALIFY ... <= 10")
    row, rank, roots = (each[found[2] != FALSE] for each in found)
    cells = [*numbered("r.a", len(shown)), *["CAST(e.rank AS BIGINT)"] * reduction.numbered]
    number = f"dense_rank() OVER (ORDER BY {', '.join(cells)}) - 1" if cells else "0"
    source = f"{space.registered({'row': row, 'rank': rank})} e JOIN {rows} r ON r.rowid = e.row"
    name, _ = space.create(
        f"SELECT {', '.join([f'{number} AS id', *named('a', cells)])} FROM {source} ORDER BY e.id", place
    )
    extent, heads = numbered_atoms(name, rule.head, space)
    return extent, ReductionGraph(graph, body, owner, heads, roots, owner[row])
