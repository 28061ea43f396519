"""Explanations for the goals of a database."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

import lineagec as lc
from lineagec.compiler.errors import Error, ImpossibleError
from lineagec.compiler.limits import limited, limits_among
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FALSE, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.options import check_options

if TYPE_CHECKING:
    from lineagec.frontends.analysis.explain import Attribution, Explanation
    from lineagec.frontends.ground import Grounding
    from lineagec.frontends.query import Answers
    from lineagec.frontends.tables import ResultTable


class Explaining(ABC):
    """The part of `Database` that explains. A goal has one answer; with none, the conditions are explained."""

    @abstractmethod
    def ground(self, goal: str | Sequence[str] | None = None) -> Grounding: ...

    @abstractmethod
    def query(self, goal: str | None = None) -> Answers: ...

    def explain(self, goal: str | None = None, **options: Any) -> Explanation | Attribution:
        """Why the goal holds, given the evidence and the constraints. The options are those of `lineagec.explain`."""
        if options.get("by") == "information":  # It is about all the answers of the goal, or of the program.
            check_options(options, lc.explain, "explain")
            with limited("explaining", **limits_among(options)):
                return lc.explain(self.to_inform(goal), **options)
        with self._asking_for("explain", goal, options) as lineage:
            return lc.explain(lineage, goal, **options)

    def explanations(self, goal: str | None = None, **options: Any) -> Iterator[Explanation]:
        """Worlds or derivations, likeliest first. The options are those of `lineagec.explanations`."""
        with self._asking_for("explanations", goal, options) as lineage:
            return lc.explanations(lineage, goal, **options)

    def derivations(self, goal: str, **options: Any) -> ResultTable:
        """The goal's minimal derivations as one table. The options are those of `lineagec.derivations`."""
        with self._asking_for("derivations", goal, options) as lineage:
            return lc.derivations(lineage, goal, **options)

    def count_derivations(self, goal: str, **options: Any) -> int:
        """How many minimal derivations the goal has. The options are those of `lineagec.count_derivations`."""
        with self._asking_for("count_derivations", goal, options) as lineage:
            return lc.count_derivations(lineage, goal, **options)

    def sample(self, count: int, goal: str | None = None, **options: Any) -> ResultTable:
        """Rows of `sample, fact, holds`: worlds drawn given the goal. The options are those of `lineagec.sample`."""
        from lineagec.frontends.analysis.explain import sample_table

        with self._asking_for("sample", goal, options) as lineage:
            return sample_table(lineage, count, goal, **options)

    def to_inform(self, goal: str | None) -> Answers:
        """The answers about which the rows are to give information."""
        if not len(answers := self.query(goal)) and goal is None:
            raise Error("rows are ranked by what they tell about answers, and the program has none; name a goal")
        return answers

    @contextmanager
    def _asking_for(self, function: str, goal: str | None, options: dict[str, Any]) -> Iterator[Lineage]:
        check_options(options, getattr(lc, function), function)
        with limited("explaining", **limits_among(options)), self.asking(goal) as lineage:
            yield lineage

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
            roots = lineage.roots if len(lineage.roots) else as_ints([FALSE])
            lineage = replace(lineage, answers=Names.of("answer", [goal]), roots=roots, helper=np.zeros(1, bool))
        try:
            yield lineage
        except ImpossibleError:
            if len(lineage.conditions) and next(lc.explanations(lineage), None) is None:
                with grounding.explaining_clashes():
                    raise
            raise
