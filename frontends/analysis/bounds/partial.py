"""Intervals for answers under conditions, from one partly compiled circuit and from samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineagec.compiler.limits import current, parallel_map
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FALSE, FIRST_LEAF, Ints, as_ints
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.model.weights import own_chances
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import group_by
from lineagec.kernels.base.overlap import Overlap, conjuncts
from lineagec.kernels.bounds.expansion import Expansion
from lineagec.kernels.bounds.residual import Formulas

from .confidence import Estimate, Interval

_UNDERFLOW = 1e-300  # An upper bound of 0 may stand for anything below this.
_CANCELLATION = 1e-12  # The most that rounding can add to a difference of probabilities.
# Samples narrow an interval at a steady rate, so they get this many times the work, and the bounds that much less.
_SAMPLING_FACTOR = 4


@dataclass(frozen=True)
class Sampling:
    delta: float
    seed: int


def formulas_over(tuples: Tuples) -> Formulas:
    present, absent, nones = own_chances(tuples)
    chances = np.column_stack([present, absent])
    return Formulas(FIRST_LEAF + len(tuples), chances, as_ints(tuples.group), *tuples.members, nones)


class Partial:
    """An answer q meets only the conditions c that share tuples with it. Its probability is bounded through those of
    q & c, ~q & c and c, or through that of q alone if it meets none."""

    def __init__(self, lineage: Lineage, open_answers: Ints, sampling: Sampling | None, budget: Budget):
        self._roots, self._sampling, self._budget = lineage.roots, sampling, budget
        tuples, graph = lineage.tuples, lineage.graph
        self._formulas = formulas_over(tuples)
        self._expansion = Expansion(self._formulas, budget)

        conditions = conjuncts(graph, as_ints(lineage.conditions))
        copies = self._formulas.adopt(graph, np.append(lineage.roots[open_answers], conditions))
        self._copies = np.zeros_like(lineage.roots)
        self._copies[open_answers] = copies[: len(open_answers)]
        self._overlap = Overlap(graph, as_ints(tuples.group), conditions) if len(conditions) else None
        self._labels, component = np.unique(self._overlap.labels if self._overlap else [], return_inverse=True)
        self._components = self._formulas.conjoin_runs(
            *group_by(as_ints(component), copies[len(open_answers) :], len(self._labels))
        )
        self._doubted: list[int] = self._components.tolist()
        self._events: dict[int, tuple[int, ...]] = {}
        self._estimates: dict[int, Estimate] = {}
        self._sampled: dict[int, Interval] = {}
        self._estimate_count = len(open_answers) * (2 if len(conditions) else 1)

    def shows_conditions_possible(self, work: int) -> bool:
        """Work on the conditions until each component has a lower bound above 0."""
        for formula in self._doubted:
            self._expansion.refine(formula, work)
        self._doubted = [formula for formula in self._doubted if not self._expansion.bounds(formula)[0]]
        return not self._doubted

    def refine(self, answers: Sequence[int], work: Sequence[int]) -> None:
        looks: dict[int, int] = {}
        for answer, effort in zip(answers, work, strict=True):
            events = self._events_of(answer)
            for event in events:
                self._expansion.refine(event, effort // (_SAMPLING_FACTOR if self._sampling else 1))
            for side, event in enumerate(events[:2]):
                if self._sampling and self._is_open(event):
                    if event not in self._estimates:
                        seed, delta = (self._sampling.seed, answer, side), self._sampling.delta / self._estimate_count
                        self._estimates[event] = Estimate(self._formulas, seed, delta, self._budget)
                    self._estimates[event].aim(*self._expansion.core(event))
                    looks[event] = effort * _SAMPLING_FACTOR
        found = parallel_map(
            lambda event: self._estimates[event].look(looks[event]),
            list(looks),
            current().threads,
            self._budget,
            "sampling",
        )
        self._sampled.update(zip(looks, found, strict=True))

    def interval(self, answer: int, *, sampled: bool) -> Interval:
        """The bounds so far: the certain ones, or those that also trust the samples."""
        (low, high), *others = (self._bounds(event, sampled) for event in self._events_of(answer))
        if not others:
            return low, high
        (against_low, against_high), (given_low, given_high), *unions = others
        if unions:  # P(~q & c) = P(q | c) - P(q)
            (either_low, either_high), (plain_low, plain_high) = unions
            against_low = max(against_low, either_low - plain_high - _CANCELLATION)
            against_high = min(against_high, either_high - plain_low + _CANCELLATION)
        given_low, given_high = max(given_low, low + against_low), min(given_high, high + against_high)
        floor = low and max(low / (low + against_high), low / given_high)
        ceiling = high and high / (high + against_low)
        if given_low:
            floor = max(floor, 1 - against_high / given_low - _CANCELLATION)
            ceiling = min(ceiling, high / given_low, 1 - against_low / given_high + _CANCELLATION)
        return floor, ceiling

    def hard_factor(self, answer: int) -> tuple[int, float] | None:
        """A formula, and what to multiply its probability by for that of the answer."""
        event, *conditioned = self._events_of(answer)
        core, if_true, if_false = self._expansion.core(event)
        if conditioned or min(if_true, if_false) > 0 or max(if_true, if_false) < _UNDERFLOW:
            return None
        return (core, if_true) if if_true else (core ^ 1, if_false)

    def _bounds(self, event: int, sampled: bool) -> Interval:
        low, high = self._expansion.bounds(event)
        if sampled and event in self._sampled:
            low, high = (min(max(end, low), high) for end in self._sampled[event])
        return low, high if event == FALSE else high + _UNDERFLOW

    def _is_open(self, event: int) -> bool:
        low, high = self._expansion.bounds(event)
        return low < high

    def _events_of(self, answer: int) -> tuple[int, ...]:
        if answer not in self._events:
            formula = int(self._copies[answer])
            self._events[answer] = (formula,)
            if self._overlap and len(met := self._overlap.met_by(self._roots[answer])):
                given = self._all_of(self._components[np.searchsorted(self._labels, met)])
                holds, fails = (self._all_of(as_ints([formula ^ side, given])) for side in (0, 1))
                self._events[answer] = holds, fails, given
                if given & 1:  # If q and c are disjunctions, so is q | c, and disjunctions have the tightest bounds.
                    self._events[answer] += self._all_of(as_ints([formula ^ 1, given ^ 1])) ^ 1, formula
        return self._events[answer]

    def _all_of(self, formulas: Ints) -> int:
        return int(self._formulas.conjoin_runs(as_ints([0, len(formulas)]), formulas)[0])
