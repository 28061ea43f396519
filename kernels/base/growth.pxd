# Asks the memory budget before a vector grows. A poll notices an overrun only afterwards, which is too late for the
# vectors that hold a whole formula.

from .common cimport Vector, make_room

cdef enum:
    LARGE_GROWTH = 1 << 23  # Growing by fewer bytes cannot overrun a budget by much, and so does not take the GIL.


cdef inline int ask_budget(size_t size) except -1 with gil:
    """This stands apart because a function that has a Python variable takes the GIL on every call."""
    from lineagec.kernels.base.interrupts import on_growth

    on_growth.get()(size)
    return 0


cdef inline int before_growing(size_t size) except -1 nogil:
    """Raise MemoryError unless this many more bytes fit."""
    return ask_budget(size) if size >= LARGE_GROWTH else 0


cdef inline int ask_for_room(Vector& items, size_t count) except -1 nogil:
    """Make room for this many items in all, if the budget allows it."""
    if count > items.capacity():
        before_growing(count * sizeof(items[0]))
        make_room(items, count)
    return 0
