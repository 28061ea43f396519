# One gate of the forward and of the backward pass, written once for every semiring.
#
# value[literal] is the weight of the worlds in which the literal is true, so a node has T and F side by side.
# adjoint[literal] is the derivative of the output by value[literal] (Darwiche, "A differential approach to inference
# in Bayesian networks"). It is made from prefix and suffix products, never by division, so weights may be 0.

from libc.stdint cimport int32_t, uint8_t, uint32_t

from ..base.common cimport AND, DECISION, FALSE, FIRST_LEAF, SUM, TRUE, UNDEFINED, prefetch
from .semirings cimport Number, Real, assign, minus, plus, times

# Passes are built from many small functions, and the C++ compiler's own limits would leave some as calls.
cdef extern from *:
    """
    #if defined(__GNUC__) && !defined(__SANITIZE_ADDRESS__)
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #endif
    static const double lc_line[6] = {0, 0, 0, 1, 1, -1};
    """
    const double* LINE "lc_line"  # intercept and slope in p, for a gate, a tuple and its negation

# Passes in doubles read the first `count` leaves from the user's own array, and add their derivatives straight to
# `gradient`: on a large read-once circuit, a copy of the leaves would cost as much as the pass.
cdef struct Direct:
    uint32_t count
    const double* probability
    double* gradient

# Tuples lie in the user's order, so each read of one misses the cache. An edge therefore asks for the memory of the
# edge `ahead` places on, which is negative on the way down, and 0 where there is no such edge.
cdef enum:
    AHEAD = 128  # Nearer, the memory arrives too late; further, it may be evicted first. It is an estimate.


cdef inline void set_constants(Number* value) noexcept nogil:
    assign(&value[FALSE], 0)
    assign(&value[TRUE], 1)
    assign(&value[UNDEFINED], 0)
    assign(&value[UNDEFINED + 1], 0)


cdef inline Number weight(const Number* value, Direct direct, int32_t literal) noexcept nogil:
    cdef uint32_t leaf = (literal >> 1) - FIRST_LEAF
    cdef int32_t mask = -<int32_t>(leaf < direct.count), sign = literal & 1
    if Number is double:
        if direct.count:  # no branch could guess whether the next input is a leaf, so both are read
            return (
                LINE[2 * (mask & (1 + sign))] + LINE[2 * (mask & (1 + sign)) + 1] * direct.probability[leaf & mask]
            ) + value[literal & ~mask]
    return value[literal]


cdef inline void expect_up(Direct direct, int32_t literal) noexcept nogil:
    if direct.count:
        prefetch(direct.probability + min(<uint32_t>((literal >> 1) - FIRST_LEAF), direct.count))


cdef inline void expect_down(const Real* value, const Real* adjoint, Direct direct, int32_t literal) noexcept nogil:
    if direct.count:
        expect_up(direct, literal)
        prefetch(direct.gradient + min(<uint32_t>((literal >> 1) - FIRST_LEAF), direct.count))
    elif Real is not double:
        prefetch(value + literal)
        prefetch(adjoint + literal)


cdef inline Number dot(Number a, Number b, Number c, Number d) noexcept nogil:
    return plus(times(a, b), times(c, d))


cdef inline void forward_gate(
    uint8_t kind, const int32_t* inputs, int32_t count, const Number* value, Direct direct, Number* out, int ahead
) noexcept nogil:
    """Write a gate's T and F to out[0] and out[1]."""
    cdef Number t, f, yes, no
    cdef int32_t i
    if not count:
        assign(&out[0], kind != SUM)
        assign(&out[1], 0)
        return
    t, f = weight(value, direct, inputs[0]), weight(value, direct, inputs[0] ^ 1)
    expect_up(direct, inputs[ahead])
    if kind == AND:
        for i in range(1, count):
            expect_up(direct, inputs[i + ahead])
            yes, no = weight(value, direct, inputs[i]), weight(value, direct, inputs[i] ^ 1)
            f = plus(f, times(t, no))
            t = times(t, yes)
    elif kind == DECISION:
        yes, no = t, f
        t = dot(yes, weight(value, direct, inputs[1]), no, weight(value, direct, inputs[2]))
        f = dot(yes, weight(value, direct, inputs[1] ^ 1), no, weight(value, direct, inputs[2] ^ 1))
    elif kind == SUM:
        for i in range(1, count):
            t = plus(t, weight(value, direct, inputs[i]))
            f = plus(f, weight(value, direct, inputs[i] ^ 1))
    else:
        for i in range(1, count):
            yes, no = weight(value, direct, inputs[i]), weight(value, direct, inputs[i] ^ 1)
            f = dot(f, plus(yes, no), t, no)
            t = times(t, yes)
    out[0], out[1] = t, f


cdef inline void credit(Real* adjoint, Direct direct, int32_t literal, Real on_t, Real on_f) noexcept nogil:
    """Add to the adjoints of a literal and of its negation."""
    cdef uint32_t leaf = (literal >> 1) - FIRST_LEAF
    if Real is double:
        if direct.count and leaf < direct.count:
            direct.gradient[leaf] += (1 - 2 * (literal & 1)) * (on_t - on_f)
            return
    adjoint[literal] = plus(adjoint[literal], on_t)
    adjoint[literal ^ 1] = plus(adjoint[literal ^ 1], on_f)


cdef inline void backward_gate(
    uint8_t kind,
    const int32_t* inputs,
    int32_t count,
    const Real* value,
    Direct direct,
    Real* adjoint,
    int32_t node,
    Real* scratch,
    int ahead,
) noexcept nogil:
    """Move a gate's adjoints to its inputs. `scratch` has room for two numbers an input."""
    cdef Real on_t = adjoint[2 * node], on_f = adjoint[2 * node + 1], t, f, yes, no
    cdef int32_t i
    assign(&adjoint[2 * node], 0)
    assign(&adjoint[2 * node + 1], 0)
    if kind == AND:
        # T + F is 1 for every input, so F moves with an input's F as T does with its T: by the product of the others.
        # The derivative of the forward formula would add equal terms to both adjoints, to cancel at the leaves.
        if count == 2:
            expect_down(value, adjoint, direct, inputs[ahead])
            expect_down(value, adjoint, direct, inputs[ahead + 1])
            yes, no = weight(value, direct, inputs[0]), weight(value, direct, inputs[1])
            credit(adjoint, direct, inputs[0], times(on_t, no), times(on_f, no))
            credit(adjoint, direct, inputs[1], times(on_t, yes), times(on_f, yes))
            return
        assign(&t, 1)
        for i in range(count):
            expect_down(value, adjoint, direct, inputs[i + ahead])
            yes = weight(value, direct, inputs[i])
            scratch[2 * i], scratch[2 * i + 1] = t, yes
            t = times(t, yes)
        for i in range(count - 1, -1, -1):
            credit(adjoint, direct, inputs[i], times(on_t, scratch[2 * i]), times(on_f, scratch[2 * i]))
            on_t, on_f = times(on_t, scratch[2 * i + 1]), times(on_f, scratch[2 * i + 1])
    elif kind == DECISION:
        for i in range(3):
            expect_down(value, adjoint, direct, inputs[i + ahead])
        yes, no = weight(value, direct, inputs[0]), weight(value, direct, inputs[0] ^ 1)
        t = dot(on_t, weight(value, direct, inputs[1]), on_f, weight(value, direct, inputs[1] ^ 1))
        f = dot(on_t, weight(value, direct, inputs[2]), on_f, weight(value, direct, inputs[2] ^ 1))
        credit(adjoint, direct, inputs[0], t, f)
        credit(adjoint, direct, inputs[1], times(on_t, yes), times(on_f, yes))
        credit(adjoint, direct, inputs[2], times(on_t, no), times(on_f, no))
    elif kind == SUM:
        for i in range(count):
            credit(adjoint, direct, inputs[i], on_t, on_f)
    else:
        assign(&t, 1)
        assign(&f, 0)
        for i in range(count):
            yes, no = weight(value, direct, inputs[i]), weight(value, direct, inputs[i] ^ 1)
            scratch[2 * i], scratch[2 * i + 1] = t, f
            f = dot(f, plus(yes, no), t, no)
            t = times(t, yes)
        for i in range(count - 1, -1, -1):
            yes, no = weight(value, direct, inputs[i]), weight(value, direct, inputs[i] ^ 1)
            t, f = scratch[2 * i], scratch[2 * i + 1]
            credit(adjoint, direct, inputs[i], dot(on_t, t, on_f, f), times(on_f, plus(t, f)))
            on_t = dot(on_t, yes, on_f, no)
            on_f = times(on_f, plus(yes, no))
