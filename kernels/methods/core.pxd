cimport cython
from libc.stdint cimport int32_t

from ..base.common cimport FIRST_LEAF, Ints
from ..base.graph cimport Graph
from .subformula cimport Subformula


@cython.final
cdef class Core:
    cdef Graph graph
    cdef Ints conjuncts, outputs
    cdef Ints leaves  # the circuit literal of each node below the gates
    cdef Ints starts  # variable v has the leaves from starts[v] up to starts[v + 1]
    cdef Ints variable  # by leaf
    cdef Ints parent_offsets, parents  # by node: 2 * parent gate + whether it takes the node negated

    cdef int load(self, Subformula formula, int32_t root, const int32_t* outputs, int32_t count) except -1 nogil
    cdef int describe(self, Ints& key) except -1 nogil
    cdef int find_parents(self) except -1 nogil

    cdef inline int32_t variable_count(self) noexcept nogil:
        return self.starts.size() - 1

    cdef inline int32_t outcomes(self, int32_t variable) noexcept nogil:
        """1 for an independent tuple."""
        return self.starts[variable + 1] - self.starts[variable]

    cdef inline int32_t leader(self, int32_t node) noexcept nogil:
        """The node that stands for this one in an order: for a leaf, the first of its variable."""
        return self.starts[self.variable[node]] if FIRST_LEAF <= node < self.graph.first_gate else node

    cdef inline int32_t span(self, int32_t leader) noexcept nogil:
        """How many nodes it stands for."""
        return self.outcomes(self.variable[leader]) if leader < self.graph.first_gate else 1

    cdef inline int32_t bits(self, int32_t variable) noexcept nogil:
        """The levels that it takes in a diagram."""
        cdef int32_t bits = 1
        while 1 << bits < self.outcomes(variable):
            bits += 1
        return bits
