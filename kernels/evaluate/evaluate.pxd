cimport cython

from .passes cimport Direct
from .sweeps cimport Leaves, Wiring


@cython.final
cdef class Evaluator:
    cdef Wiring wiring
    cdef object arrays
    cdef dict spare
    cdef public object stages  # how threads share a pass, once that is known


@cython.final
cdef class Buffer:
    cdef void* start
    cdef object array
    cdef list home


@cython.final
cdef class Tape:
    cdef Evaluator evaluator
    cdef object arrays
    cdef Leaves leaves
    cdef Direct direct
    cdef Buffer values
    cdef readonly bint wide
    cdef readonly bint underflowed


cdef Buffer borrow(Evaluator evaluator, size_t size)
cdef bint take_underflow() noexcept nogil
