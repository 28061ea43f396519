cimport cython
from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from ..base.common cimport Ints, Longs
from ..base.graph cimport Graph
from ..base.table cimport Table
from .circuit_writer cimport CircuitWriter


cdef struct Known:
    # Circuit literals for the nodes of a graph at which a formula stops.
    const int32_t* leaves  # by node, or NULL if the leaves are the circuit's own
    const int32_t* gates  # by gate, with -1 for a gate that is part of the formula; or NULL


cdef struct Visit:
    int32_t start, stop  # its edges
    int32_t uses  # 1 only if its one use is as a plain conjunct
    int32_t image


cdef inline int32_t known_literal(Graph graph, Known known, int32_t node) noexcept nogil:
    """The circuit literal that stands for a node, or -1."""
    if node < graph.first_gate:
        return known.leaves[node] if known.leaves else 2 * node
    return known.gates[node - graph.first_gate] if known.gates else -1


@cython.final
cdef class Subformula:
    cdef Graph graph
    cdef Ints roots
    cdef Ints leaves  # the circuit literal of each node below the gates
    cdef Ints variable  # for each leaf, the first leaf of its group, or itself

    cdef CircuitWriter writer
    cdef Table visited
    cdef vector[Visit] visits
    cdef Ints edges, stack, inputs
    cdef Longs gates

    cdef int load(self, Graph source, Known known, const int32_t* roots, int32_t count, bint conjoined) except -1 nogil
    cdef int explore(self, Graph source, Known known) except -1 nogil
    cdef int32_t rebuild(self, int32_t visit) except -1 nogil
