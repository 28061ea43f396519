"""Posteriors that keep their relative accuracy in a circuit that is not smooth.

One unit of flow enters at the condition, and divides among the branches in proportion to their weights. A tuple's
posterior is the flow that reaches it, plus its probability times the flow that skips its variable: 1 less all that
arrives there. In floating point that difference cancels. So flows are fixed-point numbers of several words, and at each
fork the larger branch takes exactly what the smaller leaves. Nothing is then lost, the difference is exact, and a fork
errs by one rounding of its ratio and one unit of the last word.

A flow too small for its words looks like none. With no words, forks divide one word at random instead: then 0 results
only where nothing can flow (or by a chance of 2^-64).
"""

cimport cython
from libc.math cimport frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset
from libcpp.vector cimport vector

from ..base.budget cimport Budget, spend
from ..base.common cimport AND, DECISION, FIRST_LEAF, SUM, Words, fill, mix
from .evaluate cimport Tape
from .passes cimport dot
from .semirings cimport STEP_BITS, Wide, over, plus, times, widened
from .sweeps cimport Wiring, literal_count

import numpy as np


cdef inline void add(uint64_t* total, const uint64_t* amount, int words) noexcept nogil:
    cdef uint64_t carry = 0, partial
    cdef int i
    for i in range(words):
        partial = amount[i] + carry
        total[i] += partial
        carry = (partial < carry) | (total[i] < partial)


cdef inline void subtract(uint64_t* total, const uint64_t* amount, int words) noexcept nogil:
    cdef uint64_t borrow = 0, partial
    cdef int i
    for i in range(words):
        partial = amount[i] + borrow
        borrow = (partial < borrow) | (total[i] < partial)
        total[i] -= partial


cdef inline double leading(const uint64_t* flow, int words, int* power) noexcept nogil:
    """The flow is the result times 2 ** power units."""
    cdef int top = words - 1
    while top and not flow[top]:
        top -= 1
    power[0] = 64 * top
    return <double>flow[top] + (<double>flow[top - 1] * 2.0 ** -64 if top else 0)


@cython.final
cdef class _Flows:
    cdef const Wide* value
    cdef uint64_t* flows
    cdef int words
    cdef bint random
    cdef uint64_t state
    cdef Words share
    cdef vector[Wide] prefix

    cdef inline uint64_t* at(self, int32_t literal) noexcept nogil:
        return self.flows + <size_t>literal * self.words

    cdef inline void pour(self, int32_t literal, const uint64_t* amount) noexcept nogil:
        add(self.at(literal), amount, self.words)

    cdef const uint64_t* fork(self, uint64_t* flow, Wide leaving, Wide staying) noexcept nogil:
        """Take the share of `leaving` out of the flow, and return it."""
        cdef uint64_t* share = self.share.data()
        cdef Wide ratio = over(leaving, plus(leaving, staying))
        cdef bint swapped = not staying.mantissa or (ratio.steps == 0 and ratio.mantissa > 0.5)
        cdef int power, more, i
        cdef double mantissa, shift
        cdef uint64_t digits
        if swapped:
            ratio = over(staying, plus(leaving, staying))
        memset(share, 0, 8 * self.words)
        if self.random:
            self.state = mix(self.state, 0)
            share[0] = self.state if ratio.mantissa and flow[0] else 0
        elif ratio.mantissa:
            mantissa = frexp(leading(flow, self.words, &power) * ratio.mantissa, &more)
            digits, shift = <uint64_t>ldexp(mantissa, 53), power + more - 53 + STEP_BITS * ratio.steps
            if digits and shift >= 0:
                i, more = <int>shift // 64, <int>shift % 64
                share[i] = digits << more
                if more and i + 1 < self.words:
                    share[i + 1] = digits >> (64 - more)
            elif -64 < shift < 0:
                share[0] = digits >> <int>-shift
        subtract(flow, share, self.words)
        if swapped:
            for i in range(self.words):
                flow[i], share[i] = share[i], flow[i]
        return share

    cdef void cross(self, int kind, const int32_t* inputs, int32_t count, int32_t node) noexcept nogil:
        """Pass on a gate's flows, undoing the forward pass an input at a time."""
        cdef uint64_t* on_t = self.at(2 * node)
        cdef uint64_t* on_f = self.at(2 * node + 1)
        cdef const uint64_t* share
        cdef const Wide* value = self.value
        cdef Wide t = widened(kind != SUM), f = widened(0), yes, no, either
        cdef int32_t i, sign
        if kind == DECISION:
            for sign in range(2):
                yes = times(value[inputs[0]], value[inputs[1] ^ sign])
                share = self.fork(self.at(2 * node + sign), yes, times(value[inputs[0] ^ 1], value[inputs[2] ^ sign]))
                self.pour(inputs[0], share)
                self.pour(inputs[1] ^ sign, share)
                self.pour(inputs[0] ^ 1, self.at(2 * node + sign))
                self.pour(inputs[2] ^ sign, self.at(2 * node + sign))
            return
        for i in range(count):
            yes, no = value[inputs[i]], value[inputs[i] ^ 1]
            self.prefix[2 * i], self.prefix[2 * i + 1] = t, f
            if kind == SUM:
                t, f = plus(t, yes), plus(f, no)
            else:
                t, f = times(t, yes), dot(f, widened(1) if kind == AND else plus(yes, no), t, no)
        for i in range(count - 1, -1, -1):
            yes, no, t, f = value[inputs[i]], value[inputs[i] ^ 1], self.prefix[2 * i], self.prefix[2 * i + 1]
            if kind == SUM:
                self.pour(inputs[i], self.fork(on_t, yes, t))
                self.pour(inputs[i] ^ 1, self.fork(on_f, no, f))
                continue
            either = widened(1) if kind == AND else plus(yes, no)
            self.pour(inputs[i], on_t)
            share = self.fork(on_f, times(t, no), times(f, either))
            self.pour(inputs[i] ^ 1, share)
            add(on_t, share, self.words)
            if kind != AND:  # an earlier input was false, and this one is either
                memcpy(self.share.data() + self.words, on_f, 8 * self.words)
                self.pour(inputs[i], self.fork(self.share.data() + self.words, yes, no))
                self.pour(inputs[i] ^ 1, self.share.data() + self.words)


def posteriors(Tape tape, const int32_t[::1] tuples, int words, Budget budget):
    """(mantissas, exponents) for these tuples, to within 2 ** (2 - 64 * words) an edge, from a Wide tape."""
    cdef const Wiring* wiring = &tape.evaluator.wiring
    cdef _Flows fixed = _Flows()
    fixed.random, fixed.words, fixed.value = not words, max(words, 1), <Wide*>tape.values.start
    words = fixed.words
    cdef uint64_t[::1] flows = np.zeros(literal_count(wiring) * words, np.uint64)
    mantissas, exponents = np.empty(tuples.shape[0]), np.empty(tuples.shape[0])
    cdef double[::1] mantissa = mantissas, exponent = exponents
    cdef Words whole
    cdef int32_t gate, node, literal, variable
    cdef int64_t work = 0
    cdef int power
    cdef Wide posterior
    cdef Py_ssize_t i
    with nogil:
        fixed.flows = &flows[0]
        fixed.prefix.resize(2 * <size_t>wiring.widest)
        fill(fixed.share, 2 * words, 0)
        fill(whole, words, 0)
        whole[words - 1] = <uint64_t>1 << 62
        fixed.pour(wiring.roots[wiring.outputs - 1], whole.data())
        for gate in range(wiring.gates - 1, -1, -1):
            node = wiring.first_gate + gate
            if leading(fixed.at(2 * node), 2 * words, &power):
                fixed.cross(
                    wiring.kinds[gate], wiring.inputs + wiring.offsets[gate],
                    wiring.offsets[gate + 1] - wiring.offsets[gate], node,
                )
            spend(budget, &work, 4 * words * <int64_t>(1 + wiring.offsets[gate + 1] - wiring.offsets[gate]))
        # Gather all that arrives at a variable in one place: the false literal of a tuple, or a group's "none".
        for i in range(wiring.tuples):
            fixed.pour(gathering(wiring, i), fixed.at(2 * (FIRST_LEAF + i)))
        for i in range(tuples.shape[0]):
            literal, variable = 2 * (FIRST_LEAF + tuples[i]), gathering(wiring, tuples[i])
            memcpy(fixed.share.data(), whole.data(), 8 * words)
            subtract(fixed.share.data(), fixed.at(variable), words)
            posterior = times(fixed.value[literal], as_wide(fixed.share.data(), words))
            posterior = plus(posterior, as_wide(fixed.at(literal), words))
            mantissa[i] = posterior.mantissa
            exponent[i] = STEP_BITS * posterior.steps + 2 - 64 * words if posterior.mantissa else 0
    return mantissas, exponents


cdef inline int32_t gathering(const Wiring* wiring, int32_t leaf) noexcept nogil:
    if wiring.group and wiring.group[leaf] >= 0:
        return 2 * (FIRST_LEAF + wiring.tuples + wiring.group[leaf])
    return 2 * (FIRST_LEAF + leaf) + 1


cdef inline Wide as_wide(const uint64_t* flow, int words) noexcept nogil:
    """In units of the last word."""
    cdef int power
    cdef double mantissa = leading(flow, words, &power)
    cdef Wide result = widened(ldexp(mantissa, power % STEP_BITS))
    result.steps += power // STEP_BITS
    return result
