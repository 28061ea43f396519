"""Descent on one parameter at a time, each with a rate of its own (Dylla 2014, chapter 5).

A step goes down the gradient in logit space. If the loss falls, the step is kept and its rate doubled; otherwise it is
undone and the rate halved. Only the gates above the parameter are evaluated, in dual numbers, which give the slope and
curvature of the loss along with its value. No step passes the bottom of that parabola, and the sum of the parabolas'
depths tells how much is left to gain.

Parameters that exclude each other form a family. When one moves, the others, and the rest of the family's room, give
way in proportion. The rest takes steps of its own, since it would otherwise approach 0 very slowly. A rest that starts
at 0 stays there. A parameter that excludes no other is a family by itself.
"""

cimport cython
from libc.math cimport INFINITY, exp, fabs, log
from libc.stdint cimport int32_t, int64_t, uint8_t

from ..base.budget cimport Budget, spend
from ..base.common cimport FIRST_LEAF, TRUE, Floats, fill
from ..evaluate.evaluate cimport Buffer, Evaluator, borrow
from ..evaluate.passes cimport Direct, forward_gate, set_constants
from ..evaluate.semirings cimport Dual
from ..evaluate.sweeps cimport Wiring, literal_count, sweep_up
from .influence cimport Influence

import numpy as np

cdef int32_t REST = -1  # Stands for a family's unused room where a parameter is expected.
# Only one sweep in this many visits every family. The others save time by skipping those that had little to gain.
cdef int WHOLE_EVERY = 6
cdef double FIRST_RATE = 1e6  # This is so high that the parabola, and not the rate, limits the first steps.
# The longest step in logits. Longer ones overshoot into the flat ends of the sigmoid, unless they start there.
cdef double LONGEST_STEP = 1.5
cdef double LEAST_SHARE = 1e-13  # Odds stay between this and its inverse, so that a parameter can always move back.
cdef double LEAST_WEIGHT = 1e-290  # Not far below this, doubles lose digits.
cdef double ROUNDING = 1e-15  # A gain below this share of the loss cannot be told from a rounding error.

cdef struct Parabola:
    double loss
    double slope
    double curvature

cdef struct Runs:
    const int32_t* offsets
    const int32_t* items


cdef inline Parabola penalty(bint entropy, double p, double target) noexcept nogil:
    """One label's loss, and its derivatives by the label's probability."""
    cdef Parabola result = Parabola(0, 0, 0)
    cdef double q = max(1 - p, 1e-16)
    if not entropy:
        return Parabola((p - target) * (p - target), 2 * (p - target), 2)
    if target > 0:
        if p < LEAST_WEIGHT:
            return Parabola(INFINITY, 0, 0)
        result = Parabola(target * log(target / p), -target / p, target / p / p)
    if target < 1:
        target = 1 - target
        result.loss += target * log(target / q)
        result.slope += target / q
        result.curvature += target / q / q
    return result


@cython.final
cdef class Descent:
    """Moves `values` in place. Each of `families`, `parameters`, `tuples`, `groups` and `members` is (offsets, items):
    the families of a part, the parameters of a family, the tuples of a parameter, the groups of a family, and the
    tuples of a group. `p` agrees with `values`, and `rest` is what each family leaves of its room.
    """
    cdef const Wiring* wiring
    cdef Influence influence
    cdef Runs families, parameters, tuples, groups, members
    cdef const double[::1] targets, weights
    cdef double[::1] values, rest
    cdef Floats rates, promises
    cdef bint entropy
    cdef Dual* value
    cdef list keep

    def __init__(
        self, Evaluator evaluator, Influence influence, families, parameters, tuples, groups, members,
        const double[::1] p, double[::1] values, double[::1] rest, const double[::1] targets,
        const double[::1] weights, bint entropy, Budget budget,
    ):
        cdef Buffer buffer = borrow(evaluator, sizeof(Dual) * literal_count(&evaluator.wiring))
        cdef int32_t i
        self.keep, self.wiring, self.value = [evaluator, buffer], &evaluator.wiring, <Dual*>buffer.start
        self.influence, self.values, self.rest = influence, values, rest
        self.targets, self.weights, self.entropy = targets, weights, entropy
        self.families, self.parameters, self.tuples = self.runs(families), self.runs(parameters), self.runs(tuples)
        self.groups, self.members = self.runs(groups), self.runs(members)
        with nogil:
            fill(self.rates, values.shape[0] + rest.shape[0], <int64_t>FIRST_RATE)
            fill(self.promises, rest.shape[0], 0)
            set_constants(self.value)
            for i in range(self.wiring.tuples):
                self.set_tuple(i, Dual(p[i], 0))
            for i in range(self.wiring.groups):
                self.set_none(i)
            sweep_up(self.wiring, self.value, Direct(0, NULL, NULL), 0, self.wiring.gates, budget)

    cdef Runs runs(self, pair) except *:
        cdef const int32_t[::1] offsets = pair[0], items = pair[1]
        cdef Runs result
        self.keep.append(pair)
        result.offsets = &offsets[0]
        result.items = NULL
        if items.shape[0]:
            result.items = &items[0]
        return result

    cdef inline void set_tuple(self, int32_t i, Dual p) noexcept nogil:
        cdef bint exclusive = self.wiring.group and self.wiring.group[i] >= 0
        self.value[2 * (FIRST_LEAF + i)] = p
        self.value[2 * (FIRST_LEAF + i) + 1] = Dual(0, 0) if exclusive else Dual(1 - p.value, -p.slope)

    cdef void set_none(self, int32_t group) noexcept nogil:
        cdef Dual none = Dual(1, 0), member
        cdef int32_t i, literal = 2 * (FIRST_LEAF + self.wiring.tuples + group)
        for i in range(self.members.offsets[group], self.members.offsets[group + 1]):
            member = self.value[2 * (FIRST_LEAF + self.members.items[i])]
            none = Dual(none.value - member.value, none.slope - member.slope)
        self.value[literal], self.value[literal + 1] = Dual(max(none.value, 0.0), none.slope), Dual(0, 0)

    cdef Parabola probe(self, int32_t family, int32_t moved, Dual own, Dual scale, int64_t* work) noexcept nogil:
        """The loss of the family's labels, with `own` for one parameter and the others times `scale`."""
        cdef const Wiring* wiring = self.wiring
        cdef Dual* value = self.value
        cdef Parabola total = Parabola(0, 0, 0), one
        cdef Dual p, below
        cdef int32_t parameter, gate, label, count
        cdef int64_t i, j
        cdef double weight
        for i in range(self.parameters.offsets[family], self.parameters.offsets[family + 1]):
            parameter = self.parameters.items[i]
            p = Dual(self.values[parameter] * scale.value, self.values[parameter] * scale.slope)
            for j in range(self.tuples.offsets[parameter], self.tuples.offsets[parameter + 1]):
                self.set_tuple(self.tuples.items[j], own if parameter == moved else p)
            work[0] += 8 + self.tuples.offsets[parameter + 1] - self.tuples.offsets[parameter]
        if wiring.groups:
            for i in range(self.groups.offsets[family], self.groups.offsets[family + 1]):
                self.set_none(self.groups.items[i])
        for i in range(self.influence.gate_offsets[family], self.influence.gate_offsets[family + 1]):
            gate = self.influence.gates[i]
            count = wiring.offsets[gate + 1] - wiring.offsets[gate]
            forward_gate(
                wiring.kinds[gate], wiring.inputs + wiring.offsets[gate], count, value, Direct(0, NULL, NULL),
                value + 2 * (wiring.first_gate + gate), 0,
            )
            work[0] += count
        for i in range(self.influence.label_offsets[family], self.influence.label_offsets[family + 1]):
            label = self.influence.labels[i]
            p, weight = value[wiring.roots[label]], self.weights[label]
            if not weight:
                continue
            if wiring.divisors[label] != TRUE:
                below = value[wiring.divisors[label]]
                if below.value < LEAST_WEIGHT:
                    return Parabola(INFINITY, 0, 0)
                p = Dual(p.value / below.value, (p.slope - p.value / below.value * below.slope) / below.value)
            one = penalty(self.entropy, p.value, self.targets[label])
            total.loss += weight * one.loss
            total.slope += weight * one.slope * p.slope
            total.curvature += weight * one.curvature * p.slope * p.slope
        return total

    cdef double step(
        self, int32_t family, int32_t moved, double mass, double* loss, int64_t* work
    ) noexcept nogil:
        """Try one step, and lower `loss` by what it gained. Return what the parabola promised."""
        cdef double* value = &self.rest[family] if moved == REST else &self.values[moved]
        cdef double* rate = &self.rates[self.values.shape[0] + family if moved == REST else moved]
        cdef double own = value[0], others = 0 if moved == REST else self.rest[family]
        cdef double change = 0, odds, logit, length, new_own, new_others, promise = 0
        cdef int32_t i, first = self.parameters.offsets[family], end = self.parameters.offsets[family + 1]
        cdef Parabola here, there
        for i in range(first, end):
            others += self.values[self.parameters.items[i]] if self.parameters.items[i] != moved else 0
        here = self.probe(family, moved, Dual(own, 1), Dual(1, -1 / others), work)
        if here.curvature > 0:
            change = max(-own, min(-here.slope / here.curvature, others))
            promise = -change * (here.slope + change * here.curvature / 2)
        if promise > ROUNDING * here.loss:
            odds = (own + change) * others / (own * (others - change))  # by which the odds grow at the bottom
            logit = log(own / others) * (1 if change > 0 else -1)  # negative on the way to the middle
            length = max(LONGEST_STEP, logit / 2 if logit > 0 else -logit - LONGEST_STEP)
            length = min(fabs(log(odds)), min(length, 40.0), rate[0] * fabs(here.slope) / mass)
            odds = max(LEAST_SHARE, min(own / others * exp(length if change > 0 else -length), 1 / LEAST_SHARE))
            new_others = (own + others) / (1 + odds)
            new_own = min(odds * new_others, 1.0)
            there = self.probe(family, moved, Dual(new_own, 0), Dual(new_others / others, 0), work)
            if there.loss < here.loss:
                for i in range(first, end):
                    self.values[self.parameters.items[i]] *= new_others / others
                self.rest[family] *= new_others / others
                value[0] = new_own
                rate[0] = min(2 * rate[0], 1e100)
                loss[0] -= here.loss - there.loss
                return promise
            rate[0] = length * mass / fabs(here.slope) / 2
        self.probe(family, moved, Dual(own, 0), Dual(1, 0), work)
        return promise

    cdef double step_each(
        self, int32_t family, double mass, double* loss, int64_t* work, Budget budget
    ) except? -1 nogil:
        cdef int32_t i, first = self.parameters.offsets[family], end = self.parameters.offsets[family + 1]
        cdef double promise = 0
        for i in range(first, end + (end - first > 1 and self.rest[family] > 0)):
            promise += self.step(family, self.parameters.items[i] if i < end else REST, mass, loss, work)
            spend(budget, work, 0)
        return promise

    def run(
        self, int32_t start, int32_t stop, double[::1] losses, const double[::1] masses, uint8_t[::1] converged,
        double tolerance, double relative, int64_t sweeps, Budget budget,
    ):
        """Learn these parts, whose labels weigh `masses` and cost `losses`. Return the gain of each sweep."""
        cdef Floats gains
        cdef int32_t part, family, first, end, i
        cdef int64_t sweep, work = 0
        cdef double loss, promise, enough, slight
        cdef bint whole, settled
        try:
            with nogil:
                for part in range(start, stop):
                    first, end = self.families.offsets[part], self.families.offsets[part + 1]
                    converged[part], settled = losses[part] <= tolerance * masses[part], False
                    for sweep in range(sweeps):
                        if converged[part]:
                            break
                        loss, promise = losses[part], 0
                        enough = max(relative * loss, ROUNDING * masses[part])
                        slight, whole = enough / (end - first) / 2, settled or sweep % WHOLE_EVERY == 0
                        for i in range(first, end):
                            family = self.families.items[i]
                            if whole or self.promises[family] > slight:
                                self.promises[family] = self.step_each(family, masses[part], &loss, &work, budget)
                            promise += self.promises[family]
                        if <size_t>sweep == gains.size():
                            gains.push_back(0)
                        gains[sweep] += losses[part] - loss
                        losses[part], settled = loss, promise <= enough
                        converged[part] = loss <= tolerance * masses[part] or (whole and settled)
        except TimeoutError:
            pass  # Every step so far lowered the loss, so the values can be kept.
        return np.array(gains)
