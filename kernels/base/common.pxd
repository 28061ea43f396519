# What every kernel shares: the encoding of literals, and a few hints to the machine.
#
# A literal is 2 * node + negated. Node 0 is false, node 1 is undefined (circuits only), leaves follow, then gates.
# Gates come after their inputs. docs/architecture.md gives the meaning of each kind.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

cdef enum:
    FALSE = 0
    TRUE = 1
    UNDEFINED = 2
    FIRST_LEAF = 2  # a node, not a literal
    MAX_NODES = 1 << 30

cdef enum:
    AND = 0
    DECISION = 1
    SUM = 2
    PRODUCT = 3

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define lc_prefetch(address) __builtin_prefetch(address)
    #else
    #define lc_prefetch(address)
    #endif
    #if defined(__linux__)
    #include <sys/mman.h>
    #define lc_huge_pages(start, size) madvise((void *)((size_t)(start) & ~(size_t)4095), size, MADV_HUGEPAGE)
    #else
    #define lc_huge_pages(start, size)
    #endif
    """
    void prefetch "lc_prefetch"(const void* address) noexcept nogil
    void huge_pages "lc_huge_pages"(const void* start, size_t size) noexcept nogil

ctypedef vector[uint8_t] Bytes
ctypedef vector[int32_t] Ints
ctypedef vector[int64_t] Longs
ctypedef vector[uint64_t] Words
ctypedef vector[double] Floats

ctypedef fused Vector:
    Bytes
    Ints
    Longs
    Words
    Floats


cdef inline int make_room(Vector& items, size_t count) except -1 nogil:
    """Reserve on huge pages: with small ones, page faults cost more than the work on large inputs."""
    cdef Vector larger
    if count <= items.capacity():
        return 0
    larger.reserve(max(count, 2 * items.capacity()))
    if larger.capacity() * sizeof(items[0]) >= 1 << 22:
        huge_pages(larger.data(), larger.capacity() * sizeof(items[0]))
    larger.assign(items.begin(), items.end())
    items.swap(larger)
    return 0


cdef inline int fill(Vector& items, size_t count, int64_t value) except -1 nogil:
    items.clear()
    make_room(items, count)
    items.resize(count, value)
    return 0


cdef inline void shrink(Vector& items) noexcept nogil:
    """Empty it, and give its memory back."""
    cdef Vector nothing
    items.swap(nothing)


cdef inline object to_array(Vector& items):
    """Copy into a new NumPy array."""
    import numpy

    if Vector is Bytes:
        array = numpy.empty(items.size(), numpy.uint8)
    elif Vector is Ints:
        array = numpy.empty(items.size(), numpy.int32)
    elif Vector is Longs:
        array = numpy.empty(items.size(), numpy.int64)
    elif Vector is Words:
        array = numpy.empty(items.size(), numpy.uint64)
    else:
        array = numpy.empty(items.size(), numpy.float64)
    cdef uint8_t[::1] view = array.view(numpy.uint8)
    if items.size():
        with nogil:
            memcpy(&view[0], items.data(), view.shape[0])
    return array


cdef inline uint64_t mix(uint64_t seed, uint32_t value) noexcept nogil:
    """One step of a hash; the high bits are the good ones."""
    seed = (seed + value + 1) * 0x9E3779B97F4A7C15ULL
    return seed ^ (seed >> 32)


cdef inline uint32_t hash_of(uint64_t seed, const int32_t* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        seed = mix(seed << 1, values[i])
    return seed >> 32


cdef inline int32_t find_root(int32_t* parent, int32_t member) noexcept nogil:
    """Union-find with path halving."""
    while parent[member] != member:
        parent[member] = parent[parent[member]]
        member = parent[member]
    return member


cdef inline int32_t unite(int32_t* parent, int32_t a, int32_t b) noexcept nogil:
    """Join two sets under their least member, and return it."""
    a, b = find_root(parent, a), find_root(parent, b)
    parent[max(a, b)] = min(a, b)
    return min(a, b)
