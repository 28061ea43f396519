cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from ..base.budget cimport Budget
from ..base.common cimport Ints
from ..base.graph cimport Graph
from .chance cimport Chance

cdef enum:
    INSIDE = 0  # part of an atom
    ATOM = 1  # a tuple, or a formula that reads each tuple once and whose tuples occur nowhere else
    GATE = 2


cdef struct Node:
    int32_t origin  # its node in the graph of formulas
    int32_t start, stop  # its inputs
    int32_t uses
    int32_t variable  # the first node of its group, or itself
    int32_t sibling  # another node of its group, or 0: a list from the first
    uint8_t role
    uint8_t signs  # 1 if a path from the root has an even number of negations, plus 2 if one has an odd number
    bint grouped  # another alternative of its group occurs too
    bint shared  # it is grouped, or more than one path leads to it
    Chance chance  # of an atom
    Chance choice  # at the first node of a group: that it chooses an alternative that occurs here


@cython.final
cdef class Formulas:
    cdef Graph graph
    cdef const double[:, ::1] chances
    cdef const int32_t[::1] group, group_starts, members
    cdef const double[::1] none
    cdef Ints places, group_places  # the number that a node has in the residual being loaded, or 0


@cython.final
cdef class Residual:
    cdef Formulas formulas
    cdef Budget budget
    cdef int64_t work, since_poll
    cdef vector[Node] nodes
    cdef Ints inputs
    cdef int32_t root  # a node, and the last
    cdef Ints images, scratch

    cdef int spend(self, int64_t work) except -1 nogil
    cdef int load(self, int32_t origin) except -1 nogil
    cdef int copy(self, int32_t origin) except -1 nogil
    cdef int classify(self) except -1 nogil
    cdef int32_t original(self, int32_t literal) noexcept nogil
    cdef Chance chance_of_choice(self, int32_t group) noexcept nogil
    cdef int unfix(self) except -1 nogil
    cdef int32_t restricted(self) except -1 nogil
