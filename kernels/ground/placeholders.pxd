cimport cython
from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from ..base.common cimport Bytes, Ints
from ..base.graph cimport Graph
from .equations cimport Equations

cdef enum:  # These are the roles of a node. That of a placeholder is the number of its source.
    SETTLED = -1  # It depends on no placeholder.
    OPEN = -2

cdef enum:  # These are the formulas of a term that no formula covers.
    UNCOVERED = -1
    IMPLIED = -2

cdef enum:
    SMALL = 4  # A gate of so few inputs is the body of a rule, and is flattened even if it is shared.


cdef struct Term:
    # A disjunct of a negated gate: the conjunction of `literal` and `guards`.
    int32_t literal
    Ints guards
    int32_t position  # It lies under this input of the gate.
    int32_t network, formula  # These name the formula that covers it, unless `formula` is negative.


cdef class Placeholders:
    cdef Graph lineage
    cdef Equations system
    cdef int32_t first  # This is the first placeholder. The next three are indexed by the nodes from there on.
    cdef Ints roles, images
    cdef Bytes uses

    @cython.final
    cdef int find_roles(self) except -1 nogil

    @cython.final
    cdef int32_t role(self, int32_t literal) noexcept nogil

    @cython.final
    cdef int32_t image(self, int32_t literal) noexcept nogil

    @cython.final
    cdef int flatten(self, int32_t gate, vector[Term]& terms, Ints& passed) except -1 nogil

    @cython.final
    cdef int32_t only_open_input(self, int32_t gate) noexcept nogil
