"""Shows that the conditions can hold, so that a query may leave out those that it does not meet.

The conditions that an answer does not meet cancel in its probability, unless their own probability is 0. One possible
world in which all conditions hold rules that out, and a world is a set of certain tables, which SQL checks by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import ImpossibleError
from lineagec.frontends.ground import Grounding
from lineagec.frontends.store import Relation

# A group whose probabilities sum to more than this may have to have a row, once rounding is allowed for.
_NEARLY_FULL = 0.99


@dataclass(frozen=True)
class _InOneWorld(Relation):
    """The rows whose probability passes a test, and the likeliest row of each group whose total passes another."""

    row_test: str = ""
    group_test: str = ""

    @classmethod
    def of(cls, table: Relation, row_test: str, group_test: str) -> Relation:
        own = {each.name: getattr(table, each.name) for each in fields(Relation)}
        return replace(cls(**own, row_test=row_test, group_test=group_test), uncertain=False)

    @property
    def stored(self) -> str:
        rows = super().stored
        chosen = f"""UNION ALL FROM {rows} WHERE id IN (SELECT arg_max(id, p) FROM {rows} WHERE one_of IS NOT NULL
            GROUP BY one_of HAVING sum(p) {self.group_test})"""
        return f"(FROM {rows} WHERE one_of IS NULL AND p {self.row_test} {chosen if self.grouped else ''})"


def possible_grounding(
    relations: Mapping[str, Relation], ground: Callable[[Mapping[str, Relation]], Grounding]
) -> Grounding | None:
    """A grounding that shows the conditions to have some probability, or None if they have none.

    `ground` grounds the conditions over the tables that it is given.
    """
    for tables in _worlds(relations):
        try:
            if len((grounding := ground(tables)).lineage.conditions):
                compile_lineage(grounding.lineage).evaluate()
        except ImpossibleError:
            continue
        return grounding
    return None


def _worlds(relations: Mapping[str, Relation]) -> Iterator[Mapping[str, Relation]]:
    """The world with the fewest rows, the one with the most, and last the uncertain tables as they are."""
    for row_test, group_test in (">= 1", f"> {_NEARLY_FULL}"), ("> 0", "> 0"):
        yield {
            name: _InOneWorld.of(table, row_test, group_test) if table.uncertain else table
            for name, table in relations.items()
        }
    yield relations
