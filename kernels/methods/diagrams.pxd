from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from ..base.common cimport Ints, prefetch
from .method cimport Method

# A diagram is 4 * index + TERMINAL + a bit whose meaning is the method's. The index is that of a node, or for a
# terminal a literal of the circuit. Node 0 lies below every level.
cdef enum:
    TERMINAL = 2
    NO_LEVEL = 0x7FFFFFFF
    DEEPEST = 16384  # Operations recurse once for each level, so deeper diagrams could overflow the C stack.


cdef struct Node:
    int32_t level, low, high


cdef struct Memo:
    int32_t a, b, c, result


cdef inline uint32_t hash_three(int32_t a, int32_t b, int32_t c) noexcept nogil:
    return (
        <uint32_t>a * 0x9E3779B97F4A7C15ULL + <uint32_t>b * 0xC2B2AE3D27D4EB4FULL + <uint32_t>c * 0xD6E8FEB86659FD93ULL
    ) >> 32


cdef inline uint32_t after_children(int32_t low, int32_t high) noexcept nogil:
    """Most nodes are made right after their newer child. They are looked for there, and stay out of the table."""
    return 1 + (max(0 if low & TERMINAL else low, 0 if high & TERMINAL else high) >> 2)


cdef class Diagrams(Method):
    cdef Ints node_store, memo_store, slots
    cdef Ints held  # the diagrams that `collect` keeps, and renames
    cdef Node* nodes
    cdef Memo* memos
    cdef uint32_t node_count, node_room, slot_mask, memo_mask, next_collection
    cdef uint32_t first_indexed  # `unique` knows the nodes from here on
    cdef int32_t depth

    cdef int clear_diagrams(self) except -1 nogil
    cdef int forget(self) except -1 nogil
    cdef int grow_nodes(self) except -1 nogil
    cdef int make_tables(self, size_t slots) except -1 nogil
    cdef int collect(self, bint indexed) except -1 nogil
    cdef int too_deep(self) except -1 nogil

    cdef inline int32_t level_of(self, int32_t diagram) noexcept nogil:
        return NO_LEVEL if diagram & TERMINAL else self.nodes[diagram >> 2].level

    cdef inline int32_t unique(self, int32_t level, int32_t low, int32_t high) except -1 nogil:
        """The one node with these fields, as a diagram with its bit clear."""
        cdef uint32_t index = after_children(low, high), slot = hash_three(level, low, high) & self.slot_mask
        cdef Node* node
        if index < self.node_count:
            while True:
                node = self.nodes + index
                if node.low == low and node.high == high and node.level == level:
                    return 4 * index
                index = self.slots[slot]
                if not index:
                    break
                slot = (slot + 1) & self.slot_mask
            self.slots[slot] = self.node_count
        index = self.append(level, low, high)
        if 2 * (self.node_count - self.first_indexed) > self.slot_mask:
            self.make_tables(2 * self.slots.size())
        return index

    cdef inline int32_t append(self, int32_t level, int32_t low, int32_t high) except -1 nogil:
        if self.node_count == self.node_room:
            self.grow_nodes()
        self.nodes[self.node_count] = Node(level, low, high)
        self.node_count += 1
        return 4 * (self.node_count - 1)

    cdef inline int32_t recall(self, int32_t a, int32_t b, int32_t c) noexcept nogil:
        """What `remember` was last told of these, or -1."""
        cdef Memo* memo = self.memos + (hash_three(a, b, c) & self.memo_mask)
        return memo.result if memo.a == a and memo.b == b and memo.c == c else -1

    cdef inline void expect(self, int32_t a, int32_t b, int32_t c) noexcept nogil:
        """Fetch what an operation will read, while another runs."""
        prefetch(self.memos + (hash_three(a, b, c) & self.memo_mask))
        prefetch(self.nodes + (0 if a & TERMINAL else a >> 2))
        prefetch(self.nodes + (0 if b & TERMINAL else b >> 2))

    cdef inline int32_t remember(self, int32_t a, int32_t b, int32_t c, int32_t result) noexcept nogil:
        self.depth -= 1
        if not self.paused:
            self.memos[hash_three(a, b, c) & self.memo_mask] = Memo(a, b, c, result)
        return result

    cdef inline int descend(self) except -1 nogil:
        """Whether an operation may recurse. If so it must end in `remember`; if not, its result does not matter."""
        if self.depth >= DEEPEST:
            return self.too_deep()
        if not self.proceed(1):
            return False
        self.depth += 1
        return True
