"""Splits lineage into components that share no tuple, so that a few dense ones do not hold up all the others."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import current
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.cone import cone_of
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import TRUE, Bools, Column, Ints, as_ints, tuple_literals
from lineagec.compiler.model.names import Names
from lineagec.kernels.base.overlap import Overlap, conjuncts

# A component is dense if one formula of it takes more work than this, which is about a twentieth of a second. Sampling
# it takes about as long.
WORK_OF_A_TRIAL = 700_000
# All the formulas of a component that passed the trial may take this much. The factor is an estimate.
WORK_AFTER_A_TRIAL = 40 * WORK_OF_A_TRIAL
_WORK_A_TUPLE = 300  # A large component needs about this much more for each tuple, however easy it is.
_FEW_TUPLES = 20  # Any formula over so few tuples compiles quickly, so it needs no trial.


def components(lineage: Lineage, literals: Ints) -> Ints:
    """A label for each literal. Those with different labels are independent, also given the conditions."""
    linking = np.append(literals, conjuncts(lineage.graph, as_ints(lineage.conditions)))
    return Overlap(lineage.graph, as_ints(lineage.tuples.group), linking).labels[: len(literals)]


def numbered(count: int) -> Names:
    return Names(lambda: {"number": np.arange(count)}, count)


def compile_some(lineage: Lineage, work: int | None) -> tuple[Column, Circuit | None]:
    """The positions and the circuit of the answers that compile with this much work each."""
    try:
        circuit = compile_lineage(replace(lineage, answers=numbered(len(lineage.roots))), work=work)
    except BudgetError as error:
        if error.resource != "work":
            raise
        current().check()
        return (as_ints([]) if error.circuit is None else error.circuit.answers.columns["number"]), error.circuit
    return np.arange(len(lineage.roots)), circuit


def cut_out(lineage: Lineage) -> Lineage:
    """The same answers and conditions over just the tuples and gates that they reach."""
    cone = cone_of(lineage.tuples, lineage.graph, np.append(lineage.roots, lineage.conditions))
    roots, conditions = np.split(cone.roots, [len(lineage.roots)])
    return replace(lineage, tuples=cone.tuples, graph=cone.graph, roots=roots, conditions=conditions)


class Components:
    """Has the component of each answer, of each tuple, and of each of the `conditions`, which are split into conjuncts.

    A choice of components is a mask of `count` entries.
    """

    def __init__(self, lineage: Lineage) -> None:
        self._lineage, self.conditions = lineage, conjuncts(lineage.graph, as_ints(lineage.conditions))
        literals = np.concatenate([lineage.roots, self.conditions, tuple_literals(np.arange(len(lineage.tuples)))])
        found, labels = np.unique(components(lineage, as_ints(literals)), return_inverse=True)
        ends = np.cumsum([len(lineage.roots), len(self.conditions)])
        self.count, (self.of_answer, self.of_condition, self.of_tuple) = len(found), np.split(labels, ends)

    def having(self, labels: Column, least: int = 1) -> Bools:
        """The components that are among the labels at least so many times."""
        return np.bincount(labels, minlength=self.count) >= least

    def only(self, chosen: Bools) -> Lineage:
        """The answers and the conditions of these components, over the same tuples."""
        answers = self._lineage.take(np.flatnonzero(chosen[self.of_answer]))
        return replace(answers, conditions=self.conditions[chosen[self.of_condition]])

    def dense(self, among: Bools) -> Bools:
        """Those whose conditions, or else the answer that was built last, do not compile within a moment."""
        sizes, dense = np.bincount(self.of_tuple, minlength=self.count), np.zeros(self.count, bool)
        if not len(tried := np.flatnonzero(among & (sizes > _FEW_TUPLES))):
            return dense
        last, conditions = np.full(self.count, TRUE, np.int32), np.isin(self.of_condition, tried)
        np.maximum.at(last, self.of_answer, self._lineage.roots)
        builder, work = Builder(), WORK_OF_A_TRIAL + _WORK_A_TUPLE * int(sizes[tried].max())
        copies = builder.include(self._lineage, np.append(last[tried], self.conditions[conditions]))
        together = builder.all_by(
            np.searchsorted(tried, self.of_condition[conditions]), copies[len(tried) :], len(tried)
        )
        trials = builder.finish(numbered(2 * len(tried)), np.append(together, copies[: len(tried)]))
        passed = compile_some(trials.take(np.arange(len(tried))), work)[0]
        passed = passed[compile_some(trials.take(len(tried) + passed), work)[0]]
        dense[tried] = True
        dense[tried[passed]] = False
        return dense
