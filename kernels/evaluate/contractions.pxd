# Arrays that a circuit contracts after its gates, in any semiring that has a backward pass.
#
# A step makes one array, whose cells follow those of the step before. A table copies its cells from the weights of
# literals. A contraction adds up the products of two earlier arrays over nested loops, which are its axes. The
# derivative by either operand is the same loops with the roles changed.

from libc.stdint cimport int32_t, int64_t

from ..base.budget cimport Budget, spend
from .passes cimport Direct, credit, weight
from .semirings cimport Real, Wide, assign, plus, times

cdef enum:
    LEFT, RIGHT, RESULT  # roles

cdef enum:
    NO_OPERAND = -1
    MOST_CELLS = 1 << 29  # Cells are numbered after the literals, in 31 bits.
    MOST_LOOPS = 64  # A step has a loop for each axis, and counts them in an array on the stack.

cdef struct Step:
    int32_t left, right  # earlier steps, or NO_OPERAND for a table
    int32_t start, size  # its cells
    int32_t first, stop  # its axes, outermost first, or a table's entries

cdef struct Axis:
    int32_t length
    int32_t[3] strides  # by role

cdef struct Contractions:
    const Step* steps
    const Axis* axes
    const int32_t* entries
    const int32_t* needed  # the steps that the outputs need, in order
    int32_t count  # of those
    int32_t cells
    double work


cdef inline bint is_zero(Real value) noexcept nogil:
    if Real is double:
        return value == 0
    elif Real is Wide:
        return value.mantissa == 0
    else:
        return False


cdef inline void add_products(
    Real* out, const Real* a, const Real* b, Py_ssize_t count, Py_ssize_t by_out, Py_ssize_t by_a, Py_ssize_t by_b
) noexcept nogil:
    """The innermost loop, with `by_a` <= `by_b`. The cases with constant strides become vector instructions."""
    cdef Py_ssize_t i
    cdef Real even, odd
    if not by_out:
        even = out[0]
        assign(&odd, 0)
        for i in range(count >> 1):  # Two sums, so that an addition need not wait for the one before.
            even = plus(even, times(a[2 * i * by_a], b[2 * i * by_b]))
            odd = plus(odd, times(a[(2 * i + 1) * by_a], b[(2 * i + 1) * by_b]))
        if count & 1:
            even = plus(even, times(a[(count - 1) * by_a], b[(count - 1) * by_b]))
        out[0] = plus(even, odd)
    elif not by_a:
        even = a[0]
        if is_zero(even):
            return
        if by_out == 1 == by_b:
            for i in range(count):
                out[i] = plus(out[i], times(even, b[i]))
        else:
            for i in range(count):
                out[i * by_out] = plus(out[i * by_out], times(even, b[i * by_b]))
    elif by_out == 1 == by_b:
        for i in range(count):
            out[i] = plus(out[i], times(a[i], b[i]))
    else:
        for i in range(count):
            out[i * by_out] = plus(out[i * by_out], times(a[i * by_a], b[i * by_b]))


cdef inline int accumulate(
    Real* out, const Real* a, const Real* b, int to, int first, int second, const Axis* axes, int32_t count,
    Budget budget, int64_t* work,
) except -1 nogil:
    """Add the products of `a` and `b` to `out`. The three numbers after them are their roles."""
    cdef int32_t[MOST_LOOPS] position
    cdef int32_t depth, i
    if not count:
        out[0] = plus(out[0], times(a[0], b[0]))
        return 0
    cdef Axis inner = axes[count - 1], middle = axes[max(count - 2, 0)]
    if count == 1:
        middle.length = 1
    if inner.strides[first] > inner.strides[second]:
        a, b, first, second = b, a, second, first
    cdef Py_ssize_t by_out = middle.strides[to], by_a = middle.strides[first], by_b = middle.strides[second]
    for depth in range(count):
        position[depth] = 0
    while True:
        for i in range(middle.length):
            add_products(
                out + i * by_out, a + i * by_a, b + i * by_b,
                inner.length, inner.strides[to], inner.strides[first], inner.strides[second],
            )
        spend(budget, work, 1 + (<int64_t>middle.length * inner.length >> 3))
        depth = count - 3
        while depth >= 0 and position[depth] + 1 == axes[depth].length:
            out -= position[depth] * axes[depth].strides[to]
            a -= position[depth] * axes[depth].strides[first]
            b -= position[depth] * axes[depth].strides[second]
            position[depth] = 0
            depth -= 1
        if depth < 0:
            return 0
        position[depth] += 1
        out += axes[depth].strides[to]
        a += axes[depth].strides[first]
        b += axes[depth].strides[second]


cdef inline int contract_up(
    const Contractions* plan, const Real* value, Direct direct, Real* cells, Budget budget
) except -1 nogil:
    cdef int64_t work = 0
    cdef int32_t index, i
    cdef Step step
    cdef Real zero
    assign(&zero, 0)
    for index in range(plan.count):
        step = plan.steps[plan.needed[index]]
        if step.left == NO_OPERAND:
            for i in range(step.size):
                cells[step.start + i] = weight(value, direct, plan.entries[step.first + i])
            continue
        for i in range(step.size):
            cells[step.start + i] = zero
        accumulate(
            cells + step.start, cells + plan.steps[step.left].start, cells + plan.steps[step.right].start,
            RESULT, LEFT, RIGHT, plan.axes + step.first, step.stop - step.first, budget, &work,
        )
    return 0


cdef inline int contract_down(
    const Contractions* plan, const Real* cells, Direct direct, Real* adjoint, Real* slopes, Budget budget
) except -1 nogil:
    """Move the adjoints of the cells, which are `slopes`, to the literals. That leaves them at zero."""
    cdef int64_t work = 0
    cdef int32_t index, i, role, own, other
    cdef Step step
    cdef Real zero
    assign(&zero, 0)
    for index in range(plan.count - 1, -1, -1):
        step, i = plan.steps[plan.needed[index]], 0
        while i < step.size and is_zero(slopes[step.start + i]):
            i += 1
        if i == step.size:
            continue
        if step.left == NO_OPERAND:
            for i in range(step.size):
                credit(adjoint, direct, plan.entries[step.first + i], slopes[step.start + i], zero)
        for role in range(0 if step.left == NO_OPERAND else 2):
            own, other = (step.left, step.right) if role == LEFT else (step.right, step.left)
            accumulate(
                slopes + plan.steps[own].start, slopes + step.start, cells + plan.steps[other].start,
                role, RESULT, 1 - role, plan.axes + step.first, step.stop - step.first, budget, &work,
            )
        for i in range(step.size):
            slopes[step.start + i] = zero
    return 0
