cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.map cimport map
from libcpp.vector cimport vector

from ..base.common cimport Bytes, Ints
from ..base.graph cimport Graph
from .equations cimport Equations
from .marks cimport MarkedPair, Sweep
from .undirected cimport Edge


cdef struct Network:
    vector[Edge] edges
    int32_t vertices
    int32_t treewidth  # This is -1 until an order has been looked for.
    Ints order  # This is empty if the network is too wide to sweep.
    vector[MarkedPair] formulas


cdef struct Source:
    int32_t network, vertex
    int32_t first  # Node first + v is the placeholder of "v is reached". For the source, it is "has an edge".


cdef struct Term:
    # A disjunct of a negated gate: the conjunction of `literal` and `guards`.
    int32_t literal
    Ints guards
    int32_t position  # It lies under this input of the gate.
    int32_t network, formula  # These name the formula that covers it, unless `formula` is negative.


@cython.final
cdef class Reachability:
    cdef Graph lineage
    cdef Equations system
    cdef Sweep sweep
    cdef Graph keys  # Gate n has the edges of network n.
    cdef vector[Network] networks
    cdef vector[Source] sources
    cdef map[int64_t, int32_t] source_numbers
    cdef int32_t first  # This is the first placeholder. The next three are indexed by the nodes from there on.
    cdef Ints roles, images
    cdef Bytes uses
    cdef map[int32_t, vector[Term]] rewritten

    cdef int defer(self, vector[Edge]& arcs, int32_t count, Ints& literals) except -1 nogil
    cdef int find_roles(self) except -1 nogil
    cdef int32_t role(self, int32_t literal) noexcept nogil
    cdef int32_t image(self, int32_t literal) noexcept nogil
    cdef int plan(self, Bytes& needed) except -1 nogil
    cdef int flatten(self, int32_t gate, vector[Term]& terms, Ints& passed) except -1 nogil
    cdef int32_t only_open_input(self, int32_t gate) noexcept nogil
    cdef int cover(self, vector[Term]& terms) except -1 nogil
    cdef int add_formula(self, vector[Term]& terms, Ints& chosen, bint opening) except -1 nogil
    cdef int can_sweep(self, Network* network, int64_t more) except -1 nogil
    cdef int solve_placeholders(self, Bytes& needed) except -1 nogil
    cdef int solve_all_pairs(self, Network* network, Ints& atoms) except -1 nogil
    cdef int solve_source(self, Source source, Bytes& needed) except -1 nogil
    cdef int rebuild(self, int32_t gate, Ints& inputs) except -1 nogil
