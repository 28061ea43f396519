"""Two things that dd.cudd does not offer: stopping an operation midway, and reading nodes in bulk.

Both go through CUDD's public C functions, which dd's extension module exports. The caller passes their addresses.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t, uintptr_t

from ..base.budget cimport Budget, spend
from ..base.common cimport TRUE, Ints, Words, fill, to_array

import numpy as np

ctypedef int (*Callback)(const void*) noexcept
ctypedef void (*Register)(void*, Callback, void*) noexcept nogil
ctypedef void (*Unregister)(void*) noexcept nogil
ctypedef unsigned int (*Count)(void*) noexcept nogil
ctypedef size_t (*Size)(void*) noexcept nogil
ctypedef uintptr_t (*Child)(uintptr_t) noexcept nogil
ctypedef int (*Level)(uintptr_t, int) noexcept nogil
ctypedef int (*Property)(uintptr_t) noexcept nogil

FUNCTIONS = (
    "Cudd_RegisterTerminationCallback", "Cudd_UnregisterTerminationCallback", "Cudd_ReadKeys", "Cudd_ReadDead",
    "Cudd_ReadMemoryInUse", "Cudd_T", "Cudd_E", "Cudd_IsConstant", "Cudd_NodeReadIndex", "Cudd_ReadPerm",
)


def manager_address(function, uintptr_t node):
    """The C manager of a dd.cudd.Function, or 0. It lies between two fields whose values we know."""
    cdef uintptr_t* fields = <uintptr_t*><void*>function
    cdef uintptr_t owner = id(function.bdd)
    cdef size_t i
    for i in range(2, <size_t>type(function).__basicsize__ // sizeof(uintptr_t)):
        if fields[i - 2] == owner and fields[i] == node:
            return fields[i - 1]
    return 0


@cython.final
@cython.no_gc_clear
cdef class Guard:
    """While it lives, an operation of the manager fails once the budget is spent or more than `limit` nodes live."""
    cdef object owner
    cdef void* manager
    cdef Budget budget
    cdef object failure
    cdef Unregister unregister
    cdef Count keys, dead
    cdef Size memory_in_use
    cdef public int64_t limit, memory

    def __init__(self, dict addresses, owner, uintptr_t manager, Budget budget):
        self.owner, self.manager, self.budget = owner, <void*>manager, budget
        self.limit, self.memory = 1 << 62, budget.memory
        self.keys = <Count><uintptr_t>addresses["Cudd_ReadKeys"]
        self.dead = <Count><uintptr_t>addresses["Cudd_ReadDead"]
        self.memory_in_use = <Size><uintptr_t>addresses["Cudd_ReadMemoryInUse"]
        self.unregister = <Unregister><uintptr_t>addresses["Cudd_UnregisterTerminationCallback"]
        (<Register><uintptr_t>addresses["Cudd_RegisterTerminationCallback"])(self.manager, should_stop, <void*>self)

    def __dealloc__(self):
        if self.unregister:
            self.unregister(self.manager)

    cpdef bint outgrown(self) noexcept:
        return self.keys(self.manager) - self.dead(self.manager) > self.limit

    def raise_failure(self):
        """Raise what stopped an operation, unless that was the limit on nodes."""
        try:
            if self.failure is not None:
                raise self.failure
        finally:
            self.failure = None


cdef int should_stop(const void* argument) noexcept:
    cdef Guard guard = <Guard>argument
    if guard.failure is None:
        try:
            with nogil:  # Release the GIL for a moment, since the thread that gets Ctrl-C may be waiting for it.
                guard.budget.poll()
            if <int64_t>guard.memory_in_use(guard.manager) > guard.memory:
                raise MemoryError
        except BaseException as failure:
            guard.failure = failure
    return guard.failure is not None or guard.outgrown()


cdef inline size_t slot_of(Words& seen, Ints& slots, uint64_t node) noexcept nogil:
    """`slots` is a hash table of places in `seen`; 0 is an empty slot."""
    cdef size_t mask = slots.size() - 1, slot = (node * 0x9E3779B97F4A7C15ULL >> 32) & mask
    while slots[slot] and seen[slots[slot]] != node:
        slot = (slot + 1) & mask
    return slot


cdef inline int32_t number(Words& seen, Ints& slots, uintptr_t edge, Property is_constant) except -1 nogil:
    """The literal of an edge, whose lowest bit is CUDD's mark of complement. A new node joins `seen`."""
    cdef uint64_t node = edge & ~<uintptr_t>1
    cdef size_t slot = slot_of(seen, slots, node), i
    if slots[slot]:
        return 2 * slots[slot] + (edge & 1)
    if is_constant(node):
        return TRUE ^ (edge & 1)
    slots[slot] = seen.size()
    seen.push_back(node)
    if 2 * seen.size() > slots.size():
        fill(slots, 4 * slots.size(), 0)
        for i in range(1, seen.size()):
            slots[slot_of(seen, slots, seen[i])] = i
    return 2 * (seen.size() - 1) + (edge & 1)


def read_nodes(dict addresses, const uint64_t[::1] edges, Budget budget):
    """(variable indices, lows, highs, roots) of what the edges reach. Entry i is node i + 1, and node 0 is false."""
    cdef Child then = <Child><uintptr_t>addresses["Cudd_T"], otherwise = <Child><uintptr_t>addresses["Cudd_E"]
    cdef Property is_constant = <Property><uintptr_t>addresses["Cudd_IsConstant"]
    cdef Property index_of = <Property><uintptr_t>addresses["Cudd_NodeReadIndex"]
    cdef Words seen
    cdef Ints slots, indices, lows, highs
    cdef int64_t work = 0
    cdef size_t done = 1
    cdef Py_ssize_t i
    roots = np.empty(edges.shape[0], np.int32)
    cdef int32_t[::1] out = roots
    seen.push_back(0)
    fill(slots, 1024, 0)
    for i in range(edges.shape[0]):
        out[i] = number(seen, slots, edges[i], is_constant)
    while done < seen.size():
        spend(budget, &work, 8)
        indices.push_back(index_of(seen[done]))
        lows.push_back(number(seen, slots, otherwise(seen[done]), is_constant))
        highs.push_back(number(seen, slots, then(seen[done]), is_constant))
        done += 1
    return to_array(indices), to_array(lows), to_array(highs), roots


def levels_of(dict addresses, uintptr_t manager, const int32_t[::1] indices):
    """The level at which each of these variables now stands."""
    cdef Level level_of = <Level><uintptr_t>addresses["Cudd_ReadPerm"]
    cdef Ints levels
    cdef Py_ssize_t i
    for i in range(indices.shape[0]):
        levels.push_back(level_of(manager, indices[i]))
    return to_array(levels)
