"""A core: what is left of a formula when nothing more factors, in the form that every method takes.

With only `conjuncts`, a method compiles their conjunction to a total function; with only `outputs`, each output. With
both, it compiles for each output a node that is true where it and the conjuncts hold, and may be undefined elsewhere.

The leaves of a variable are adjacent. If a group has outcomes that the formula does not use, one more leaf stands for
them all. Circuits made from a core use the core's leaves, so cores of one shape can share them.
"""

cimport cython
from libc.stdint cimport int64_t
from libcpp.algorithm cimport sort

from ..base.common cimport FIRST_LEAF, TRUE, UNDEFINED, Longs
from ..base.growth cimport ask_for_room


@cython.final
cdef class Core:
    def __init__(self):
        self.graph = Graph()

    cdef int load(self, Subformula formula, int32_t root, const int32_t* outputs, int32_t count) except -1 nogil:
        cdef Ints images, roots
        cdef Longs members  # a variable above a leaf
        cdef int32_t i, leaf, start, leaf_end = formula.leaves.size()
        for leaf in range(FIRST_LEAF, leaf_end):
            members.push_back(<int64_t>formula.variable[leaf] << 32 | leaf)
        if formula.writer.grouped_end > FIRST_LEAF:
            sort(members.begin(), members.end())
        images.assign(formula.leaves.begin(), formula.leaves.end())
        self.leaves.assign(formula.leaves.begin(), formula.leaves.begin() + FIRST_LEAF)
        self.starts.assign(1, FIRST_LEAF)
        self.variable.assign(FIRST_LEAF, -1)
        for i in range(leaf_end - FIRST_LEAF):
            leaf, start = <int32_t>members[i], self.starts.back()
            images[leaf] = 2 * self.leaves.size()
            self.leaves.push_back(formula.leaves[leaf])
            if i + 1 == leaf_end - FIRST_LEAF or members[i + 1] >> 32 != members[i] >> 32:
                if formula.writer.group_of(formula.leaves[leaf]) >= 0:
                    roots.assign(self.leaves.begin() + start, self.leaves.end())
                    sort(roots.begin(), roots.end())
                    leaf = formula.writer.rest(roots.data(), roots.size())
                    if leaf != UNDEFINED:
                        self.leaves.push_back(leaf)
                self.variable.resize(self.leaves.size(), self.variable_count())
                self.starts.push_back(self.leaves.size())

        roots.assign(outputs, outputs + count)
        if formula.graph.is_gate(root) and not root & 1:
            for i in range(formula.graph.arity(root >> 1)):
                roots.push_back(formula.graph.inputs_of(root >> 1)[i])
        elif root != TRUE:
            roots.push_back(root)
        self.graph.clear(self.leaves.size())
        self.graph.copy_cones(formula.graph, roots.data(), roots.size(), images.data())
        self.outputs.assign(roots.begin(), roots.begin() + count)
        self.conjuncts.assign(roots.begin() + count, roots.end())
        return 0

    cdef int describe(self, Ints& key) except -1 nogil:
        """Everything but `leaves`, as one sequence that no core of another shape has."""
        key.clear()
        append_counted(key, self.starts)
        append_counted(key, self.conjuncts)
        append_counted(key, self.outputs)
        append_counted(key, self.graph.offsets)
        return append_counted(key, self.graph.inputs)

    cdef int find_parents(self) except -1 nogil:
        cdef int32_t node, j, literal
        self.parent_offsets.assign(self.graph.end() + 2, 0)
        ask_for_room(self.parents, self.graph.inputs.size())
        self.parents.resize(self.graph.inputs.size())
        for literal in self.graph.inputs:
            self.parent_offsets[(literal >> 1) + 2] += 1
        for node in range(self.graph.end()):
            self.parent_offsets[node + 2] += self.parent_offsets[node + 1]
        for node in range(self.graph.first_gate, self.graph.end()):
            for j in range(self.graph.arity(node)):
                literal = self.graph.inputs_of(node)[j]
                self.parents[self.parent_offsets[(literal >> 1) + 1]] = 2 * node + (literal & 1)
                self.parent_offsets[(literal >> 1) + 1] += 1
        return 0


cdef inline int append_counted(Ints& key, Ints& values) except -1 nogil:
    ask_for_room(key, key.size() + 1 + values.size())
    key.push_back(values.size())
    key.insert(key.end(), values.begin(), values.end())
    return 0
