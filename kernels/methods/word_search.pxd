cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from ..base.common cimport Ints
from ..base.graph cimport Graph
from .method cimport Method
from .propagation cimport Propagation

cdef enum:
    MOST_TUPLES = 64
    MOST_WORDS = 8  # A set of clauses has at most so many words.


cdef struct Residual:
    uint64_t tuples  # These are open.
    uint64_t clauses[MOST_WORDS]  # These are not yet satisfied.


@cython.final
cdef class WordSearch:
    cdef void* method  # This is the Method that owns it. A counted reference would make a cycle.
    cdef Graph keys
    cdef Ints cached, factors
    cdef int32_t words
    cdef Residual whole
    cdef uint64_t tuples_of[64 * MOST_WORDS]  # This is indexed by clause, and so is `negated`.
    cdef uint64_t negated[64 * MOST_WORDS]
    cdef uint64_t clauses_of[2 * MOST_TUPLES][MOST_WORDS]  # This is indexed by 2 * tuple + whether it is negated.
    cdef uint64_t facts[2]  # These are the tuples that are true, and those that are false.

    cdef int load(self, Propagation source, int32_t tuples) except -1 nogil
    cdef int32_t branch(self, const Residual* before, int32_t decision) except -1 nogil
    cdef int32_t compile(self, const Residual* component) except -1 nogil
    cdef int32_t choose(self, const Residual* component) noexcept nogil
    cdef int64_t size_in_bytes(self) noexcept nogil
    cdef int release(self) except -1 nogil
