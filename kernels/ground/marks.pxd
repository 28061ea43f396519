cimport cython
from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from ..base.common cimport Ints
from .equations cimport Equations
from .undirected cimport Edge
from .vertex_order cimport WIDEST

cdef enum:
    PLACES = WIDEST + 2


cdef struct MarkedPair:
    # A vertex with the first mark is connected to another with the second. Or, with `apart`, two vertices with the
    # first mark are not connected.
    bint apart
    Ints first, second  # These have a literal for each vertex.
    int32_t literal  # This is a further conjunct before the sweep, and the whole formula after it.


cdef struct Progress:
    int32_t first[PLACES]  # By place in the frontier, these say that its part has the mark.
    int32_t second[PLACES]
    int32_t closed  # This says that a marked part has left the frontier.
    int32_t certain  # So many certain marks are still to come.
    bint overlapping  # Some vertex may have both marks.


@cython.final
cdef class Sweep:
    cdef Equations system
    cdef vector[MarkedPair]* formulas
    cdef vector[Progress] progress
    cdef vector[Ints] witnesses  # Each formula is the disjunction of its witnesses.
    cdef Ints closings  # For each vertex but the last, this says that it is the last of its component to leave.
    cdef Ints place, frontier, vacant
    cdef int32_t connected[PLACES][PLACES]

    cdef int run(self, vector[Edge]& edges, Ints& order, vector[MarkedPair]& formulas) except -1 nogil
    cdef int start(self, vector[MarkedPair]* formulas, int32_t count) except -1 nogil
    cdef int enter(self, int32_t vertex) except -1 nogil
    cdef int link(self, int32_t u, int32_t v, int32_t guard) except -1 nogil
    cdef int spread(self, int32_t* marks, int32_t u, int32_t v, const int32_t* joining) except -1 nogil
    cdef int leave(self, int32_t place) except -1 nogil
    cdef int32_t both(self, int32_t a, int32_t b) except -1 nogil
    cdef int32_t either(self, int32_t a, int32_t b) except -1 nogil
    cdef int32_t any_of(self, Ints& literals) except -1 nogil
