"""The probabilities of all answers in one pass, and a vector-Jacobian product in another.

A pass runs in doubles first. No weight or adjoint exceeds 1, so underflow changes an output by less than 1e-290, and
matters only to one that is itself tiny. Then the pass runs again in Wide numbers.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from ..base.budget cimport Budget, spend
from ..base.common cimport FALSE, FIRST_LEAF
from ..base.graph cimport Graph
from .contractions cimport NO_OPERAND, Axis, Contractions, Step, contract_down, contract_up
from .passes cimport set_constants, weight
from .semirings cimport LANES, STEP_BITS, Lanes, Real, Wide, assign, capped, lanes_of, narrowed, widened
from .sweeps cimport (Rows, adjoint_count, derivative, first_cell, literal_count, output, read, rows_of, seed,
                      set_leaves, share_out, sweep_down, sweep_up)

from functools import partial
from math import frexp

import numpy as np

cdef extern from "<fenv.h>" nogil:
    int FE_UNDERFLOW
    int feclearexcept(int flags)
    int fetestexcept(int flags)

cdef enum:
    GATES_PER_TUPLE = 8  # With more gates than this, copying the leaves is a small part of a pass.

cdef double TINY = 1e-150  # Less is evaluated again. Its reciprocal, which seeds a logarithm, is far from overflow too.


@cython.final
@cython.no_gc_clear
cdef class Buffer:
    """Memory on loan from an evaluator. Using it again saves page faults, which cost more than a pass."""

    def __dealloc__(self):
        if self.home is not None and len(self.home) < 4:
            self.home.append(self.array)


cdef Buffer borrow(Evaluator evaluator, size_t size):
    cdef Buffer buffer = Buffer.__new__(Buffer)
    buffer.home = evaluator.spare.setdefault(size, [])
    try:
        buffer.array = buffer.home.pop()
    except IndexError:
        buffer.array = np.zeros(size + 64, np.uint8)
    cdef uint8_t[::1] view = buffer.array
    buffer.start = <void*>((<size_t>&view[0] + 63) & ~<size_t>63)
    return buffer


cdef inline Direct copied() noexcept nogil:
    """For a pass whose leaves are all among its values. As a constant, it removes the other case from the loops."""
    return Direct(0, NULL, NULL)


cdef bint take_underflow() noexcept nogil:
    """Whether this thread's arithmetic has underflowed since the last call."""
    if not fetestexcept(FE_UNDERFLOW):
        return False
    feclearexcept(FE_UNDERFLOW)
    return True


cdef inline bint is_doubtful(double value, int32_t literal, bint underflowed) noexcept nogil:
    return value < TINY and literal != FALSE and (value != 0 or underflowed)


cdef inline void write(Rows rows, Py_ssize_t row, Py_ssize_t column, Real value) noexcept nogil:
    cdef int i
    if Real is Lanes:
        for i in range(min(<Py_ssize_t>LANES, rows.count - row)):
            rows.cells[(row + i) * rows.width + column] = lanes_of(&value)[i]
    elif Real is Wide:
        rows.cells[row * rows.width + column] = narrowed(value)
    else:
        rows.cells[row * rows.width + column] = value


cdef int forward(
    const Wiring* wiring, Leaves leaves, Py_ssize_t row, Real* value, Budget budget
) except -1 nogil:
    set_leaves(wiring, leaves, row, value)
    sweep_up(wiring, value, copied(), 0, wiring.gates, budget)
    return run_contractions(wiring, value, budget)


cdef int run_contractions(const Wiring* wiring, Real* value, Budget budget) except -1 nogil:
    return contract_up(&wiring.contractions, value, copied(), value + first_cell(wiring), budget)


cdef int advance(
    const Wiring* wiring, double* value, Direct direct, int32_t start, int32_t stop, Budget budget
) except -1 nogil:
    if direct.count:
        return sweep_up(wiring, value, direct, start, stop, budget)
    return sweep_up(wiring, value, copied(), start, stop, budget)


cdef void write_outputs(
    const Wiring* wiring, const Real* value, Direct direct, Py_ssize_t row, Rows mantissas, Rows exponents
) noexcept nogil:
    cdef Real result
    cdef int32_t i
    for i in range(wiring.outputs):
        result = output(wiring, value, direct, i)
        if not wiring.counting:
            result = capped(result)
        if Real is Wide:
            write(mantissas, row, i, result.mantissa)
            write(exponents, row, i, STEP_BITS * result.steps if result.mantissa else 0.0)
        else:
            write(mantissas, row, i, result)


cdef int backward(
    const Wiring* wiring,
    const Real* value,
    Direct direct,
    Real* adjoint,
    Rows seeds,
    bint logarithm,
    Py_ssize_t row,
    Rows gradients,
    Budget budget,
    bint again,
) except -1 nogil:
    """`again` says that the last pass in this memory was of the same kind, so the gates' adjoints are zero."""
    cdef Real amount, zero
    cdef size_t literal, end = 2 * <size_t>wiring.first_gate if again else literal_count(wiring)
    cdef int32_t i
    assign(&zero, 0)
    for i in range(2 * FIRST_LEAF):
        adjoint[i] = zero
    for literal in range(2 * (FIRST_LEAF + <size_t>direct.count), end):
        adjoint[literal] = zero
    for i in range(wiring.outputs):
        read(&amount, seeds, row, i)
        seed(wiring, value, direct, adjoint, i, amount, logarithm)
    literal = first_cell(wiring)
    contract_down(&wiring.contractions, value + literal, copied(), adjoint, adjoint + literal, budget)
    if Real is double and direct.count:
        sweep_down(wiring, value, direct, adjoint, adjoint + literal_count(wiring), budget)
    else:
        sweep_down(wiring, value, copied(), adjoint, adjoint + literal_count(wiring), budget)
    for i in range(wiring.tuples if wiring.complete else 0):
        share_out(wiring, value, adjoint, i, True)
    for i in range(wiring.tuples if wiring.complete else 0):
        share_out(wiring, value, adjoint, i, False)
    for i in range(<int32_t>direct.count, wiring.tuples):
        write(gradients, row, i, derivative(wiring, adjoint, i))
    return 0


cdef inline bint copies_leaves(const Wiring* wiring) noexcept nogil:
    """Reading the user's array in place slows each edge a little, which pays only if tuples are many beside gates."""
    return wiring.contractions.count or GATES_PER_TUPLE * <int64_t>wiring.tuples < wiring.gates


cdef object load_contractions(Wiring* wiring, arrays, outputs):
    """Point to the arrays, and return the list of needed steps, which must be kept alive as they are."""
    cdef const int32_t[:, ::1] steps = arrays[0], axes = arrays[1]
    cdef const int32_t[::1] entries = arrays[2]
    cdef Contractions* plan = &wiring.contractions
    cdef int32_t index, j
    cdef double products
    cdef Step step
    plan.steps, plan.entries = <const Step*>&steps[0, 0], &entries[0]
    plan.axes = <const Axis*>&axes[0, 0] if axes.shape[0] else NULL
    plan.cells = plan.steps[steps.shape[0] - 1].start + plan.steps[steps.shape[0] - 1].size
    cells = outputs[outputs >= first_cell(wiring)] - first_cell(wiring)
    flags = np.zeros(steps.shape[0], np.uint8)
    flags[np.searchsorted(arrays[0][:, 2], cells, "right") - 1] = True
    cdef uint8_t[::1] is_needed = flags
    for index in range(steps.shape[0] - 1, -1, -1):
        step = plan.steps[index]
        if is_needed[index] and step.left != NO_OPERAND:
            is_needed[step.left] = is_needed[step.right] = True
            products = 1
            for j in range(step.first, step.stop):
                products *= plan.axes[j].length
            plan.work += products
    cdef int32_t[::1] needed = np.flatnonzero(flags).astype(np.int32)
    plan.count, plan.needed = needed.shape[0], &needed[0] if needed.shape[0] else NULL
    return needed


@cython.final
cdef class Evaluator:
    """Passes over one circuit, from any number of threads. The last root and divisor are the condition's."""

    def __init__(
        self, Graph graph, const int32_t[::1] roots, const int32_t[::1] divisors, int32_t tuples,
        const int32_t[::1] group, scale=None, complete=None, contractions=None,
    ):
        """`contractions` has the arrays of steps, axes and entries."""
        cdef Wiring* wiring = &self.wiring
        cdef int32_t gate, i
        cdef const uint8_t[::1] flags
        self.arrays, self.spare = (graph.arrays(), graph, roots, divisors, group), {}
        wiring.first_gate, wiring.gates = graph.first_gate, graph.kinds.size()
        wiring.kinds, wiring.offsets, wiring.inputs = graph.kinds.data(), graph.offsets.data(), graph.inputs.data()
        wiring.tuples, wiring.groups = tuples, graph.first_gate - FIRST_LEAF - tuples
        wiring.group = &group[0] if wiring.groups else NULL
        wiring.outputs, wiring.roots, wiring.divisors = roots.shape[0], &roots[0], &divisors[0]
        for i in range(wiring.outputs):
            if roots[i] < 0 or divisors[i] < 0:
                raise ValueError("an unfinished circuit cannot be evaluated")
        for gate in range(wiring.gates):
            wiring.widest = max(wiring.widest, wiring.offsets[gate + 1] - wiring.offsets[gate])
        if complete is not None and wiring.groups:
            flags = np.ascontiguousarray(complete, np.uint8)
            self.arrays, wiring.complete = (*self.arrays, flags), &flags[0]
        if contractions is not None:
            self.arrays += (contractions, load_contractions(wiring, contractions, np.append(roots, divisors)))
        if scale is not None:
            mantissa, power = frexp(scale[0])
            steps, bits = divmod(scale[1] + power, STEP_BITS)
            wiring.counting, wiring.scale = True, widened(mantissa * 2.0 ** bits)
            wiring.scale.steps += steps

    @property
    def outputs(self):
        return self.wiring.outputs

    @property
    def offsets(self):
        """Those of the graph, or None if contractions follow its gates."""
        return None if self.wiring.contractions.count else self.arrays[0][1]

    @property
    def size(self):
        """Nodes and edges: the steps of a pass."""
        cdef int64_t edges = self.wiring.offsets[self.wiring.gates] + <int64_t>self.wiring.contractions.work
        return literal_count(&self.wiring) // 2 + edges

    def run_rows(
        self,
        const double[:, ::1] present,
        const double[:, ::1] absent,
        const double[:, ::1] none,
        double[:, ::1] mantissas,
        double[:, ::1] exponents,
        const double[:, ::1] seeds,
        bint logarithm,
        double[:, ::1] gradients,
        Budget budget,
    ):
        """Evaluate each row, and with `seeds` go back too. Return whether any exponent was written."""
        cdef const Wiring* wiring = &self.wiring
        cdef Leaves leaves = Leaves(rows_of(present), rows_of(absent), rows_of(none))
        cdef Rows results = rows_of(mantissas), powers = rows_of(exponents)
        cdef Rows starts = rows_of(seeds), slopes = rows_of(gradients)
        cdef Buffer values = borrow(self, sizeof(Lanes) * literal_count(wiring))
        cdef Buffer adjoints = borrow(self, sizeof(Lanes) * adjoint_count(wiring) if starts.cells else 0)
        cdef Lanes* lanes = <Lanes*>values.start
        cdef Wide* wide = <Wide*>values.start
        cdef Py_ssize_t block, row, count = present.shape[0]
        cdef int64_t work = 0
        cdef int lane, doubtful = -1, all_doubtful
        cdef bint any_wide = False
        with nogil:
            for block in range((count + LANES - 1) // LANES):
                row = block * LANES
                all_doubtful = (1 << min(<Py_ssize_t>LANES, count - row)) - 1
                if not wiring.counting:
                    take_underflow()
                    forward(wiring, leaves, row, lanes, budget)
                    doubtful = doubtful_lanes(wiring, lanes, take_underflow())
                if ~doubtful & all_doubtful:
                    write_outputs(wiring, lanes, copied(), row, results, powers)
                    if starts.cells:
                        backward(
                            wiring, lanes, copied(), <Lanes*>adjoints.start, starts, logarithm, row, slopes, budget,
                            block > 0 and not any_wide,
                        )
                for lane in range(LANES):
                    if (doubtful & all_doubtful) >> lane & 1:
                        any_wide = True
                        forward(wiring, leaves, row + lane, wide, budget)
                        write_outputs(wiring, wide, copied(), row + lane, results, powers)
                        if starts.cells:
                            backward(
                                wiring, wide, copied(), <Wide*>adjoints.start, starts, logarithm, row + lane, slopes,
                                budget, False,
                            )
                spend(budget, &work, literal_count(wiring) + wiring.offsets[wiring.gates] + wiring.outputs)
        return any_wide


cdef int doubtful_lanes(const Wiring* wiring, const Lanes* value, bint underflowed) noexcept nogil:
    """A bit for each lane that needs Wide numbers. A divisor is no less than its root, unless that is 0."""
    cdef int lane, found = 0
    cdef int32_t i, root, divisor
    for i in range(wiring.outputs):
        root, divisor = wiring.roots[i], wiring.divisors[i]
        for lane in range(LANES):
            found |= (
                is_doubtful(lanes_of(value + root)[lane], root, underflowed)
                or is_doubtful(lanes_of(value + divisor)[lane], divisor, underflowed)
            ) << lane
    return found


@cython.final
cdef class Tape:
    """The weight of every node at one probability vector, which must not change while the tape is in use."""

    def __init__(
        self,
        Evaluator evaluator,
        const double[:, ::1] present,
        const double[:, ::1] absent,
        const double[:, ::1] none,
        Budget budget,
        bint wide=False,
        driver=None,
    ):
        """`driver(work)` calls `work(runs)` for all gates, inputs first, and returns whether any call did True."""
        cdef const Wiring* wiring = &evaluator.wiring
        cdef double* value
        cdef int32_t i
        self.evaluator, self.arrays = evaluator, (present, absent, none)
        self.leaves = Leaves(rows_of(present), rows_of(absent), rows_of(none))
        wide |= wiring.counting
        if not wide:
            self.values = borrow(evaluator, sizeof(double) * literal_count(wiring))
            value = <double*>self.values.start
            with nogil:
                take_underflow()
                if wiring.groups or self.leaves.absent.cells or copies_leaves(wiring):
                    set_leaves(wiring, self.leaves, 0, value)
                else:
                    set_constants(value)
                    self.direct = Direct(wiring.tuples, self.leaves.present.cells, NULL)
                if driver is None:
                    advance(wiring, value, self.direct, 0, wiring.gates, budget)
                    run_contractions(wiring, value, budget)
                    self.underflowed = take_underflow()
                else:
                    with gil:
                        self.underflowed = driver(partial(self._advance, budget))
                for i in range(wiring.outputs):
                    wide |= is_doubtful(weight(value, self.direct, wiring.roots[i]), wiring.roots[i], self.underflowed)
                    wide |= is_doubtful(
                        weight(value, self.direct, wiring.divisors[i]), wiring.divisors[i], self.underflowed
                    )
        if wide:
            self.wide, self.direct = True, copied()
            self.values = borrow(evaluator, sizeof(Wide) * literal_count(wiring))
            with nogil:
                forward(wiring, self.leaves, 0, <Wide*>self.values.start, budget)

    def _advance(self, Budget budget, const int32_t[:, ::1] runs):
        cdef double* value = <double*>self.values.start
        cdef Py_ssize_t i
        cdef bint underflowed
        with nogil:
            take_underflow()
            for i in range(runs.shape[0]):
                advance(&self.evaluator.wiring, value, self.direct, runs[i, 0], runs[i, 1], budget)
            underflowed = take_underflow()
        budget.poll()
        return underflowed

    def outputs(self):
        """Mantissas, and their powers of two or None."""
        cdef const Wiring* wiring = &self.evaluator.wiring
        mantissas = np.empty((1, wiring.outputs))
        cdef Rows results = rows_of(mantissas)
        if not self.wide:
            write_outputs(wiring, <double*>self.values.start, self.direct, 0, results, results)
            return mantissas, None
        exponents = np.empty((1, wiring.outputs))
        write_outputs(wiring, <Wide*>self.values.start, self.direct, 0, results, rows_of(exponents))
        return mantissas, exponents

    def pull_back(self, const double[:, ::1] seeds, bint logarithm, Budget budget):
        """The gradient of the outputs (or their logarithms), each times its seed, summed."""
        cdef const Wiring* wiring = &self.evaluator.wiring
        gradient = np.zeros((1, wiring.tuples))
        cdef Rows slopes = rows_of(gradient), starts = rows_of(seeds)
        cdef Direct direct = Direct(self.direct.count, self.direct.probability, slopes.cells)
        # No other use borrows an odd size, so in doubles this memory is new or was left by a finished pass: all zero.
        cdef size_t size = adjoint_count(wiring)
        cdef Buffer adjoints = borrow(self.evaluator, sizeof(Wide) * size if self.wide else sizeof(double) * size + 1)
        home, adjoints.home = adjoints.home, None
        cdef void* value = self.values.start
        cdef void* adjoint = adjoints.start
        with nogil:
            if self.wide:
                backward(wiring, <Wide*>value, direct, <Wide*>adjoint, starts, logarithm, 0, slopes, budget, False)
            else:
                backward(wiring, <double*>value, direct, <double*>adjoint, starts, logarithm, 0, slopes, budget, True)
        adjoints.home = home
        return gradient
