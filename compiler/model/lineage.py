"""Lineage: for every answer, the Boolean formula over tuples that says when it holds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.kernels.base.graph import Graph

from .display import Drawn
from .literals import Bools, Ints, as_ints
from .names import Names
from .tuples import INDEPENDENT, Tuples

HELPER_PREFIX = "_"


@dataclass(frozen=True, eq=False, repr=False)
class Lineage(Drawn):
    """One hash-consed graph of conjunctions with negated edges, for all answers. `Builder` makes it.

    `roots` has a literal for each answer. Probabilities are conditioned on all of `conditions`. An answer marked in
    `helper` can be named as a condition, and is not compiled.
    """

    tuples: Tuples
    graph: Graph
    answers: Names
    roots: Ints
    helper: Bools
    conditions: Ints = field(default_factory=lambda: as_ints([]))
    # A graph, literals of it, and others that are easier to count and of which equally many hold in each world.
    equinumerous: tuple[Graph, Ints, Ints] | None = None
    omits_certain_rows: bool = False  # If so, the formulas do not show how many rows give an answer.

    @property
    def variables(self) -> Names:
        return self.tuples.names

    def take(self, positions: ArrayLike) -> Lineage:
        """The same lineage with only these answers, none of them a helper."""
        chosen = as_ints(positions)
        return replace(
            self, answers=self.answers.take(chosen), roots=self.roots[chosen], helper=np.zeros(len(chosen), bool)
        )

    def for_counting(self) -> Lineage:
        """Lineage with the same distribution of the number of answers, in which one answer may mean nothing."""
        graph, roots, easier = self.equinumerous or (None, self.roots, self.roots)
        return replace(self, roots=easier) if graph is self.graph and np.array_equal(roots, self.roots) else self

    def given(self, answers: Iterable[object] | str) -> Lineage:
        """The same lineage with these answers among its conditions. Those named like helpers become helpers."""
        chosen = self.answers.positions([answers] if isinstance(answers, str) else answers, "answer")
        if not len(chosen):
            return self
        helper = self.helper.copy()
        helper[chosen] |= np.strings.startswith(self.answers.take(chosen).text, HELPER_PREFIX)
        return replace(self, helper=helper, conditions=as_ints(np.append(self.conditions, self.roots[chosen])))

    def with_complete_groups(self, tuples: Iterable[object] | str | None = None) -> Lineage:
        """The same lineage, where exactly one tuple holds in the group of each of these, by default in every group.

        Its circuit has no branch for none of them, and refuses probabilities that do not sum to 1 in such a group.
        """
        complete = np.full(self.tuples.group_count, tuples is None)
        if tuples is not None:
            positions = self.variables.positions([tuples] if isinstance(tuples, str) else tuples, "tuple")
            group = self.tuples.group[positions] if len(complete) else np.full(len(positions), INDEPENDENT)
            if (alone := group == INDEPENDENT).any():
                raise Error(f"the tuple {self.variables[int(positions[alone.argmax()])]!r} is in no exclusive group")
            complete[group] = True
        if self.tuples.complete is not None:
            complete |= self.tuples.complete
        return replace(self, tuples=replace(self.tuples, complete=complete))

    def without_helpers(self) -> Lineage:
        return self.take(np.flatnonzero(~self.helper)) if self.helper.any() else self

    def __repr__(self) -> str:
        return f"<Lineage: {len(self.answers):,} answers, {len(self.tuples):,} tuples, {len(self.graph):,} gates>"
