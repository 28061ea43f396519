# Whole passes over a circuit, in any semiring: set the leaves, sweep the gates up, seed the outputs, sweep down.

from libc.stdint cimport int32_t, int64_t, uint8_t

from ..base.budget cimport Budget, spend
from ..base.common cimport FIRST_LEAF, TRUE
from .contractions cimport Contractions
from .passes cimport AHEAD, Direct, backward_gate, credit, forward_gate, set_constants, weight
from .semirings cimport LANES, Lanes, Number, Real, Wide, assign, lanes_of, minus, over, plus, times

cdef enum:
    STRETCH = 1 << 12  # The budget is consulted after this many gates, so that it stays out of the inner loop.

# A circuit as plain pointers. Its outputs are the answers, then the condition.
cdef struct Wiring:
    int32_t first_gate
    int32_t gates
    const uint8_t* kinds
    const int32_t* offsets
    const int32_t* inputs
    int32_t widest
    int32_t tuples
    int32_t groups
    const int32_t* group  # NULL without groups
    const uint8_t* complete  # by group, or NULL if none is
    int32_t outputs
    const int32_t* roots
    const int32_t* divisors
    bint counting
    Wide scale
    Contractions contractions  # their cells are numbered after the literals, and may be outputs

# A matrix with a row for each probability vector. Lanes beyond the last row repeat it.
cdef struct Rows:
    double* cells
    Py_ssize_t count
    Py_ssize_t width

# The weights of the leaves. `absent` has no cells where it is 1 - present; `none` has a column for each group.
cdef struct Leaves:
    Rows present
    Rows absent
    Rows none


cdef inline size_t first_cell(const Wiring* wiring) noexcept nogil:
    return 2 * (<size_t>wiring.first_gate + wiring.gates)


cdef inline size_t literal_count(const Wiring* wiring) noexcept nogil:
    """With the cells, rounded up so that each has a neighbour to take the place of its negation."""
    return first_cell(wiring) + ((wiring.contractions.cells + 1) & ~1)


cdef inline size_t adjoint_count(const Wiring* wiring) noexcept nogil:
    """Adjoints, and the backward pass's scratch behind them."""
    return literal_count(wiring) + 2 * <size_t>wiring.widest


cdef inline Rows rows_of(const double[:, ::1] matrix) noexcept nogil:
    if matrix is None or not matrix.shape[0] or not matrix.shape[1]:
        return Rows(NULL, 0, 0)
    return Rows(<double*>&matrix[0, 0], matrix.shape[0], matrix.shape[1])


cdef inline void read(Real* target, Rows rows, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef int i
    if Real is Lanes:
        for i in range(LANES):
            lanes_of(target)[i] = rows.cells[min(row + i, rows.count - 1) * rows.width + column]
    else:
        assign(target, rows.cells[row * rows.width + column])


cdef inline void set_leaves(const Wiring* wiring, Leaves leaves, Py_ssize_t row, Real* value) noexcept nogil:
    cdef Real* leaf = value + 2 * FIRST_LEAF
    cdef Real one
    cdef int32_t i
    assign(&one, 1)
    set_constants(value)
    for i in range(wiring.tuples):
        read(&leaf[2 * i], leaves.present, row, i)
        if wiring.group and wiring.group[i] >= 0:
            assign(&leaf[2 * i + 1], 0)
        elif leaves.absent.cells:
            read(&leaf[2 * i + 1], leaves.absent, row, i)
        else:
            leaf[2 * i + 1] = minus(one, leaf[2 * i])
    leaf += 2 * wiring.tuples
    for i in range(wiring.groups):
        read(&leaf[2 * i], leaves.none, row, i)
        assign(&leaf[2 * i + 1], 0)


cdef inline int sweep_up(
    const Wiring* wiring, Number* value, Direct direct, int32_t start, int32_t stop, Budget budget
) except -1 nogil:
    """Evaluate the gates from `start` to `stop`, counted from the first gate."""
    cdef const uint8_t* kinds = wiring.kinds
    cdef const int32_t* offsets = wiring.offsets
    cdef const int32_t* inputs = wiring.inputs
    cdef Number* out = value + 2 * wiring.first_gate
    cdef int64_t work = 0
    cdef int32_t gate, end, ahead
    while start < stop:
        end = min(stop, start + STRETCH)
        ahead = min(<int32_t>AHEAD, offsets[wiring.gates] - offsets[end])
        for gate in range(start, end):
            forward_gate(
                kinds[gate], inputs + offsets[gate], offsets[gate + 1] - offsets[gate],
                value, direct, out + 2 * gate, ahead,
            )
        spend(budget, &work, (offsets[end] - offsets[start]) // 4)
        start = end
    return 0


cdef inline int sweep_down(
    const Wiring* wiring, const Real* value, Direct direct, Real* adjoint, Real* scratch, Budget budget
) except -1 nogil:
    """Move all adjoints down to the leaves, which leaves those of the gates at zero."""
    cdef const uint8_t* kinds = wiring.kinds
    cdef const int32_t* offsets = wiring.offsets
    cdef const int32_t* inputs = wiring.inputs
    cdef int32_t gate, ahead, start, end = wiring.gates, first = wiring.first_gate
    cdef int64_t work = 0
    while end:
        start = max(0, end - STRETCH)
        ahead = -min(<int32_t>AHEAD, offsets[start])
        for gate in range(end - 1, start - 1, -1):
            backward_gate(
                kinds[gate], inputs + offsets[gate], offsets[gate + 1] - offsets[gate],
                value, direct, adjoint, first + gate, scratch, ahead,
            )
        spend(budget, &work, (offsets[end] - offsets[start]) // 4)
        end = start
    return 0


cdef inline Real output(const Wiring* wiring, const Real* value, Direct direct, int32_t i) noexcept nogil:
    cdef Real result = weight(value, direct, wiring.roots[i])
    if wiring.divisors[i] != TRUE:
        result = over(result, weight(value, direct, wiring.divisors[i]))
    if Real is Wide:
        if wiring.counting and i < wiring.outputs - 1:
            result = times(result, wiring.scale)
    return result


cdef inline void seed(
    const Wiring* wiring, const Real* value, Direct direct, Real* adjoint, int32_t i, Real amount, bint logarithm
) noexcept nogil:
    """Start the derivative of `amount` times output i, or times its logarithm."""
    cdef int32_t root = wiring.roots[i], divisor = wiring.divisors[i]
    cdef Real above = weight(value, direct, root), below = weight(value, direct, divisor), zero
    if Real is Wide:
        if wiring.counting and not logarithm and i < wiring.outputs - 1:
            amount = times(amount, wiring.scale)
    assign(&zero, 0)
    credit(adjoint, direct, root, over(amount, above if logarithm else below), zero)
    if divisor != TRUE:
        amount = times(over(amount, below), over(above, above if logarithm else below))
        credit(adjoint, direct, divisor, minus(zero, amount), zero)


cdef inline bint in_complete_group(const Wiring* wiring, int32_t i) noexcept nogil:
    return wiring.complete and wiring.group[i] >= 0 and wiring.complete[wiring.group[i]]


cdef inline int32_t none_of(const Wiring* wiring, int32_t i) noexcept nogil:
    """The literal which says that no tuple of tuple i's group is present."""
    return 2 * (FIRST_LEAF + wiring.tuples + wiring.group[i])


cdef inline void share_out(
    const Wiring* wiring, const Real* value, Real* adjoint, int32_t i, bint begin
) noexcept nogil:
    """In a complete group a tuple gains what all lose in proportion, so their mean adjoint stands for that of none.

    Call it for each tuple with `begin`, and then for each without.
    """
    cdef int32_t literal = 2 * (FIRST_LEAF + i)
    if not in_complete_group(wiring, i):
        return
    if begin:
        assign(&adjoint[none_of(wiring, i)], 0)
    else:
        adjoint[none_of(wiring, i)] = plus(adjoint[none_of(wiring, i)], times(value[literal], adjoint[literal]))


cdef inline Real derivative(const Wiring* wiring, const Real* adjoint, int32_t i) noexcept nogil:
    """By the probability of tuple i, which gains what its absence, or its group's "none", loses."""
    cdef int32_t literal = 2 * (FIRST_LEAF + i)
    if wiring.group and wiring.group[i] >= 0:
        return minus(adjoint[literal], adjoint[none_of(wiring, i)])
    return minus(adjoint[literal], adjoint[literal + 1])
