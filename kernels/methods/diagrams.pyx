"""The store of ordered decision diagrams under two methods: a table of unique nodes, a lossy memo, and collection.

Children come before their parents, so one sweep down marks what is alive and one sweep up compacts it. When a turn
ends inside an operation, the operation unwinds with a meaningless result that is never remembered; done again in the
next turn, it finds its finished parts in the memo.
"""

from libc.string cimport memcpy

from ..base.common cimport fill, make_room, prefetch, shrink

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    FEWEST_SLOTS = 256  # Smaller tables are quicker to clear, and must grow more often.
    MOST_NODES = (1 << 29) - 1  # A diagram is four times its index, in 31 bits.
    SLOTS_PER_MEMO = 2  # A smaller memo misses the cache less, and forgets more results.
    MOST_MEMOS = 1 << 23  # This keeps the memo within 128 MB.
    LEAST_GARBAGE = 1 << 15  # Collection waits for this many new nodes. More take more memory, and fewer sweeps.


cdef class Diagrams(Method):
    cdef int clear_diagrams(self) except -1 nogil:
        self.node_count, self.node_room, self.depth, self.next_collection = 0, 0, 0, LEAST_GARBAGE
        self.held.clear()
        self.node_store.clear()
        self.append(NO_LEVEL, 0, 0)
        return self.forget()

    cdef int forget(self) except -1 nogil:
        """Start with small, empty tables. Later nodes are not merged with those that exist."""
        self.first_indexed = self.node_count
        self.memo_store.clear()
        return self.make_tables(FEWEST_SLOTS)

    cdef int grow_nodes(self) except -1 nogil:
        if self.node_room >= MOST_NODES:
            with gil:
                raise MemoryError
        self.node_room = min(self.node_room + self.node_room // 8 + 64, <uint32_t>MOST_NODES)
        make_room(self.node_store, 3 * <size_t>self.node_room)
        self.node_store.resize(3 * <size_t>self.node_room)
        self.nodes = <Node*>self.node_store.data()
        return 0

    cdef int make_tables(self, size_t slots) except -1 nogil:
        """Index the nodes afresh. What the memo has, it keeps."""
        cdef size_t memos = 4 * min(slots // SLOTS_PER_MEMO, <size_t>MOST_MEMOS), kept = self.memo_store.size()
        cdef uint32_t index, slot
        cdef Node* node
        make_room(self.memo_store, memos)
        self.memo_store.resize(memos, -1)
        if 2 * kept == memos:
            memcpy(&self.memo_store[kept], self.memo_store.data(), 4 * kept)
        fill(self.slots, slots, 0)
        self.memos = <Memo*>self.memo_store.data()
        self.slot_mask, self.memo_mask = slots - 1, memos // 4 - 1
        for index in range(self.first_indexed, self.node_count):
            node = self.nodes + min(index + 16, self.node_count - 1)
            prefetch(&self.slots[hash_three(node.level, node.low, node.high) & self.slot_mask])
            node = self.nodes + index
            if index == after_children(node.low, node.high):
                continue
            slot = hash_three(node.level, node.low, node.high) & self.slot_mask
            while self.slots[slot]:
                slot = (slot + 1) & self.slot_mask
            self.slots[slot] = index
        return 0

    cdef int collect(self, bint indexed) except -1 nogil:
        """Keep only what `held` reaches, and index it or forget it."""
        fill(self.slots, self.node_count, 0)
        cdef int32_t* moved = self.slots.data()
        cdef int32_t index, diagram, count = 1
        cdef size_t i, slots = FEWEST_SLOTS
        cdef Node node
        for diagram in self.held:
            mark(moved, diagram)
        for index in range(<int32_t>self.node_count - 1, 0, -1):
            if moved[index]:
                mark(moved, self.nodes[index].low)
                mark(moved, self.nodes[index].high)
        moved[0] = 0
        for index in range(1, <int32_t>self.node_count):
            if moved[index]:
                node = self.nodes[index]
                self.nodes[count] = Node(node.level, renamed(moved, node.low), renamed(moved, node.high))
                moved[index] = count
                count += 1
        for i in range(self.held.size()):
            self.held[i] = renamed(moved, self.held[i])
        self.node_count = count
        self.next_collection = min(3 * <size_t>count + self.held.size() // 2 + LEAST_GARBAGE, <size_t>MOST_NODES)
        if not indexed:
            return self.forget()
        self.first_indexed = 1
        while slots < 4 * <size_t>count + 2 * LEAST_GARBAGE:
            slots *= 2
        self.memo_store.clear()
        return self.make_tables(slots)

    cdef int too_deep(self) except -1 nogil:
        self.given_up = True
        return self.check()

    cdef int64_t size_in_bytes(self) noexcept nogil:
        cdef int64_t words = self.node_store.capacity() + self.memo_store.capacity() + self.slots.capacity()
        return 4 * words + self.circuit.size_in_bytes()

    cdef int release(self) except -1 nogil:
        shrink(self.node_store)
        shrink(self.memo_store)
        shrink(self.slots)
        return self.circuit.release()


cdef inline void mark(int32_t* alive, int32_t diagram) noexcept nogil:
    if not diagram & TERMINAL:
        alive[diagram >> 2] = 1


cdef inline int32_t renamed(const int32_t* moved, int32_t diagram) noexcept nogil:
    return diagram if diagram & TERMINAL else 4 * moved[diagram >> 2] + (diagram & 1)
