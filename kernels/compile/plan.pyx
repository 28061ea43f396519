"""Divides lineage into tasks, so that what answers share is compiled once.

A gate whose inputs share no variable is copied into the circuit as it is, and its inputs are planned in turn. Any
other gate that is needed is a task. A module that several gates use is planned by itself, and tasks see a placeholder
for it. Tasks that mostly cover the same gates make one job, to be compiled together.

A numerator is a gate of two inputs that only a root uses: an answer, and the largest part of the conditions it meets.
"""

cimport cython
from libc.math cimport fmin
from libcpp.algorithm cimport sort

from ..base.common cimport fill, to_array
from ..base.graph cimport group_by_key
from ..base.growth cimport before_growing
from .independence cimport keep_independent
from .modules cimport find_modules
from .separation cimport find_separated

cdef enum:
    ROOT = 1  # Being a root counts 1 in `uses`, and each use by a gate counts 2.
    SHARED = 3
    BYTES_PER_NODE = 30  # The arrays that a search for sharing holds at once take at least this much.
    # The next three values are estimates, and change only time and size.
    SMALL = 8  # A gate with no more leaves than this is cheaper to compile again than to share.
    LONG_WALK = 8  # If checking independence would walk this far for each edge, separated gates are found first.
    OVERLAP = 3  # Tasks become one job if that divides their edges by this, as a joint compilation costs a few.


@cython.final
cdef class JobPlan:
    def __init__(
        self,
        Graph graph,
        const int32_t[::1] roots,
        const int32_t[::1] variable,
        int32_t first_numerator,
        int32_t group_count,
        Budget budget,
    ):
        """variable[leaf] is the first leaf of its group, or itself. With no groups it may be empty."""
        cdef Bytes independent
        cdef int32_t node
        self.graph, self.budget = graph, budget
        self.first_numerator, self.placeholder_shift = first_numerator, group_count
        self.first_sum, self.sum_count = graph.end() + group_count, variable.shape[0] + group_count
        with nogil:
            for node in range(roots.shape[0]):
                self.roots.push_back(roots[node])
            self.job_offsets.push_back(0)
            if self.count_uses():
                before_growing(BYTES_PER_NODE * <size_t>graph.end())
                fill(self.variable, graph.end(), -1)
                for node in range(graph.first_gate):
                    self.variable[node] = node
                for node in range(variable.shape[0]):
                    self.variable[node] = variable[node]
                self.find_shared_modules()
                self.find_independent(independent)
                self.list_work(independent)
            else:
                for node in range(graph.first_gate, graph.end()):
                    if self.uses[node - graph.first_gate] & ROOT:
                        self.order.push_back(self.tasks.size())
                        self.tasks.push_back(node)
                        self.job_offsets.push_back(self.tasks.size())
                        self.efforts.push_back(graph.arity(node))

    def jobs(self):
        """(offsets, efforts): job j has the tasks from offsets[j] up to offsets[j + 1]."""
        return to_array(self.job_offsets), to_array(self.efforts)

    cdef int count_uses(self) except -1 nogil:
        """Return whether several roots could share anything worth sharing."""
        cdef int32_t first = self.graph.first_gate, node, j, literal, root_count = 0
        cdef const int32_t* inputs
        cdef bint worthwhile = False, deep
        fill(self.uses, self.graph.kinds.size(), 0)
        for literal in self.roots:
            if self.graph.is_gate(literal):
                root_count += not self.uses[(literal >> 1) - first]
                self.uses[(literal >> 1) - first] = ROOT
        for node in range(self.graph.end() - 1, first - 1, -1):
            if self.uses[node - first]:
                inputs, deep = self.graph.inputs_of(node), self.graph.arity(node) > SMALL
                for j in range(self.graph.arity(node)):
                    if inputs[j] >> 1 >= first:
                        deep = True
                        self.uses[(inputs[j] >> 1) - first] += 2 * (self.uses[(inputs[j] >> 1) - first] < SHARED)
                worthwhile |= deep and self.uses[node - first] >= SHARED
        return worthwhile and root_count > 1

    cdef int find_shared_modules(self) except -1 nogil:
        """Make each a variable of its own, and size up the other gates as trees."""
        cdef int32_t first = self.graph.first_gate, node, j, child
        cdef Bytes is_module
        cdef double size
        find_modules(self.graph, self.roots.data(), self.roots.size(), self.variable.data(), is_module)
        fill(self.stops, self.graph.kinds.size(), -1)
        fill(self.size, self.graph.end(), 1)
        fill(self.heaviest, self.graph.end(), 0)
        for node in range(first, self.graph.end()):
            if not self.uses[node - first]:
                continue
            size = 1
            for j in range(self.graph.arity(node)):
                child = self.graph.inputs_of(node)[j] >> 1
                if self.variable[child] >= 0:
                    size += 1
                    continue
                size += self.size[child]
                if self.size[child] >= self.size[self.heaviest[node]]:
                    self.heaviest[node] = child
            self.size[node] = fmin(size, 1e300)
            if is_module[node - first] and self.uses[node - first] >= SHARED:
                self.variable[node], self.stops[node - first] = node, 2 * (node + self.placeholder_shift)
        return self.budget.poll()

    cdef bint is_wanted(self, int32_t gate) noexcept nogil:
        """Whether it is a root or a shared module."""
        return self.uses[gate - self.graph.first_gate] & ROOT != 0 or self.variable[gate] >= 0

    cdef int find_independent(self, Bytes& independent) except -1 nogil:
        """Flag by node. Two inputs with the same least or greatest variable settle most dependent gates at once."""
        cdef int32_t first = self.graph.first_gate, end = self.graph.end(), node, j, child, low, high, lows, highs
        cdef Ints least, greatest
        cdef Bytes asked
        fill(least, end, 0)
        fill(greatest, end, 0)
        fill(independent, end, False)
        fill(asked, end, False)
        for node in range(first, min(end, self.first_numerator)):
            if not self.uses[node - first]:
                continue
            least[node], lows, highs = end, 0, 0
            for j in range(self.graph.arity(node)):
                child = self.graph.inputs_of(node)[j] >> 1
                low = high = self.variable[child]
                if low < 0:
                    low, high = least[child], greatest[child]
                lows = 1 if low < least[node] else lows + (low == least[node])
                highs = 1 if high > greatest[node] else highs + (high == greatest[node])
                least[node], greatest[node] = min(least[node], low), max(greatest[node], high)
            independent[node] = lows == 1 == highs
        for node in range(end - 1, first - 1, -1):
            asked[node] |= self.is_wanted(node)
            independent[node] &= asked[node]
            if independent[node]:
                for j in range(self.graph.arity(node)):
                    asked[self.graph.inputs_of(node)[j] >> 1] = True
        return self.confirm(independent)

    cdef int confirm(self, Bytes& candidates) except -1 nogil:
        """Keep the independent ones. Separated gates need no walk, unless it passes through them to others."""
        cdef int32_t first = self.graph.first_gate, end = self.graph.end(), node
        cdef Bytes separated, on_the_way
        cdef double walk = 0
        before_growing(3 * sizeof(int32_t) * end)  # Either search takes three more arrays, or more.
        for node in range(first, end):
            if candidates[node]:
                walk += self.size[node] - self.size[self.heaviest[node]]
        if walk <= LONG_WALK * <double>self.graph.inputs.size():
            return keep_independent(self.graph, self.variable, self.heaviest, candidates, self.budget)
        find_separated(self.graph, self.variable, separated)
        fill(on_the_way, end, False)
        for node in range(end - 1, first - 1, -1):
            separated[node] &= candidates[node]
            candidates[node] &= on_the_way[node] | (not separated[node])
            on_the_way[self.heaviest[node]] |= candidates[node]
        keep_independent(self.graph, self.variable, self.heaviest, candidates, self.budget)
        for node in range(first, end):
            candidates[node] |= separated[node]
        return 0

    cdef int list_work(self, Bytes& independent) except -1 nogil:
        """The most deeply nested modules come first, and in each its tasks before the gates that combine them."""
        cdef int32_t first = self.graph.first_gate, end = self.graph.end(), node, j, child, key, deepest = 0, level
        cdef Ints depth, base, seen, gates, depths, offsets, by_depth
        cdef Bytes needed
        cdef Longs keyed
        fill(depth, end, 0)
        fill(needed, end, False)
        fill(base, end, 0)
        fill(seen, end, -1)
        for node in range(end - 1, first - 1, -1):
            if self.uses[node - first]:
                depth[node] += self.variable[node] >= 0
                deepest = max(deepest, depth[node])
                needed[node] |= self.is_wanted(node)
                for j in range(self.graph.arity(node)):
                    child = self.graph.inputs_of(node)[j] >> 1
                    depth[child] = depth[node]
                    needed[child] |= needed[node] & independent[node]
        for node in range(first, end):
            base[node] = node
            if self.heaviest[node]:
                base[node] = base[self.heaviest[node]]
            if needed[node]:
                gates.push_back(node)
                depths.push_back(depth[node])
        offsets.assign(deepest + 3, 0)
        by_depth.resize(gates.size())
        group_by_key(depths.data(), gates.data(), gates.size(), deepest + 1, offsets.data(), by_depth.data())
        for level in range(deepest, -1, -1):
            keyed.clear()
            for j in range(offsets[level], offsets[level + 1]):
                node = by_depth[j]
                if not independent[node]:
                    key = ~self.graph.inputs_of(node)[1] if node >= self.first_numerator else base[node]
                    keyed.push_back(key * (<int64_t>1 << 32) + node)
            self.add_jobs(keyed, seen)
            for j in range(offsets[level], offsets[level + 1]):
                if independent[by_depth[j]]:
                    self.order.push_back(~by_depth[j])
        return 0

    cdef int add_jobs(self, Longs& keyed, Ints& seen) except -1 nogil:
        """Tasks may overlap if they have one key: their conditions, or the gate where their heaviest inputs end."""
        cdef size_t start = 0, stop, i
        cdef int32_t node, j, job
        cdef double together, apart
        cdef Ints stack
        sort(keyed.begin(), keyed.end())
        while start < keyed.size():
            stop, together, apart, job = start, 0, 0, self.efforts.size()
            while stop < keyed.size() and keyed[stop] >> 32 == keyed[start] >> 32:
                stack.push_back(<int32_t>keyed[stop])
                stop += 1
            while stop - start >= OVERLAP and not stack.empty():
                node = stack.back()
                stack.pop_back()
                together += self.graph.arity(node)
                for j in range(self.graph.arity(node)):
                    if self.variable[self.graph.inputs_of(node)[j] >> 1] < 0:
                        if seen[self.graph.inputs_of(node)[j] >> 1] != job:
                            seen[self.graph.inputs_of(node)[j] >> 1] = job
                            stack.push_back(self.graph.inputs_of(node)[j] >> 1)
            stack.clear()
            for i in range(start, stop):
                apart += fmin(self.size[<int32_t>keyed[i]], together)
            for i in range(start, stop):
                self.order.push_back(self.tasks.size())
                self.tasks.push_back(<int32_t>keyed[i])
                if apart <= OVERLAP * together:
                    self.efforts.push_back(fmin(self.size[self.tasks.back()], self.graph.inputs.size()))
                elif i + 1 == stop:
                    self.efforts.push_back(apart)
                else:
                    continue
                self.job_offsets.push_back(self.tasks.size())
            if together > 1 << 12:
                self.budget.poll()
            start = stop
        return 0
