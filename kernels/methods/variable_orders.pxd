from ..base.common cimport Ints
from .core cimport Core

cdef enum Style:
    HEAVIEST_FIRST
    LATEST_FIRST
    EARLIEST_FIRST
    LEAVES_LAST


cdef int order_variables(Core core, Style style, Ints& order) except -1 nogil
