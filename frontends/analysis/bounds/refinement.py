"""Narrows the intervals of whichever answers its caller still cares about.

The exact compiler goes first, with little work for each answer. From then on it takes turns with the bounds, each with
growing amounts of counted work, so that a run is repeatable and is never far behind the better of the two.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from math import log, sqrt

import numpy as np

from lineagec.compiler.caching import cached_property
from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import current
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Bools, Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.scaled import Scaled

from ..components import WORK_AFTER_A_TRIAL, Components, compile_some, cut_out
from .partial import Partial, Sampling
from .posteriors import posterior_intervals
from .results import Bounds
from .worlds import RareConditions, Words, WorldSampler, words_of

# Work is counted in the kernels' own steps. The amounts below were tuned on the benchmarks of bounds and top-k.
# The first attempt to compile suffices for answers that are small, or large but easy. More would delay the bounds.
_FIRST_COMPILATION, _WORK_PER_GATE = 100_000, 50
# When few answers are wanted, that attempt is this much shorter, since first bounds rule most answers out for less.
_FEW_WANTED_DISCOUNT = 8
# The work of one step of the bounds. Small steps stop sooner; the largest takes about 0.2 s.
_FIRST_STEP, _LARGEST_STEP = 20_000, 40_000_000
# The compiler's work for each unit of the bounds'. On hard lineage its units take over ten times as long.
_COMPILER_SHARE = 1 / 32
# The compiler's extra work on conditions, since factors compile long before their lower bounds rise above 0.
_HEAD_START, _FAVOUR_PER_GATE = 20_000_000, 300
_COMPILED_AT_ONCE = 4  # So many answers get that head start together, before the standing is looked at again.
_ROUNDING = 1e-12  # Intervals are widened by this share, to cover the rounding of doubles.
_LAST_DIGIT = 4e-16  # Bounds that differ by no more than this share are one exact value.
_MANY_ANSWERS = 8  # So many answers of one component are sampled in the same worlds. The value is an estimate.
_BATCH = 64  # So many answers are refined between two checks of the budget.


class Refinement:
    """The interval of answer i runs from `lower[i]` to `upper[i]`, both times 2 ** `exponent[i]`. None ever widens.

    Answers are numbered without the lineage's helpers. The probabilities of those of one `family` are known to be
    positive multiples of each other, or equal: they are in proportion to `multiplier`.
    """

    def __init__(self, lineage: Lineage, sampling: Sampling | None = None) -> None:
        if lineage.tuples.scale is not None:
            raise Error("bounds and rankings need probabilities, and these are the weights of a count; compile it")
        self._positions = as_ints(np.flatnonzero(~lineage.helper))
        self.lineage = lineage.without_helpers()
        self._sampling, self._delta = sampling, sampling.delta if sampling else None
        count = len(self._positions)
        self.lower, self.upper, self.exponent = np.zeros(count), np.ones(count), np.zeros(count)
        self.exact: Bools = np.zeros(count, bool)
        self._family, self.multiplier = ~self.lineage.roots, np.ones(count)
        self._spent = np.zeros(count, np.int64)
        self._compiled_with = _FIRST_COMPILATION
        # Where the conditions were costly to compile and yet gave no bounds, an answer tries the compiler first.
        self._head_start, self._started = 0, np.zeros(count, bool)
        self._conditions_possible, self._sampled = not len(lineage.conditions), np.zeros(count, bool)

    def settle_components(self, epsilon: float | None) -> None:
        """Before `start`, deal with the components whose answers share conditions, or are many and may be sampled.

        The easy ones are compiled, and with `epsilon` the answers of the dense ones are sampled in the same worlds. The
        conditions of both are then left out, so that no later step pays for them.
        """
        sampling = self._sampling if epsilon else None
        if not (sampling or len(self.lineage.conditions)):
            return
        parts = Components(self.lineage)
        shared = parts.having(parts.of_condition) | (parts.having(parts.of_answer, _MANY_ANSWERS) & bool(sampling))
        if shared.sum() < (1 if sampling else 2):
            return
        unsettled, answers = parts.dense(shared), np.arange(len(self.exact))
        if (easy := shared & ~unsettled).any():
            done, circuit = compile_some(parts.only(easy), WORK_AFTER_A_TRIAL)
            if circuit is None:
                unsettled |= easy
            else:
                self._set_exact(answers[easy[parts.of_answer]][done], circuit)
                unsettled |= easy & parts.having(parts.of_answer[~self.exact])
        if sampling and epsilon and unsettled.any():
            with suppress(RareConditions):
                self._sample(parts.only(unsettled), answers[unsettled[parts.of_answer]], epsilon, sampling)
                unsettled[:] = False
        self.lineage = replace(self.lineage, conditions=parts.conditions[unsettled[parts.of_condition]])
        self._conditions_possible = not len(self.lineage.conditions)

    def _sample(self, lineage: Lineage, answers: Column, epsilon: float, sampling: Sampling) -> None:
        """Hoeffding's inequality gives the intervals. They take half of delta, and leave half for other sampling."""
        lineage, spread = cut_out(lineage), log(4 * max(len(answers), 1) / sampling.delta) / 2
        worlds, hits = WorldSampler(lineage, (), sampling.seed), np.zeros(len(answers))

        def look(words: Words, _: Floats, mask: int) -> Words:
            return words_of(words, lineage.roots) & np.uint64(mask)

        for found in worlds.draw(int(spread / epsilon**2) + 2, look):
            hits += np.bitwise_count(found)
        open_ones, mean, radius = ~self.exact[answers], hits / worlds.count, sqrt(spread / worlds.count)
        answers, mean = answers[open_ones], mean[open_ones]
        self.lower[answers], self.upper[answers] = (mean - radius).clip(min=0), (mean + radius).clip(max=1)
        self._sampled[answers], self._sampling = True, Sampling(sampling.delta / 2, sampling.seed)

    def start(self, *, few_wanted: bool = False) -> None:
        """Compile the answers that are easy, and make sure that the conditions can hold."""
        least = _FIRST_COMPILATION // _FEW_WANTED_DISCOUNT if few_wanted else _FIRST_COMPILATION
        self._compiled_with = max(1, least, _WORK_PER_GATE * len(self.lineage.graph) // max(1, len(self.exact)))
        circuit = self._compile(as_ints(np.flatnonzero(~(self.exact | self._sampled))), self._compiled_with)
        work, tried, favoured = _FIRST_STEP, 0, _HEAD_START + _FAVOUR_PER_GATE * len(self.lineage.graph)
        while not (self._conditions_possible or self._partial.shows_conditions_possible(work)):
            current().check()
            if (due := max(int(work * _COMPILER_SHARE), favoured)) > tried:
                circuit, tried = self._compile(as_ints([]), due), due
            work *= 2
        if circuit is not None and len(self.lineage.conditions) and not self.exact.all():
            lower, upper = posterior_intervals(self.lineage, circuit)
            known = self.exact | self._sampled
            self.lower, self.upper = np.where(known, self.lower, lower), np.where(known, self.upper, upper)
            self._head_start = min(tried, _HEAD_START)

    def step(self, answers: Ints, *, compiling: bool = True) -> None:
        """Work on some answers that are not exact, for half as long again as each has had."""
        if compiling and self._head_start and len(fresh := answers[~self._started[answers]]):
            fresh = fresh[np.argsort(-self.upper[fresh], kind="stable")[:_COMPILED_AT_ONCE]]
            self._started[fresh] = True
            self._compile(fresh, self._head_start)
            return
        work = (self._spent[answers] // 2).clip(_FIRST_STEP, _LARGEST_STEP)
        self._spent[answers] += work
        for start in range(0, len(answers), _BATCH):
            current().check()
            batch = answers[start : start + _BATCH].tolist()
            try:
                self._partial.refine(batch, work[start : start + _BATCH].tolist())
            finally:
                for answer in batch:
                    self._read(answer)
        self._share_within_families()
        due = int(self._spent[answers].max() * _COMPILER_SHARE)
        if compiling and due >= 2 * self._compiled_with:
            self._compiled_with = due
            self._compile(answers[~self.exact[answers]], due)

    def finish(self, answers: Ints) -> None:
        """Compile these answers with no limit but the budget."""
        self._compile(answers, None)

    def within(self, epsilon: float, relative: bool) -> Bools:
        """Where the middle of the interval errs by at most epsilon, or by that share of the value."""
        return np.asarray(self.exact | (self.upper - self.lower <= 2 * epsilon * (self.lower if relative else 1)))

    def family(self, answers: Ints) -> Column:
        """A number for the family of each. An exact answer stands alone."""
        return np.where(self.exact[answers], answers.astype(np.int64) + 2**31, self._family[answers])

    def logs(self) -> tuple[Floats, Floats]:
        return Scaled(self.lower, self.exponent).log, Scaled(self.upper, self.exponent).log

    def result(self, answers: Ints | None = None) -> Bounds:
        chosen = as_ints(np.arange(len(self.exact))) if answers is None else answers
        lower, upper = (Scaled(ends[chosen], self.exponent[chosen]) for ends in (self.lower, self.upper))
        return Bounds(
            self.lineage.answers.take(chosen), self._positions[chosen], lower, upper, self.exact[chosen], self._delta
        )

    @cached_property
    def _partial(self) -> Partial:
        return Partial(self.lineage, as_ints(np.flatnonzero(~self.exact)), self._sampling, current().budget())

    def _read(self, answer: int) -> None:
        low, high = self._partial.interval(answer, sampled=False)
        if high - low <= _LAST_DIGIT * low:
            self.lower[answer] = self.upper[answer] = min(low, 1.0)
            self.exact[answer] = True
            return
        if self._sampling:
            low, high = self._partial.interval(answer, sampled=True)
        old_low, old_high = self.lower[answer], self.upper[answer]
        low, high = low * (1 - _ROUNDING), high * (1 + _ROUNDING)
        if low <= old_high and high >= old_low:  # Otherwise a sample erred, as delta allows.
            self.lower[answer], self.upper[answer] = max(low, old_low), min(high, old_high)
        if low > 0 and (factor := self._partial.hard_factor(answer)):
            self._family[answer], self.multiplier[answer] = factor

    def _share_within_families(self) -> None:
        members = np.flatnonzero(~self.exact)
        families, family = np.unique(self._family[members], return_inverse=True)
        if len(families) < len(members):
            multiplier, low, high = self.multiplier[members], np.zeros(len(families)), np.full(len(families), np.inf)
            np.maximum.at(low, family, self.lower[members] / multiplier)
            np.minimum.at(high, family, self.upper[members] / multiplier)
            shared_low, shared_high = low[family] * multiplier, np.maximum(low, high)[family] * multiplier
            self.lower[members] = np.maximum(self.lower[members], shared_low)
            self.upper[members] = np.minimum(self.upper[members], shared_high).clip(min=self.lower[members])

    def _set_exact(self, answers: Column, circuit: Circuit) -> None:
        values = circuit.evaluate().scaled_probability
        self.lower[answers] = self.upper[answers] = np.where(values.beyond_double, values.mantissa, values.value)
        self.exponent[answers] = 0 if values.exponent is None else values.beyond_double * values.exponent
        self.exact[answers] = True

    def _compile(self, answers: Ints, work: int | None) -> Circuit | None:
        numbered = replace(self.lineage.take(answers), answers=Names({"number": answers}))
        circuit: Circuit | None
        try:
            circuit = compile_lineage(numbered, work=work)
        except BudgetError as error:
            circuit = error.circuit
        if circuit is not None:
            self._set_exact(circuit.answers.columns["number"], circuit)
            self._conditions_possible = True
        if not self.exact[answers].all():
            current().check()
            if work is None:
                raise MemoryError
        return circuit
