"""Compiles one gate of the lineage, by cutting it into the smallest independent parts that linear time can find.

Modules are compiled from the bottom up, and each then counts as a tuple. Within a module, conjuncts that share no
variable are apart. A part of two levels goes to `ReadOnce`, and a deeper one to `CoreCache`.
"""

cimport cython
from libc.stdint cimport int64_t
from libcpp.algorithm cimport sort

from ..base.common cimport find_root, unite
from ..methods.subformula cimport known_literal
from .modules cimport find_modules


@cython.final
cdef class Factoriser:
    def __init__(self, CircuitWriter writer, methods):
        self.writer, self.cores, self.whole = writer, CoreCache(writer, methods), Subformula(writer)
        self.flat = ReadOnce(writer, self.cores)

    cdef int32_t compile(self, Graph source, Known known, int32_t gate) except -1 nogil:
        """The gate's literal in the circuit, which is defined in every world."""
        if self.flat.load(source, known, source.inputs_of(gate), source.arity(gate)):
            return self.flat.solve()
        self.whole.load(source, known, source.inputs_of(gate), source.arity(gate), True)
        cdef int32_t root = self.whole.roots[0], first = self.whole.graph.first_gate, node
        known = Known(self.whole.leaves.data(), NULL)
        if root >> 1 < first:
            return self.cores.solve(self.whole.graph, known, &root, 1)
        find_modules(self.whole.graph, &root, 1, self.whole.variable.data(), self.is_module)
        self.solved.assign(self.whole.graph.kinds.size(), -1)
        self.owner.assign(self.whole.graph.end(), -1)
        for node in range(first, (root >> 1) + 1):
            if self.is_module[node - first]:
                self.solved[node - first] = self.compile_module(node)
        return self.solved[(root >> 1) - first] ^ (root & 1)

    cdef int32_t compile_module(self, int32_t gate) except -1 nogil:
        cdef Known known = Known(self.whole.leaves.data(), self.solved.data())
        cdef const int32_t* inputs = self.whole.graph.inputs_of(gate)
        cdef int32_t count = self.whole.graph.arity(gate), i, j, node, result
        if self.flat.load(self.whole.graph, known, inputs, count):
            return self.flat.solve()
        self.parts.resize(count)
        for i in range(count):
            self.parts[i] = i
            self.stack.push_back(inputs[i] >> 1)
            while not self.stack.empty():
                node = self.stack.back()
                self.stack.pop_back()
                if node < self.whole.graph.first_gate:
                    node = self.whole.variable[node]
                if self.owner[node] >= 0:
                    unite(self.parts.data(), self.owner[node], i)
                    continue
                self.owner[node] = i
                if known_literal(self.whole.graph, known, node) < 0:
                    for j in range(self.whole.graph.arity(node)):
                        self.stack.push_back(self.whole.graph.inputs_of(node)[j] >> 1)
        self.by_part.clear()
        for i in range(count):
            self.by_part.push_back(<int64_t>find_root(self.parts.data(), i) << 32 | inputs[i])
        sort(self.by_part.begin(), self.by_part.end())
        self.results.clear()
        self.conjuncts.clear()
        for i in range(count):
            self.conjuncts.push_back(<int32_t>self.by_part[i])
            if i + 1 < count and self.by_part[i + 1] >> 32 == self.by_part[i] >> 32:
                continue
            if self.flat.load(self.whole.graph, known, self.conjuncts.data(), self.conjuncts.size()):
                result = self.flat.solve()
            else:
                result = self.cores.solve(self.whole.graph, known, self.conjuncts.data(), self.conjuncts.size())
            self.results.push_back(result)
            self.conjuncts.clear()
        return self.writer.all_of(self.results.data(), self.results.size())
