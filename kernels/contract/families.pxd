cimport cython
from libc.stdint cimport int32_t, uint8_t
from libcpp.vector cimport vector

from ..base.common cimport Bytes, Ints
from ..base.graph cimport Graph
from ..methods.circuit_writer cimport CircuitWriter


cdef struct Term:
    int32_t head  # the node that holds where the term does
    int32_t parameter  # a tuple's literal, or TRUE
    int32_t start, stop  # its other literals, in `literals`


@cython.final
cdef class Families:
    cdef Graph graph
    cdef CircuitWriter writer
    cdef const uint8_t[::1] possible  # by literal of a circuit's leaf: whether its weight may be above 0

    # Literals in these arrays are `natural`: even where their head holds.
    cdef Ints conditions, literals
    cdef Ints conjuncts, conjunct_offsets  # by answer; only a wide conjunction has any, and it is then no head
    cdef vector[Term] terms
    cdef Ints term_offsets  # by family
    cdef Ints family  # by head
    cdef Ints component  # by family; no two components share a variable
    cdef Ints order, order_offsets  # the families of each component, parents first
    cdef Bytes branches  # by family: whether its terms tell apart the states of some parent, as rows of a table do
    cdef Bytes cyclic  # by component: whether some of its families have no such order

    cdef Bytes uses, flipped, is_head, widths  # by node
    cdef Ints parameter  # by node: a conjunction's parameter, or TRUE
    cdef Ints users  # by node: the conjunction that alone uses a conjunction, or 0
    cdef Ints sources  # by leaf
    cdef Ints used, outcomes  # by source: its tuples that occur in the lineage, and its possible outcomes
    cdef Bytes private  # by source: whether its tuples are parameters
    cdef int32_t largest_group
    cdef bint exclusive  # whether a conjunction negates a head, so that terms can exclude each other without groups
    cdef bint nested  # whether heads depend on other gates, or there are conditions
    cdef bint dense  # whether the tuples occur as often as the parents of a large table do

    cdef int classify(self, const int32_t[::1] roots, const int32_t[::1] conditions) except -1 nogil
    cdef int count_sources(self) except -1 nogil
    cdef int choose_parameters(self) except -1 nogil
    cdef int lift_parameters(self) except -1 nogil
    cdef int split_conditions(self, const int32_t[::1] conditions) except -1 nogil
    cdef int split_answers(self, const int32_t[::1] roots) except -1 nogil
    cdef int split(self, Ints& stack, Ints& conjuncts) except -1 nogil
    cdef int find_heads(self, const int32_t[::1] roots) except -1 nogil
    cdef int find_components(self) except -1 nogil
    cdef int list_terms(self) except -1 nogil
    cdef int add_term(self, int32_t head, int32_t literal, bint opened) except -1 nogil
    cdef int add_literals(self, int32_t gate) except -1 nogil
    cdef int sort_families(self) except -1 nogil

    cdef inline bint is_split(self, int32_t answer) noexcept nogil:
        return self.conjunct_offsets[answer + 1] > self.conjunct_offsets[answer]

    cdef inline int32_t natural(self, int32_t literal) noexcept nogil:
        return literal ^ self.flipped[literal >> 1]

    cdef inline int32_t source(self, int32_t literal) noexcept nogil:
        """The node that stands for a tuple's variable: the first tuple of its group, or itself."""
        return self.sources[literal >> 1]
