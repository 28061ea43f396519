cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..base.common cimport Bytes, Ints
from ..base.ordering cimport MinFill
from .tensors cimport Tensors
from .variables cimport Variables

cdef enum:
    ZERO = -1  # as a tensor


cdef struct Cluster:
    int32_t parent, root  # the parent of a root is -1
    Ints children, separator
    Ints tables, upward, downward  # lists of tensors
    bint has_downward


cdef struct Answer:
    int32_t tensor, cell, divisor


@cython.final
cdef class JoinTree:
    cdef Variables network
    cdef Tensors tensors
    cdef vector[Answer] answers
    cdef int32_t total  # the tensor with the probability of all conditions
    cdef Ints axis  # by variable, or -1 if it has one state left
    cdef Bytes live  # by tensor: whether a result needs it
    cdef double cost, cells, widest  # of the live tensors
    cdef bint has_joins  # whether an answer joins variables of the tree

    cdef MinFill ordering
    cdef Bytes inside  # by variable: whether its table is in the tree
    cdef Ints edges, members  # between vertices; and by vertex, its variable
    cdef vector[Ints] separators  # by vertex, in the best order
    cdef Ints order
    cdef vector[Cluster] clusters  # children first
    cdef Ints home  # by axis: the cluster that sums it out, or -1 outside the tree
    cdef Ints marginals, divisors, seen  # by variable
    cdef int64_t limit, polled

    cdef int plan(self, Ints& answers, bint with_joins, int64_t limit) except -1 nogil
    cdef int connect(self, bint with_joins) except -1 nogil
    cdef int find_order(self) except -1 nogil
    cdef int build(self) except -1 nogil
    cdef int32_t add_cluster(self, Ints& children, Ints& separator, Ints& tables) except -1 nogil
    cdef int32_t table_of(self, int32_t variable) except -1 nogil
    cdef int gather(self, int32_t cluster, int32_t but, Ints& factors) except -1 nogil
    cdef int add_downward(self, int32_t cluster, Ints& factors) except -1 nogil
    cdef int add_joint(self, Ints& axes, Ints& factors) except -1 nogil
    cdef int find_marginal(self, int32_t variable) except -1 nogil
    cdef int add_answer(self, int32_t literal) except -1 nogil
    cdef int measure(self) except -1 nogil
    cdef int proceed(self) except -1 nogil
