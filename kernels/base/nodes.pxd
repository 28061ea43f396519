# Circuit nodes with their trivial cases folded away. Equal nodes are merged while the graph keeps its table.

from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.algorithm cimport sort

from .common cimport DECISION, FALSE, PRODUCT, SUM, TRUE, UNDEFINED, Ints, Longs
from .graph cimport Graph


cdef inline bint is_undefined(int32_t literal) noexcept nogil:
    return literal >> 1 == UNDEFINED >> 1


cdef inline int32_t pair(Graph circuit, uint8_t kind, int32_t a, int32_t b) except -1 nogil:
    cdef int32_t[2] inputs = [min(a, b), max(a, b)]
    return circuit.intern(kind, inputs, 2)


cdef inline int32_t add(Graph circuit, int32_t a, int32_t b) except -1 nogil:
    if is_undefined(a):
        return b
    return a if is_undefined(b) else pair(circuit, SUM, a, b)


cdef inline int32_t add_all(Graph circuit, const int32_t* terms, int32_t count) except -1 nogil:
    if count > 1:
        return circuit.intern(SUM, terms, count)
    return terms[0] if count else UNDEFINED


cdef inline int32_t multiply(Graph circuit, int32_t a, int32_t b) except -1 nogil:
    if is_undefined(a) or is_undefined(b):
        return UNDEFINED
    if a == TRUE:
        return b
    return a if b == TRUE else pair(circuit, PRODUCT, a, b)


cdef inline int32_t decide(Graph circuit, int32_t condition, int32_t high, int32_t low) except -1 nogil:
    """Never merged: callers make each decision once."""
    cdef int32_t[3] inputs = [condition, high, low]
    if high == low:
        return high
    if high <= TRUE and low <= TRUE:
        return condition ^ low
    return circuit.append(DECISION, inputs, 3)


cdef inline int32_t choose(Graph circuit, int32_t first_leaf, const int32_t* children, int32_t count) except -1 nogil:
    """A decision on a group whose outcomes are `count` leaves in a row. Outcomes with one child share a product."""
    cdef Longs by_child
    cdef Ints outcomes, terms
    cdef int32_t i, child, weight
    for i in range(count):
        if not is_undefined(children[i]):
            by_child.push_back(<int64_t>children[i] << 32 | 2 * (first_leaf + i))
    sort(by_child.begin(), by_child.end())
    for i in range(<int32_t>by_child.size()):
        child = by_child[i] >> 32
        outcomes.push_back(<int32_t>by_child[i])
        if i + 1 == <int32_t>by_child.size() or by_child[i + 1] >> 32 != child:
            if <int32_t>outcomes.size() == count:
                return child
            weight = add_all(circuit, outcomes.data(), outcomes.size())
            terms.push_back(weight ^ 1 if child == FALSE else multiply(circuit, weight, child))
            outcomes.clear()
    return add_all(circuit, terms.data(), terms.size())
