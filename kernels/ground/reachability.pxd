cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.map cimport map
from libcpp.vector cimport vector

from ..base.common cimport Bytes, Ints
from ..base.graph cimport Graph
from .marks cimport MarkedPair, Sweep
from .placeholders cimport Placeholders, Term
from .undirected cimport Edge


cdef enum:
    FEWEST_TERMS = 3  # Fewer compile as well when they are solved one by one.


cdef struct Network:
    vector[Edge] edges
    int32_t vertices
    int32_t treewidth  # This is -1 until an order has been looked for.
    Ints order  # This is empty if the network is too wide to sweep.
    vector[MarkedPair] formulas
    Ints closings  # As of the last sweep, so many of these hold as there are components, less one.


cdef struct Source:
    int32_t network, vertex
    int32_t first  # Node first + v is the placeholder of "v is reached". For the source, it is "has an edge".


@cython.final
cdef class Reachability(Placeholders):
    cdef Sweep sweep
    cdef Graph keys  # Gate n has the edges of network n.
    cdef vector[Network] networks
    cdef vector[Source] sources
    cdef map[int64_t, int32_t] source_numbers
    cdef map[int32_t, vector[Term]] rewritten

    cdef int defer(self, vector[Edge]& arcs, int32_t count, Ints& literals) except -1 nogil
    cdef int plan(self, Bytes& needed) except -1 nogil
    cdef int cover(self, vector[Term]& terms) except -1 nogil
    cdef int add_formula(self, vector[Term]& terms, Ints& chosen, bint opening) except -1 nogil
    cdef int can_sweep(self, Network* network, int64_t more) except -1 nogil
    cdef int solve_placeholders(self, Bytes& needed) except -1 nogil
    cdef int solve_all_pairs(self, Network* network, Ints& atoms) except -1 nogil
    cdef int solve_source(self, Source source, Bytes& needed) except -1 nogil
    cdef int rebuild(self, int32_t gate, Ints& inputs) except -1 nogil
    cdef int count_components(self, const int32_t[::1] roots, Ints& counted) except -1 nogil
