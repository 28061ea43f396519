cimport cython

from ..base.common cimport Ints, Longs


@cython.final
cdef class Influence:
    cdef Longs gate_offsets, label_offsets
    cdef Ints gates, labels
    cdef readonly object part
    cdef readonly object label_part
    cdef readonly Py_ssize_t parts
    cdef readonly bint complete
