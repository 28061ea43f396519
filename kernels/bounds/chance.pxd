# A probability together with its complement, so that neither is ever found by subtraction.
#
# Bounds are kept as a *floor* for each literal, which is a lower bound on its chance. The floor of the negation,
# flipped, is then its upper bound, or *ceiling*.

cdef struct Chance:
    double yes, no


cdef inline Chance flip(Chance a) noexcept nogil:
    return Chance(a.no, a.yes)


cdef inline Chance signed_by(Chance a, int literal) noexcept nogil:
    """The chance of a literal, from that of its node."""
    return flip(a) if literal & 1 else a


cdef inline Chance both(Chance a, Chance b) noexcept nogil:
    return Chance(a.yes * b.yes, a.no + a.yes * b.no)


cdef inline Chance either(Chance a, Chance b) noexcept nogil:
    return Chance(a.yes + a.no * b.yes, a.no * b.no)


cdef inline Chance higher(Chance a, Chance b) noexcept nogil:
    return a if (a.yes >= b.yes if a.yes < 0.5 else a.no <= b.no) else b


cdef inline double gap(Chance floor, Chance opposite) noexcept nogil:
    """The distance between a literal's floor and its ceiling, measured in the tail that keeps its digits."""
    return opposite.no - floor.yes if floor.yes < opposite.yes else floor.no - opposite.yes
