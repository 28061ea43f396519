"""The store of gates behind both lineage and circuits: flat arrays in topological order, with hash-consing.

Nodes below `first_gate` are constants and leaves. A gate made by `conjoin` has at least two inputs, sorted, with no
constant, repeat or contradiction among them, and equals no earlier one. `append` promises nothing, and is faster.
"""

cimport cython
from libc.string cimport memcmp
from libcpp.algorithm cimport sort

from .common cimport AND, FALSE, FIRST_LEAF, MAX_NODES, TRUE, fill, hash_of, prefetch, shrink
from .growth cimport ask_for_room, before_growing
from .views cimport view_of

import numpy as np

from .interrupts import allow_interrupts

cdef enum:
    BATCH = 64  # The table slots of this many gates are fetched together, which hides cache misses.
    SIGNAL_MASK = (1 << 18) - 1  # Ctrl-C is looked for once in this many steps, since that takes the GIL.


cdef int32_t normalise(int32_t* inputs, int32_t count) noexcept nogil:
    """Sort a conjunction in place and drop what is redundant. Return its length: 0 is true, and false is [FALSE]."""
    cdef int32_t i, j, literal, kept = 0
    if count > 16:
        sort(inputs, inputs + count)
    else:
        for i in range(1, count):
            literal, j = inputs[i], i
            while j and inputs[j - 1] > literal:
                inputs[j] = inputs[j - 1]
                j -= 1
            inputs[j] = literal
    for i in range(count):
        literal = inputs[i]
        if literal == FALSE or (kept and literal == inputs[kept - 1] ^ 1):
            inputs[0] = FALSE
            return 1
        if literal != TRUE and not (kept and literal == inputs[kept - 1]):
            inputs[kept] = literal
            kept += 1
    return kept


@cython.final
cdef class Graph:
    def __cinit__(self, int32_t first_gate=FIRST_LEAF):
        self.clear(first_gate)

    def __len__(self):
        return self.kinds.size()

    def arrays(self):
        """Read-only views of (kinds, offsets, inputs). The graph is frozen from then on."""
        self.frozen = True
        self.drop_table()
        return (
            view_of(self, self.kinds.data(), self.kinds.size(), np.uint8),
            view_of(self, self.offsets.data(), self.offsets.size(), np.int32),
            view_of(self, self.inputs.data(), self.inputs.size(), np.int32),
        )

    def __reduce__(self):
        return graph_from_arrays, (self.first_gate, *self.arrays())

    def knows(self, const int32_t[::1] literals, int32_t leaf_end):
        """Whether each literal is a constant, a leaf below `leaf_end`, or a gate."""
        cdef uint32_t node, leaves = leaf_end, first = self.first_gate, gates = self.kinds.size()
        cdef bint known = True
        cdef Py_ssize_t i
        with nogil:
            for i in range(literals.shape[0]):
                node = <uint32_t>literals[i] >> 1
                known &= ((node < leaves) & (node != 1)) | (node - first < gates)
        return known

    def copy_from(self, Graph source, roots, const int32_t[::1] leaves):
        """Copy what `roots` reach in `source`, with leaves[node] in place of each node below its gates."""
        copied = np.array(roots, np.int32)
        cdef int32_t[::1] view = copied
        if leaves.shape[0] != source.first_gate:
            raise ValueError("one literal is needed for each constant and leaf")
        if view.shape[0]:
            with nogil:
                self.copy_cones(source, &view[0], view.shape[0], &leaves[0])
        return copied

    def renumber(self, int32_t first_gate):
        """Move the gates down to start at `first_gate`, once the number of leaves is known."""
        cdef int32_t shift = 2 * (self.first_gate - first_gate), limit = 2 * self.first_gate
        cdef int32_t* inputs = self.inputs.data()
        cdef size_t i
        with nogil:
            for i in range(self.inputs.size()):
                inputs[i] -= shift if inputs[i] >= limit else 0
        self.first_gate = first_gate
        self.drop_table()

    def conjoin_runs(self, const int32_t[::1] offsets, const int32_t[::1] literals, bint negated=False):
        """One conjunction for each run of literals. With `negated`, one disjunction."""
        cdef Py_ssize_t count = offsets.shape[0] - 1, turn, start, run, i
        result = np.empty(count, np.int32)
        cdef int32_t[::1] out = result
        cdef vector[int32_t] batch
        cdef int32_t[BATCH] lengths
        cdef uint32_t[BATCH] codes
        cdef int32_t* inputs
        cdef int32_t base, size
        with nogil:
            self.reserve(count, literals.shape[0])
            self.grow_table(self.interned + count)
            for turn in range((count + BATCH - 1) // BATCH):
                start = turn * BATCH
                if not start & SIGNAL_MASK:
                    with gil:
                        allow_interrupts()
                size, base = min(BATCH, count - start), offsets[start]
                batch.resize(offsets[start + size] - base)
                for i in range(<Py_ssize_t>batch.size()):
                    batch[i] = literals[base + i] ^ negated
                for i in range(size):
                    run = start + i
                    inputs = batch.data() + offsets[run] - base
                    lengths[i] = normalise(inputs, offsets[run + 1] - offsets[run])
                    codes[i] = hash_of(AND, inputs, lengths[i])
                    prefetch(&self.slots[codes[i] & (self.slots.size() - 1)])
                for i in range(size):
                    run = start + i
                    inputs = batch.data() + offsets[run] - base
                    if lengths[i] > 1:
                        out[run] = self.find_or_append(codes[i], AND, inputs, lengths[i]) ^ negated
                    else:
                        out[run] = (inputs[0] if lengths[i] else TRUE) ^ negated
        return result

    cdef int clear(self, int32_t first_gate) except -1 nogil:
        self.first_gate = first_gate
        self.kinds.clear()
        self.inputs.clear()
        self.offsets.assign(1, 0)
        self.slots.clear()
        self.interned = 0
        return 0

    cdef int release(self) except -1 nogil:
        """Clear, and give the memory back."""
        shrink(self.kinds)
        shrink(self.offsets)
        shrink(self.inputs)
        shrink(self.slots)
        return self.clear(self.first_gate)

    cdef void truncate(self, int32_t end) noexcept nogil:
        """Drop the gates from this node on. Later gates are not merged with those that stay."""
        self.drop_last(self.end() - end)
        self.slots.clear()
        self.interned = 0

    cdef void drop_last(self, int32_t count) noexcept nogil:
        """Remove the last gates, which must not have been interned."""
        self.kinds.resize(self.kinds.size() - count)
        self.offsets.resize(self.offsets.size() - count)
        self.inputs.resize(self.offsets.back())

    cdef void drop_table(self) noexcept nogil:
        shrink(self.slots)
        self.interned = 0

    cdef int reserve(self, size_t gates, size_t edges) except -1 nogil:
        """Make room for this many more."""
        if self.frozen:
            with gil:
                raise RuntimeError("a graph that has lent its arrays cannot grow")
        if self.end() + gates >= MAX_NODES or self.inputs.size() + edges >= 2 * <size_t>MAX_NODES:
            with gil:
                raise MemoryError("a graph holds at most 2^30 nodes and 2^31 edges")
        ask_for_room(self.kinds, self.kinds.size() + gates)
        ask_for_room(self.offsets, self.offsets.size() + gates)
        ask_for_room(self.inputs, self.inputs.size() + edges)
        return 0

    cdef int32_t append(self, uint8_t kind, const int32_t* inputs, int32_t count) except -1 nogil:
        """Add a gate and return its literal. `inputs` must not point into this graph."""
        cdef int32_t i
        if (
            self.offsets.size() == self.offsets.capacity()
            or self.inputs.size() + count > min(self.inputs.capacity(), 2 * <size_t>MAX_NODES - 1)
            or self.end() + 1 >= MAX_NODES
        ):
            self.reserve(1, count)
        for i in range(count):
            self.inputs.push_back(inputs[i])
        self.kinds.push_back(kind)
        self.offsets.push_back(self.inputs.size())
        return 2 * (self.end() - 1)

    cdef int append_run(self, Graph source, int32_t start, int32_t stop) except -1 nogil:
        """Add the source's gates between two positions, for the caller to rename their inputs."""
        cdef const int32_t* offsets = source.offsets.data()
        cdef const int32_t* inputs = source.inputs.data()
        cdef int32_t shift = self.inputs.size() - offsets[start]
        cdef size_t i = self.offsets.size()
        self.reserve(stop - start, offsets[stop] - offsets[start])
        self.kinds.insert(self.kinds.end(), source.kinds.data() + start, source.kinds.data() + stop)
        self.inputs.insert(self.inputs.end(), inputs + offsets[start], inputs + offsets[stop])
        self.offsets.insert(self.offsets.end(), offsets + start + 1, offsets + stop + 1)
        for i in range(i, self.offsets.size()):
            self.offsets[i] += shift
        return 0

    cdef int32_t intern(self, uint8_t kind, const int32_t* inputs, int32_t count) except -1 nogil:
        """Like `append`, unless an equal gate was interned before."""
        if 4 * (self.interned + 1) > 3 * self.slots.size():
            self.grow_table(2 * self.interned + 1)
        return self.find_or_append(hash_of(kind, inputs, count), kind, inputs, count)

    cdef int32_t find_or_append(
        self, uint32_t code, uint8_t kind, const int32_t* inputs, int32_t count
    ) except -1 nogil:
        cdef size_t mask = self.slots.size() - 1, slot = code & mask
        cdef int32_t node, literal
        while self.slots[slot]:  # A slot holds the hash in its high half, and the node in its low half.
            if self.slots[slot] >> 32 == code:
                node = <int32_t>self.slots[slot]
                if (
                    self.kinds[node - self.first_gate] == kind
                    and self.arity(node) == count
                    and not (count and memcmp(self.inputs_of(node), inputs, 4 * count))
                ):
                    return 2 * node
            slot = (slot + 1) & mask
        literal = self.append(kind, inputs, count)
        self.slots[slot] = <uint64_t>code << 32 | <uint64_t>(literal >> 1)
        self.interned += 1
        return literal

    cdef int grow_table(self, size_t gates) except -1 nogil:
        cdef vector[uint64_t] old
        cdef size_t size = 64, slot
        cdef uint64_t entry
        while 4 * gates > 3 * size:
            size *= 2
        if size <= self.slots.size():
            return 0
        before_growing(8 * size)
        old.swap(self.slots)
        fill(self.slots, size, 0)
        for entry in old:
            if entry:
                slot = (entry >> 32) & (size - 1)
                while self.slots[slot]:
                    slot = (slot + 1) & (size - 1)
                self.slots[slot] = entry
        return 0

    cdef int32_t conjoin(self, int32_t* inputs, int32_t count) except -1 nogil:
        """The literal of a conjunction. Overwrites `inputs`."""
        count = normalise(inputs, count)
        if count > 1:
            return self.intern(AND, inputs, count)
        return inputs[0] if count else TRUE

    cdef int32_t disjoin(self, int32_t* inputs, int32_t count) except -1 nogil:
        """The literal of a disjunction. Overwrites `inputs`."""
        cdef int32_t i
        for i in range(count):
            inputs[i] ^= 1
        return self.conjoin(inputs, count) ^ 1

    cdef int copy_cones(self, Graph source, int32_t* roots, Py_ssize_t count, const int32_t* leaves) except -1 nogil:
        """Append the gates that `roots` reach in `source`, and replace each root by its copy.

        leaves[node] stands in for each node below the source's gates; NULL keeps them as they are. If the source is
        this graph, the copies take the place of all its gates.
        """
        cdef vector[int32_t] store
        cdef int32_t first = source.first_gate, size = source.kinds.size(), gate, j, start, stop = 0
        cdef size_t gates = 0, edges = 0
        cdef Py_ssize_t i
        fill(store, size + 1, 0)
        cdef int32_t* copies = store.data() + 1  # Index -1 takes the marks of all leaves.
        cdef const int32_t* offsets = source.offsets.data()
        cdef const int32_t* inputs = source.inputs.data()
        for i in range(count):
            copies[max((roots[i] >> 1) - first, -1)] = 1
        for gate in range(size - 1, -1, -1):
            if copies[gate]:
                gates, edges = gates + 1, edges + offsets[gate + 1] - offsets[gate]
                for j in range(offsets[gate], offsets[gate + 1]):
                    copies[max((inputs[j] >> 1) - first, -1)] = 1
        cdef size_t made = 0, filled = 0
        if source is not self:
            made, filled = self.kinds.size(), self.inputs.size()
            self.reserve(gates, edges)
            self.kinds.resize(made + gates)
            self.offsets.resize(made + gates + 1)
            self.inputs.resize(filled + edges)
        cdef int32_t* written = self.inputs.data()
        for gate in range(size):
            start, stop = stop, offsets[gate + 1]
            if copies[gate]:
                for j in range(start, stop):
                    written[filled] = translate(inputs[j], first, copies, leaves)
                    filled += 1
                self.kinds[made], self.offsets[made + 1] = source.kinds[gate], filled
                copies[gate] = 2 * (self.first_gate + made)
                made += 1
        if source is self:
            self.truncate(self.first_gate + made)
        for i in range(count):
            roots[i] = translate(roots[i], first, copies, leaves)
        return 0


cdef inline int32_t translate(
    int32_t literal, int32_t first_gate, const int32_t* gates, const int32_t* leaves
) noexcept nogil:
    cdef int32_t node = literal >> 1
    if node >= first_gate:
        return gates[node - first_gate] ^ (literal & 1)
    return leaves[node] ^ (literal & 1) if leaves else literal


def graph_from_arrays(
    int32_t first_gate, const uint8_t[::1] kinds, const int32_t[::1] offsets, const int32_t[::1] inputs
):
    """Copy arrays that are known to be well formed."""
    cdef Graph graph = Graph(first_gate)
    if kinds.shape[0]:
        graph.reserve(kinds.shape[0], inputs.shape[0])
        graph.kinds.assign(&kinds[0], &kinds[0] + kinds.shape[0])
        graph.offsets.assign(&offsets[0], &offsets[0] + offsets.shape[0])
    if inputs.shape[0]:
        graph.inputs.assign(&inputs[0], &inputs[0] + inputs.shape[0])
    return graph


def group_by(const int32_t[::1] keys, const int32_t[::1] values, Py_ssize_t count):
    """Counting sort: (offsets, values), where run k holds the values whose key is k. Keys lie in range(count)."""
    offsets, grouped = np.zeros(count + 2, np.int32), np.empty(values.shape[0], np.int32)
    cdef int32_t[::1] starts = offsets, out = grouped
    if keys.shape[0]:
        with nogil:
            group_by_key(&keys[0], &values[0], keys.shape[0], count, &starts[0], &out[0])
    return offsets[:count + 1], grouped


cdef void group_by_key(
    const int32_t* keys, const int32_t* values, Py_ssize_t size, Py_ssize_t count, int32_t* offsets, int32_t* grouped
) noexcept nogil:
    """The sort behind `group_by`. `offsets` must hold count + 2 zeros."""
    cdef Py_ssize_t i
    for i in range(size):
        offsets[keys[i] + 2] += 1
    for i in range(count):
        offsets[i + 2] += offsets[i + 1]
    for i in range(size):
        grouped[offsets[keys[i] + 1]] = values[i]
        offsets[keys[i] + 1] += 1
