"""The circuit that one thread is writing, with the exclusive groups that it speaks of and the work that it may take.

The leaf of a tuple in a group is defined only where that tuple is chosen. `rest` gives the weight of the group's
other outcomes as a sum, never as a difference, from a tree of partial sums so that a large group costs a logarithm.
"""

cimport cython

from ..base.common cimport AND, FALSE, TRUE, UNDEFINED
from ..base.nodes cimport add


class OutOfWork(Exception):
    """A task passed its limit of counted work."""


@cython.final
cdef class Draft:
    def __init__(self, group, member_offsets, members, Budget budget):
        """Run g of `members` has the leaves of group g in rising order, with that for none if it has one."""
        self.group, self.member_offsets, self.members = group, member_offsets, members
        self.grouped_end = FIRST_LEAF + len(group)
        self.budget = budget
        self.masses, self.firsts = Table(), Table()

    cdef int check(self) except -1 nogil:
        if self.work > self.limit:
            with gil:
                raise OutOfWork
        if self.graph.size_in_bytes() > self.allowance:
            with gil:
                raise MemoryError
        self.next_poll = min(self.work + (1 << 20), self.limit)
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
        return self.mass(self.member_offsets[group], self.member_offsets[group + 1], chosen, count)

    cdef int32_t mass(self, int32_t start, int32_t stop, const int32_t* left_out, int32_t count) except -1 nogil:
        cdef int32_t middle = start + (stop - start) // 2, before = 0, known = -1
        if count == stop - start:
            return UNDEFINED
        if stop - start == 1:
            return self.members[start]
        if not count:
            known = self.masses.at(middle)[0]  # no two ranges of the tree have the same middle
        if known < 0:
            while before < count and left_out[before] < self.members[middle]:
                before += 1
            known = self.mass(start, middle, left_out, before)
            known = add(self.graph, known, self.mass(middle, stop, left_out + before, count - before))
            if not count:
                self.masses.at(middle)[0] = known
        return known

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
