"""Writes the gates of a circuit for one thread, within limits on its work and memory, and knows the exclusive groups.

The leaf of a tuple in a group is defined only where that tuple is chosen. `rest` gives the weight of the group's other
outcomes as a sum, never as a difference. It takes the terms from a binary tree of partial sums, so a large group costs
a logarithm. Tasks use placeholders for the partial sums, which are then written once for the whole circuit.
"""

cimport cython

from ..base.common cimport AND, FALSE, TRUE
from ..base.nodes cimport add, add_all

cdef enum:
    WORK_BETWEEN_POLLS = 1 << 20  # This takes under a tenth of a second, and a poll takes the GIL.


class OutOfWork(Exception):
    """A task passed its limit of counted work."""


cdef inline int32_t middle_of(int32_t start, int32_t stop) noexcept nogil:
    return start + (stop - start) // 2


@cython.final
cdef class CircuitWriter:
    def __init__(self, group, member_offsets, members, Budget budget):
        """Run g of `members` has the leaves of group g in rising order, with that for none if it has one."""
        self.group, self.member_offsets, self.members = group, member_offsets, members
        self.grouped_end = FIRST_LEAF + len(group)
        self.budget = budget
        self.firsts = Table()

    cdef int check(self) except -1 nogil:
        if self.work > self.limit:
            with gil:
                raise OutOfWork
        if self.graph.size_in_bytes() > self.allowance:
            with gil:
                raise MemoryError
        self.next_poll = min(self.work + WORK_BETWEEN_POLLS, self.limit)
        return self.budget.poll()

    cdef int32_t all_of(self, int32_t* inputs, int32_t count) except -1 nogil:
        """The conjunction of total literals that share no variable. Overwrites `inputs`."""
        cdef int32_t i, kept = 0
        for i in range(count):
            if inputs[i] == FALSE:
                return FALSE
            inputs[kept] = inputs[i]
            kept += inputs[i] != TRUE
        if kept > 1:
            return self.graph.append(AND, inputs, kept)
        return inputs[0] if kept else TRUE

    cdef int32_t any_of(self, int32_t* inputs, int32_t count) except -1 nogil:
        cdef int32_t i
        for i in range(count):
            inputs[i] ^= 1
        return self.all_of(inputs, count) ^ 1

    cdef int32_t alone(self, int32_t literal) except -1 nogil:
        """A total literal in place of a tuple in a group, for a formula that has no other tuple of that group."""
        cdef int32_t leaf = literal & ~1
        return add(self.graph, leaf, self.rest(&leaf, 1) ^ 1) ^ (literal & 1)

    cdef int32_t rest(self, const int32_t* chosen, int32_t count) except -1 nogil:
        """Defined, and true, where none of these leaves of one group is. They come in rising order."""
        cdef int32_t group = self.group_of(chosen[0])
        self.terms.clear()
        self.add_ranges(self.member_offsets[group], self.member_offsets[group + 1], chosen, count)
        return add_all(self.graph, self.terms.data(), self.terms.size())

    cdef int add_ranges(self, int32_t start, int32_t stop, const int32_t* left_out, int32_t count) except -1 nogil:
        """Add to `terms` the largest ranges of the tree that have no leaf which is left out."""
        cdef int32_t middle = middle_of(start, stop), before = 0
        if not count:
            self.terms.push_back(self.sum_of(start, stop))
        elif count < stop - start:
            while before < count and left_out[before] < self.members[middle]:
                before += 1
            self.add_ranges(start, middle, left_out, before)
            self.add_ranges(middle, stop, left_out + before, count - before)
        return 0

    cdef int32_t sum_of(self, int32_t start, int32_t stop) except -1 nogil:
        """The sum of a range of the tree. No two ranges have the same middle, so that names it."""
        cdef int32_t middle = middle_of(start, stop), known
        if stop - start == 1:
            return self.members[start]
        if self.first_sum:
            return 2 * (self.first_sum + middle)
        self.sums.resize(self.members.shape[0], -1)
        if self.sums[middle] < 0:
            known = self.sum_of(start, middle)
            known = add(self.graph, known, self.sum_of(middle, stop))
            self.sums[middle] = known
        return self.sums[middle]

    cdef int32_t sum_named(self, int32_t middle) except -1 nogil:
        """Write the sum for which another writer has left a placeholder."""
        cdef int32_t group = self.group_of(self.members[middle - 1])
        cdef int32_t start = self.member_offsets[group], stop = self.member_offsets[group + 1]
        while middle_of(start, stop) != middle:
            if middle < middle_of(start, stop):
                stop = middle_of(start, stop)
            else:
                start = middle_of(start, stop)
        return self.sum_of(start, stop)

    cdef int find_variables(self, Ints& leaves, Ints& variable) except -1 nogil:
        """Give each leaf of an independent part the first leaf of its group, and make lone members total."""
        cdef int32_t leaf, count = leaves.size()
        cdef int32_t* first
        cdef Ints sizes
        variable.resize(count)
        for leaf in range(count):
            variable[leaf] = leaf
        if self.grouped_end == FIRST_LEAF:
            return 0
        sizes.assign(count, 0)
        self.firsts.clear(0)
        for leaf in range(FIRST_LEAF, count):
            if self.group_of(leaves[leaf]) >= 0:
                first = self.firsts.at(self.group_of(leaves[leaf]))
                if first[0] < 0:
                    first[0] = leaf
                variable[leaf] = first[0]
                sizes[first[0]] += 1
        for leaf in range(FIRST_LEAF, count):
            if sizes[leaf] == 1:
                leaves[leaf] = self.alone(leaves[leaf])
        return 0
