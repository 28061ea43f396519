"""Plans all marginals of a network from one pass up a tree decomposition and one pass down (Shenoy and Shafer, 1990).

Each variable is an axis, numbered in the order of elimination. A cluster has at most two children, so that a variable
with many children stays linear. Variables that only answers need lie outside the tree. Such an answer takes the joint
distribution of its parents from the clusters between them, so it costs the other answers nothing.
"""

cimport cython
from libc.math cimport INFINITY, cbrt, log2
from libc.stdint cimport uint64_t
from libcpp.algorithm cimport sort, unique
from libcpp.map cimport map

from cython.operator cimport dereference

from ..base.common cimport Longs, mix
from .domains cimport is_sink
from .tensors cimport MOST_AXES, ONE, SELECTION, TABLE, Tensor
from .variables cimport Meaning, RandomVariable

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    STEPS_BETWEEN_POLLS = 1 << 16  # Fewer notice a spent budget sooner, and take the GIL more often.
    # Another order is tried while the best has this many cells for each step spent on orders. A step takes about as
    # long as two cells do over all their passes, so ordering takes at most about a quarter of the time.
    CELLS_PER_STEP = 8
    MOST_ORDERS = 200  # More may find a cheaper order. On a large network the next limit ends the search first.
    MOST_STEPS = 1 << 24  # The orders with noise may take this many, which is about a fifth of a second.
    HEAVIEST = 100  # This is a variable's greatest weight in the ordering. More would overflow the scores.

cdef double HOPELESS = 1e12  # Noise gains a factor of ten or so, which does not bring this many cells within reach.


cdef inline int extend(Ints& values, Ints& more) except -1 nogil:
    values.insert(values.end(), more.begin(), more.end())
    return 0


cdef inline int sort_distinct(Ints& values) except -1 nogil:
    sort(values.begin(), values.end())
    values.erase(unique(values.begin(), values.end()), values.end())
    return 0


@cython.final
cdef class JoinTree:
    def __init__(self, Variables network):
        self.network, self.tensors, self.ordering = network, Tensors(), MinFill()

    cdef int plan(self, Ints& answers, bint with_joins, int64_t limit) except -1 nogil:
        """Set `cost`, which is infinite if planning takes more work than the limit.

        `with_joins` shapes the tree so that the parents of each answer meet in one cluster.
        """
        cdef int32_t literal
        self.limit, self.polled, self.cost = limit, 0, INFINITY
        self.answers.clear()
        self.connect(with_joins)
        if not (self.find_order() and self.build()):
            return 0
        for literal in answers:
            self.add_answer(literal)
            if not self.proceed():
                return 0
        return self.measure()

    cdef int proceed(self) except -1 nogil:
        if self.tensors.work > self.polled + STEPS_BETWEEN_POLLS:
            self.polled = self.tensors.work
            self.network.families.writer.budget.poll()
        return self.tensors.work <= self.limit and not self.tensors.too_wide

    cdef int connect(self, bint with_joins) except -1 nogil:
        """Choose the variables of the tree, and list the edges between those that share a table."""
        cdef int32_t count = self.network.variables.size(), index, parent, i, j
        cdef RandomVariable* variable
        cdef Ints scope
        self.inside.assign(count, False)
        self.axis.assign(count, -1)  # for now, a variable's vertex
        self.members.clear()
        self.edges.clear()
        self.has_joins = False
        for index in range(count - 1, 0, -1):
            variable = &self.network.variables[index]
            if variable.asked and not is_sink(variable):
                if with_joins or variable.restricted or variable.terms or variable.parents.empty():
                    self.inside[index] = True
            for parent in variable.parents:
                self.inside[parent] |= self.inside[index]
        for index in range(1, count):
            variable = &self.network.variables[index]
            scope.clear()
            for parent in variable.parents:
                if variable.asked and self.axis[parent] >= 0:
                    scope.push_back(self.axis[parent])
            if self.inside[index] and variable.left > 1:
                self.axis[index] = self.members.size()
                self.members.push_back(index)
                scope.push_back(self.axis[index])
            self.has_joins |= scope.size() > 1 and not (variable.terms and self.inside[index] or variable.restricted)
            for i in range(<int32_t>scope.size() if self.inside[index] or with_joins else 0):
                for j in range(i):
                    self.edges.push_back(scope[i])
                    self.edges.push_back(scope[j])
        return 0

    cdef int find_order(self) except -1 nogil:
        """Weighted min-fill, first by the sizes of domains, then by their logarithms with ever new noise."""
        cdef int32_t count = self.members.size(), attempt, vertex, other, size
        cdef int64_t spent = 0
        cdef uint64_t random = 0
        cdef double least = INFINITY, cost, cells
        cdef size_t i
        for attempt in range(<int>MOST_ORDERS):
            if least < CELLS_PER_STEP * spent or spent > self.limit:
                break
            if attempt > 2 and (least > HOPELESS or spent > MOST_STEPS):
                break
            self.ordering.start(count)
            self.ordering.sweeping = attempt % 3 == 2
            for vertex in range(count):
                size, random = self.network.variables[self.members[vertex]].left, mix(random, 0)
                if attempt & 1:
                    size = <int32_t>(2 * log2(size))
                if attempt > 2:
                    size = size * (8 + (random >> 62))
                self.ordering.weight[vertex] = min(size, HEAVIEST * (1 + (attempt > 2)))
            for i in range(0, self.edges.size(), 2):
                self.ordering.connect(self.edges[i], self.edges[i + 1])
            while not self.ordering.run(self.ordering.work + STEPS_BETWEEN_POLLS):
                self.network.families.writer.budget.poll()
                if self.ordering.width > MOST_AXES:
                    return least < INFINITY
            spent += self.ordering.work + 1
            cost = 0
            for vertex in range(count):
                cells = self.network.variables[self.members[vertex]].left
                for other in self.ordering.neighbours[vertex]:
                    cells *= self.network.variables[self.members[other]].left
                cost += cells
            if cost < least:
                least, self.order = cost, self.ordering.order
                self.separators.swap(self.ordering.neighbours)
                self.ordering.below.clear()
                self.ordering.neighbours.clear()
        return least < INFINITY

    cdef int build(self) except -1 nogil:
        """Number the axes, make the clusters, and send their messages up. Return whether that is within the limit."""
        cdef int32_t count = self.network.variables.size(), index, vertex, axis, table, cluster
        cdef vector[Ints] tables, children
        cdef Ints separator, constants, pair, nothing
        cdef size_t i
        self.tensors.lengths.clear()
        for index in range(count - 1, 0, -1):
            if not self.inside[index] and self.network.variables[index].left > 1:
                self.axis[index] = self.tensors.lengths.size()
                self.tensors.lengths.push_back(self.network.variables[index].left)
        for vertex in self.order:
            self.axis[self.members[vertex]] = self.tensors.lengths.size()
            self.tensors.lengths.push_back(self.network.variables[self.members[vertex]].left)
        self.tensors.reset()
        self.clusters.clear()
        self.home.assign(self.tensors.lengths.size(), -1)
        self.marginals.assign(count, ZERO)
        self.divisors.assign(count, ONE)
        self.seen.assign(count, 0)
        tables.resize(self.home.size())
        children.resize(self.home.size())
        for index in range(1, count):
            table = self.table_of(index) if self.inside[index] else ONE
            if self.tensors.tensors[table].count:
                tables[self.tensors.axes_of(table)[0]].push_back(table)
            else:
                constants.push_back(table)
        for vertex in self.order:
            axis, i = self.axis[self.members[vertex]], 0
            while tables[axis].size() > 2:  # Further tables get clusters of their own, so that lists stay short.
                table = tables[axis].back()
                tables[axis].pop_back()
                pair.assign(1, table)
                index = self.tensors.tensors[table].count
                separator.assign(self.tensors.axes_of(table), self.tensors.axes_of(table) + index)
                children[axis].push_back(self.add_cluster(nothing, separator, pair))
            while children[axis].size() > i + 2:
                pair.assign(children[axis].begin() + i, children[axis].begin() + i + 2)
                separator = self.clusters[pair[0]].separator
                extend(separator, self.clusters[pair[1]].separator)
                sort_distinct(separator)
                children[axis].push_back(self.add_cluster(pair, separator, nothing))
                i += 2
            pair.assign(children[axis].begin() + i, children[axis].end())
            separator.clear()
            for index in self.separators[vertex]:
                separator.push_back(self.axis[self.members[index]])
            sort_distinct(separator)
            cluster = self.home[axis] = self.add_cluster(pair, separator, tables[axis])
            if separator.empty():
                extend(constants, self.clusters[cluster].upward)
            else:
                children[separator[0]].push_back(cluster)
            if not self.proceed():
                return False
        for cluster in range(<int32_t>self.clusters.size() - 1, -1, -1):
            if self.clusters[cluster].parent >= 0:
                self.clusters[cluster].root = self.clusters[self.clusters[cluster].parent].root
        self.total = self.tensors.product(constants)
        return True

    cdef int32_t add_cluster(self, Ints& children, Ints& separator, Ints& tables) except -1 nogil:
        cdef int32_t index = self.clusters.size(), child
        self.clusters.resize(index + 1)
        cdef Cluster* cluster = &self.clusters[index]
        cluster.parent, cluster.root, cluster.has_downward = -1, index, separator.empty()
        cluster.children = children
        cluster.separator = separator
        cluster.tables = tables
        for child in children:
            self.clusters[child].parent = index
        self.gather(index, -1, cluster.upward)
        self.tensors.marginalise(cluster.upward, separator)
        return index

    cdef int32_t table_of(self, int32_t index) except -1 nogil:
        cdef RandomVariable* variable = &self.network.variables[index]
        cdef bint normalised = variable.has_children and not variable.restricted
        cdef int32_t parent
        cdef Ints axes
        if normalised and self.axis[index] < 0:
            return ONE
        for parent in variable.parents:
            if self.axis[parent] >= 0:
                axes.push_back(self.axis[parent])
        if self.axis[index] >= 0:
            axes.push_back(self.axis[index])
        sort_distinct(axes)
        return self.tensors.given(TABLE, index, axes, self.axis[index] if normalised else -1)

    cdef int gather(self, int32_t cluster, int32_t but, Ints& factors) except -1 nogil:
        """Add the cluster's tables, and the messages of its children but one."""
        cdef int32_t child
        extend(factors, self.clusters[cluster].tables)
        for child in self.clusters[cluster].children:
            if child != but:
                extend(factors, self.clusters[child].upward)
        return 0

    cdef int add_downward(self, int32_t cluster, Ints& factors) except -1 nogil:
        """Add the message from the cluster's parent, which is planned when it is first needed."""
        cdef Ints path
        cdef int32_t above = cluster
        cdef Cluster* child
        while not self.clusters[above].has_downward:
            path.push_back(above)
            above = self.clusters[above].parent
        while not path.empty():
            child = &self.clusters[path.back()]
            child.downward = self.clusters[child.parent].downward
            self.gather(child.parent, path.back(), child.downward)
            self.tensors.marginalise(child.downward, child.separator)
            child.has_downward = True
            path.pop_back()
        return extend(factors, self.clusters[cluster].downward)

    cdef int add_joint(self, Ints& axes, Ints& factors) except -1 nogil:
        """Add the joint weight of these axes, which lie in one tree and come in rising order."""
        cdef map[int32_t, Ints] carried  # by cluster: what takes the place of its children's messages
        cdef Ints joint, keep, covered, visited
        cdef int32_t axis, cluster = self.home[axes[0]], child
        if axes.size() == 1 and not self.clusters[cluster].children.empty():  # A separator is less than a cluster.
            cluster = self.clusters[cluster].children[0]
            joint = self.clusters[cluster].upward
        else:
            for axis in axes:
                for child in covered:
                    if child == axis:
                        break
                else:
                    carried[self.home[axis]].clear()
                    extend(covered, self.clusters[self.home[axis]].separator)
                self.tensors.work += covered.size()
            while True:
                cluster = dereference(carried.begin()).first
                joint = self.clusters[cluster].tables
                for child in self.clusters[cluster].children:
                    for axis in visited:
                        if axis == child:
                            break
                    else:
                        extend(joint, self.clusters[child].upward)
                extend(joint, carried[cluster])
                carried.erase(cluster)
                if carried.empty() or not self.proceed():
                    break
                keep = axes
                extend(keep, self.clusters[cluster].separator)
                self.tensors.marginalise(joint, keep)
                extend(carried[self.clusters[cluster].parent], joint)
                visited.push_back(cluster)
                self.tensors.work += visited.size() // 8
        self.add_downward(cluster, joint)
        self.tensors.marginalise(joint, axes)
        return extend(factors, joint)

    cdef int find_marginal(self, int32_t target) except -1 nogil:
        """Set its weight by state, and the total weight of the trees that this comes from."""
        cdef Ints stack, factors, axes, totals
        cdef Longs boundary  # a root above an axis of its tree
        cdef int32_t index, parent, axis
        cdef size_t i
        stack.push_back(target)
        while not stack.empty():
            index, axis = stack.back(), self.axis[stack.back()]
            stack.pop_back()
            if self.inside[index]:
                if axis >= 0:
                    boundary.push_back(<int64_t>self.clusters[self.home[axis]].root << 32 | axis)
                continue
            factors.push_back(self.table_of(index))
            for parent in self.network.variables[index].parents:
                if self.seen[parent] != target:
                    self.seen[parent] = target
                    stack.push_back(parent)
        if factors.size() + boundary.size() > cbrt(self.limit):  # `marginalise` is for short lists
            self.tensors.work = self.limit + 1
            return 0
        sort(boundary.begin(), boundary.end())
        for i in range(boundary.size()):
            axes.push_back(<int32_t>boundary[i])
            if i + 1 == boundary.size() or boundary[i + 1] >> 32 != boundary[i] >> 32:
                self.add_joint(axes, factors)
                extend(totals, self.clusters[boundary[i] >> 32].upward)
                axes.clear()
        if self.axis[target] >= 0:
            axes.push_back(self.axis[target])
        self.tensors.marginalise(factors, axes)
        self.marginals[target], self.divisors[target] = self.tensors.product(factors), self.tensors.product(totals)
        return 0

    cdef int add_answer(self, int32_t literal) except -1 nogil:
        cdef Meaning meaning = self.network.meanings[literal >> 1]
        cdef int32_t index = meaning.variable, count = 0, place = 0, i, tensor
        cdef RandomVariable* variable = &self.network.variables[index]
        cdef Ints factors, axes
        for i in range(meaning.start, meaning.stop):
            if variable.places[self.network.states[i]] >= 0:
                count, place = count + 1, place + variable.places[self.network.states[i]]
        if literal & 1:  # `place` is the sum of the places, which is the place itself if there is just one.
            count, place = variable.left - count, <int64_t>variable.left * (variable.left - 1) // 2 - place
        if not count or (count == variable.left and not is_sink(variable)):
            self.answers.push_back(Answer(ONE if count else ZERO, 0, ONE))
            return 0
        if self.marginals[index] == ZERO:
            self.find_marginal(index)
        tensor = self.marginals[index]
        if count > 1 and self.proceed():
            axes.push_back(self.axis[index])
            factors.push_back(tensor)
            factors.push_back(self.tensors.given(SELECTION, literal, axes, -1))
            axes.clear()
            self.tensors.marginalise(factors, axes)
            tensor, place = self.tensors.product(factors), 0
        self.answers.push_back(Answer(tensor, place, self.divisors[index]))
        return 0

    cdef int measure(self) except -1 nogil:
        cdef int32_t index
        cdef Answer answer
        cdef Tensor tensor
        self.live.assign(self.tensors.tensors.size(), False)
        self.live[self.total] = True
        for answer in self.answers:
            self.live[max(answer.tensor, <int32_t>ONE)] = self.live[answer.divisor] = True
        self.cost = self.cells = self.widest = 0
        for index in range(<int32_t>self.live.size() - 1, ONE, -1):
            tensor = self.tensors.tensors[index]
            if self.live[index]:
                self.cost, self.cells = self.cost + tensor.cost, self.cells + tensor.size
                self.widest = max(self.widest, tensor.size)
                if tensor.a >= 0:
                    self.live[tensor.a] = self.live[tensor.b] = True
        return 0
