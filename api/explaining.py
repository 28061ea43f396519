"""Explanations for the goals of a database."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lineagec.compiler.errors import Error, ImpossibleError
from lineagec.compiler.limits import limited, limits_among
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.names import Names
from lineagec.compiler.options import check_options

if TYPE_CHECKING:
    from lineagec.frontends.analysis.explain import Attribution, Explanation
    from lineagec.frontends.ground.grounding import Grounding
    from lineagec.frontends.tables import ResultTable


class Explaining(ABC):
    """The part of `Database` that explains. A goal has one answer; with none, the conditions are explained."""

    @abstractmethod
    def ground(self, goal: str | Sequence[str] | None = None) -> Grounding: ...

    def explain(self, goal: str | None = None, **options: Any) -> Explanation | Attribution:
        """Why the goal holds, given the evidence and the constraints. The options are those of `lineagec.explain`."""
        from lineagec.frontends.analysis.explain import explain

        check_options(options, explain, "explain")
        with limited("explaining", **limits_among(options)), self.asking(goal) as lineage:
            return explain(lineage, goal, **options)

    def explanations(self, goal: str | None = None, **options: Any) -> Iterator[Explanation]:
        """Worlds or derivations, likeliest first. The options are those of `lineagec.explanations`."""
        from lineagec.frontends.analysis.explain import explanations

        check_options(options, explanations, "explanations")
        with limited("explaining", **limits_among(options)), self.asking(goal) as lineage:
            return explanations(lineage, goal, **options)

    def sample(self, count: int, goal: str | None = None, **options: Any) -> ResultTable:
        """Rows of `sample, fact, holds`: worlds drawn given the goal. The options are those of `lineagec.sample`."""
        from lineagec.frontends.analysis.explain import sample, sample_table

        check_options(options, sample, "sample")
        with limited("explaining", **limits_among(options)), self.asking(goal) as lineage:
            return sample_table(lineage, count, goal, **options)

    @contextmanager
    def asking(self, goal: str | None) -> Iterator[Lineage]:
        """Lineage whose answer is named by the goal. If it proves impossible, the error tells whose fault that is."""
        grounding = self.ground([] if goal is None else goal)
        lineage = grounding.lineage
        if goal is not None:
            if len(lineage.answers) > 1 and list(grounding.columns) == ["valid_from", "valid_to"]:
                raise Error(f"{goal} changes over time, in the pieces {lineage.answers!r}; say when, as in {goal}@TIME")
            if len(lineage.answers) > 1:
                raise Error(f"{goal} has the answers {lineage.answers!r}; put constants in place of its variables")
            if not len(lineage.answers):
                raise ImpossibleError(f"{goal} holds in no world, so there is nothing to explain")
            lineage = replace(lineage, answers=Names.of("answer", [goal]))
        try:
            yield lineage
        except ImpossibleError:
            from lineagec.frontends.analysis.explain import explanations

            if len(lineage.conditions) and next(explanations(lineage), None) is None:
                with grounding.explaining_clashes():
                    raise
            raise
