"""Compiles each shape of core once, and copies its circuit for every core of that shape."""

cimport cython

from ..base.common cimport AND, FIRST_LEAF
from ..methods.handover cimport is_worth_moving, move_gates

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    TEMPLATE_SHARE = 16  # Templates may take one part in so many of the memory. More of them spare more compiling.
    LARGE = 1 << 16  # A circuit of more gates keeps its own graph, which saves copying it among the templates.


@cython.final
cdef class CoreCache:
    def __init__(self, CircuitWriter writer, methods):
        self.writer, self.formula, self.core = writer, Subformula(writer), Core()
        self.simplifier, self.portfolio = Simplifier(writer, self.formula), Portfolio(self.core, writer, methods)
        self.keys, self.templates, self.large = Graph(0), Graph(0), []
        self.counts.assign(len(self.portfolio.names), 0)

    cdef int32_t solve(self, Graph source, Known known, const int32_t* conjuncts, int32_t count) except -1 nogil:
        """The total circuit literal of a conjunction that shares no variable with the rest of its task."""
        self.formula.load(source, known, conjuncts, count, True)
        self.simplifier.simplify()
        cdef int32_t root = self.formula.roots[0]
        if root >> 1 < FIRST_LEAF:
            return root
        if not self.formula.graph.is_gate(root) and self.writer.group_of(self.formula.leaves[root >> 1]) < 0:
            return self.formula.leaves[root >> 1] ^ (root & 1)
        self.core.load(self.formula, root & ~1, NULL, 0)
        if not self.compile_core(self.writer.limit - self.writer.work):
            self.writer.check()
            with gil:
                raise MemoryError
        return self.results[0] ^ (root & 1)

    cdef int solve_together(self, Graph source, Known known, Ints& roots, int64_t limit) except -1 nogil:
        """Fill `results` for outputs under the condition that comes first, unless that takes more than the limit."""
        self.formula.load(source, known, roots.data(), roots.size(), False)
        self.core.load(self.formula, self.formula.roots[0], &self.formula.roots[1], roots.size() - 1)
        return self.compile_core(limit)

    cdef int compile_core(self, int64_t limit) except -1 nogil:
        """Write the core's circuit, and fill `results`. Return False if work or memory runs out."""
        cdef int32_t index, winner
        cdef bint first_of_shape = False
        cdef int64_t before = self.writer.work
        cdef int64_t held = self.templates.size_in_bytes() + self.keys.size_in_bytes() + self.large_bytes
        if held > self.writer.allowance // TEMPLATE_SHARE:
            self.templates.release()
            self.keys.release()
            self.shapes.clear()
            with gil:
                self.large, self.large_bytes = [], 0
        self.core.describe(self.key)
        index = self.keys.intern(AND, self.key.data(), self.key.size()) >> 1
        if index == <int32_t>self.shapes.size():
            self.shapes.push_back(Shape(NULL, 0, 0, -1, 0, 0))
            first_of_shape = True
        if self.shapes[index].method < 0:
            winner = self.portfolio.find_winner(limit)
            if winner >= 0:
                self.keep(<Method>self.portfolio.competitors[winner].method, &self.shapes[index])
                self.shapes[index].method, self.shapes[index].work = winner, self.writer.work - before
            self.portfolio.release()
            if winner < 0:
                return False
        elif self.shapes[index].work > limit:  # a known shape is charged too, or luck would decide what finishes
            self.writer.work += limit + 1
            return False
        self.writer.work = before + self.shapes[index].work
        self.instantiate(<Graph>self.shapes[index].graph, &self.shapes[index], self.writer.graph, first_of_shape)
        return True

    cdef int keep(self, Method method, Shape* shape) except -1 nogil:
        """Store what the method's results reach, as if the core's gates began where the template does."""
        shape.width = self.portfolio.width()
        if method.circuit.kinds.size() > LARGE:
            method.circuit.copy_cones(method.circuit, method.results.data(), method.results.size(), NULL)
            method.circuit.drop_table()
            if method.circuit.inputs.capacity() > 3 * method.circuit.inputs.size():  # Unused room counts as memory too.
                method.circuit.kinds.shrink_to_fit()
                method.circuit.offsets.shrink_to_fit()
                method.circuit.inputs.shrink_to_fit()
            shape.graph, shape.start = <void*>method.circuit, 0
            self.large_bytes += method.circuit.size_in_bytes()
            with gil:
                self.large.append(method.circuit)
                method.circuit = Graph()
        else:
            shape.graph, shape.start = <void*>self.templates, self.templates.kinds.size()
            self.templates.first_gate = self.core.graph.first_gate - shape.start
            self.templates.copy_cones(method.circuit, method.results.data(), method.results.size(), NULL)
        shape.stop = (<Graph>shape.graph).kinds.size()
        (<Graph>shape.graph).append(AND, method.results.data(), method.results.size())
        return 0

    cdef int instantiate(self, Graph source, Shape* shape, Graph target, bint first_of_shape) except -1 nogil:
        """The template's last gate has the results as its inputs. A large one is kept only once its shape recurs."""
        cdef int32_t first_gate = self.core.graph.first_gate, shift = 2 * (target.end() - first_gate)
        cdef size_t i = target.inputs.size()
        self.counts[shape.method] += 1
        if first_of_shape and source is not self.templates and is_worth_moving(source, target):
            self.large_bytes -= min(self.large_bytes, source.size_in_bytes())
            shape.method = -1
            move_gates(source, target)
        else:
            target.append_run(source, shape.start, shape.stop + 1)
        cdef int32_t* inputs = target.inputs.data()
        cdef const int32_t* leaves = self.core.leaves.data()
        for i in range(i, target.inputs.size()):
            inputs[i] = leaves[inputs[i] >> 1] ^ (inputs[i] & 1) if inputs[i] >> 1 < first_gate else inputs[i] + shift
        self.results.assign(target.inputs_of(target.end() - 1), inputs + target.inputs.size())
        target.drop_last(1)
        self.width = max(self.width, shape.width)
        return 0
