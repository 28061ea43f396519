# The kinds of number that a pass over a circuit can carry. Each has `plus`, `times`, and a zero and a one.
#
#   double   a probability
#   Wide     a real number with an exponent of its own, for when doubles underflow
#   Lanes    several probabilities side by side, in vector registers
#   Dual     a probability with its derivative in one direction
#   Moments  the weight of some worlds, with the mean and the variance of a sum over them
#
# To add a semiring, declare its struct, list it in `Number`, and give it a branch in the functions that take one.

from libc.math cimport INFINITY, fabs, ldexp

cdef extern from *:
    """
    #define LC_STEP 1.3407807929942597e154
    #define LC_HALF_STEP 1.157920892373162e77
    #if defined(__GNUC__)
    typedef double lc_pack __attribute__((vector_size(16)));
    #else
    typedef double lc_pack;
    #endif
    #define LC_LANES (2 * (int)(sizeof(lc_pack) / sizeof(double)))
    """
    const double STEP "LC_STEP"  # 2 ** STEP_BITS
    const double HALF_STEP "LC_HALF_STEP"  # its square root
    ctypedef double Pack "lc_pack"  # a vector register that every processor has; it adds and multiplies like a double
    const int LANES "LC_LANES"

cdef enum:
    STEP_BITS = 512  # This is half the exponents of a double, so a product of two mantissas stays in range.

# mantissa * STEP ** steps, with the mantissa within HALF_STEP of 1 either way. Zero has minus infinity for steps.
cdef struct Wide:
    double mantissa
    double steps

cdef struct Lanes:
    Pack low
    Pack high

cdef struct Dual:
    double value
    double slope

cdef struct Moments:
    Wide weight
    double mean
    double variance

ctypedef fused Number:
    double
    Wide
    Lanes
    Dual
    Moments

ctypedef fused Real:  # the semirings that can subtract
    double
    Wide
    Lanes

ctypedef fused Scalar:
    double
    Wide


cdef inline double* lanes_of(const Lanes* value) noexcept nogil:
    return <double*>value


cdef inline Wide balanced(double mantissa, double steps) noexcept nogil:
    """Bring a mantissa that is at most one step out back into range."""
    if fabs(mantissa) < 1 / HALF_STEP:
        mantissa, steps = mantissa * STEP, steps - 1 if mantissa else -INFINITY
    elif fabs(mantissa) >= HALF_STEP:
        mantissa, steps = mantissa * (1 / STEP), steps + 1
    return Wide(mantissa, steps)


cdef inline Wide widened(double value) noexcept nogil:
    cdef Wide once = balanced(value, 0)
    return balanced(once.mantissa, once.steps)


cdef inline double narrowed(Wide value) noexcept nogil:
    return ldexp(value.mantissa, STEP_BITS * <int>max(-4.0, min(value.steps, 4.0))) if value.steps else value.mantissa


cdef inline void assign(Number* target, double value) noexcept nogil:
    """Every semiring must take 0 and 1."""
    cdef int i
    if Number is double:
        target[0] = value
    elif Number is Wide:
        target[0] = widened(value)
    elif Number is Dual:
        target[0] = Dual(value, 0)
    elif Number is Moments:
        target[0] = Moments(widened(value), 0, 0)
    else:
        for i in range(LANES):
            lanes_of(target)[i] = value


cdef inline Number plus(Number a, Number b) noexcept nogil:
    if Number is double:
        return a + b
    elif Number is Wide:
        if a.steps == b.steps:
            return balanced(a.mantissa + b.mantissa, a.steps)
        if a.steps < b.steps:
            a, b = b, a
        return balanced(a.mantissa + b.mantissa * (1 / STEP), a.steps) if a.steps - b.steps == 1 else a
    elif Number is Dual:
        return Dual(a.value + b.value, a.slope + b.slope)
    elif Number is Moments:
        return mixture(a, b)
    else:
        a.low, a.high = a.low + b.low, a.high + b.high
        return a


cdef inline Number times(Number a, Number b) noexcept nogil:
    if Number is double:
        return a * b
    elif Number is Wide:
        return balanced(a.mantissa * b.mantissa, a.steps + b.steps)
    elif Number is Dual:
        return Dual(a.value * b.value, a.slope * b.value + a.value * b.slope)
    elif Number is Moments:
        return Moments(times[Wide](a.weight, b.weight), a.mean + b.mean, a.variance + b.variance)
    else:
        a.low, a.high = a.low * b.low, a.high * b.high
        return a


cdef inline Real minus(Real a, Real b) noexcept nogil:
    if Real is double:
        return a - b
    elif Real is Wide:
        return plus(a, Wide(-b.mantissa, b.steps))
    else:
        a.low, a.high = a.low - b.low, a.high - b.high
        return a


cdef inline Real over(Real a, Real b) noexcept nogil:
    """a / b, and 0 where b is 0."""
    cdef int i
    if Real is double:
        return a / b if b else 0
    elif Real is Wide:
        return balanced(a.mantissa / b.mantissa, a.steps - b.steps) if b.mantissa else b
    else:
        for i in range(LANES):
            lanes_of(&a)[i] = lanes_of(&a)[i] / lanes_of(&b)[i] if lanes_of(&b)[i] else 0
        return a


cdef inline Moments mixture(Moments a, Moments b) noexcept nogil:
    """The law of total variance, which needs no difference of squares."""
    if not a.weight.mantissa or not b.weight.mantissa:
        return a if a.weight.mantissa else b
    cdef Wide weight = plus[Wide](a.weight, b.weight)
    cdef double x = narrowed(over[Wide](a.weight, weight)), y = narrowed(over[Wide](b.weight, weight))
    cdef double gap = b.mean - a.mean
    return Moments(weight, x * a.mean + y * b.mean, x * a.variance + y * b.variance + x * y * gap * gap)


cdef inline Real capped(Real a) noexcept nogil:
    """A probability that rounding may have lifted above 1."""
    cdef int i
    if Real is double:
        return min(a, 1.0)
    elif Real is Wide:
        return Wide(min(a.mantissa, 1.0), 0) if a.steps == 0 else a
    else:
        for i in range(LANES):
            lanes_of(&a)[i] = min(lanes_of(&a)[i], 1.0)
        return a
