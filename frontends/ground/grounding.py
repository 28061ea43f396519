"""The result of grounding a question."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from lineagec.compiler.errors import ImpossibleError
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Ints
from lineagec.compiler.model.names import Columns
from lineagec.compiler.model.steps import Steps
from lineagec.compiler.model.tuples import join_tuples
from lineagec.frontends.language import Predicate
from lineagec.frontends.store import Store

from .leaves import Leaves

# The conditions that an error lists, so that it fits on a screen.
_SHOWN_OF_A_CLASH = 20


@dataclass(frozen=True, eq=False)
class Grounding:
    """`columns` has the key columns of the answers. The tuples of the lineage are those of `leaves`, end to end."""

    lineage: Lineage
    columns: Columns
    leaves: Sequence[Leaves]
    describe_condition: Callable[[int], str]
    probed: Sequence[tuple[Ints, Ints]] = ()
    log_normaliser: float = 0.0  # from the probability of the conditions to the total weight of the worlds
    # The lineage stays the same while these keep their definitions, and the conditions and queries stay as they are.
    predicates: frozenset[Predicate] = frozenset()
    relations: frozenset[str] = frozenset()  # the names of the tables that were read
    steps: Steps = ()  # If some tuples stand for comparisons of aggregates, how a sampled world decides those.
    why_prolog: str | None = None  # If ProbLog's engine did the grounding, the reason. It may read any clause.
    is_partial: bool = False  # whether conditions that no answer meets were left out
    summands: Any = None  # For a user's goal, it finds the rows that a sum over the answers adds up.

    def refreshed(self, store: Store) -> Grounding:
        """The same lineage, with the probabilities that the tables have now."""
        parts = [store.tuples(each.table, each.ids) if each.table else each.tuples for each in self.leaves]
        tuples = replace(join_tuples(parts), names=self.lineage.variables)
        return replace(self, lineage=replace(self.lineage, tuples=tuples))

    @contextmanager
    def explaining_clashes(self) -> Iterator[None]:
        """Within the block, impossible conditions give an error that lists a minimal set of them."""
        try:
            yield
        except ImpossibleError:
            from lineagec.compiler.sat.clash import minimal_clash

            clash = minimal_clash(self.lineage)
            lines = [self.describe_condition(position) for position in clash[:_SHOWN_OF_A_CLASH]]
            lines += [f"and {len(clash) - len(lines):,} more"] * (len(clash) > len(lines))
            if not lines:
                raise ImpossibleError("the evidence and constraints have probability 0") from None
            what = "these cannot all hold; drop or correct one" if lines[1:] else "this can never hold"
            raise ImpossibleError(
                "\n  ".join([f"the evidence and constraints are impossible; {what}:", *lines])
            ) from None
