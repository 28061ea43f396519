"""Puts off reachability in undirected graphs until the formulas over it are known.

Solved one by one, n atoms have n rows of gates, and no method compiles a formula over all of them. So the atoms get
placeholders. At the end, each gate above them is flattened into terms, and terms that ask about all pairs of some
marked vertices become one formula of `marks`. This looks at gates, so it does not depend on how the rules were written.
The placeholders that are still needed are then solved, and the gates above them are made again.
"""

cimport cython
from libcpp.algorithm cimport sort, unique
from libcpp.set cimport set

from ..base.common cimport AND, FALSE, FIRST_LEAF, TRUE, fill, to_array
from .all_pairs cimport connect_all_pairs, from_pairs
from .closure cimport solve_equations
from .equations cimport Pair
from .pairs cimport PairTerm, is_ranking, mark_pairs
from .placeholders cimport IMPLIED, OPEN, SETTLED, SMALL, UNCOVERED
from .undirected cimport as_undirected
from .vertex_order cimport MOST_ANSWER_GATES, WIDEST, Lists, order_vertices, treewidth

cdef enum:
    MOST_PAIRED = 512  # This keeps the two matrices of literals small.
    FEW_EDGES = 24  # Any lineage over so few edges compiles quickly.
    NARROW = 3  # Up to this treewidth, lineage for all the pairs at once still compiles. It is an estimate.
    TOO_WIDE = 10  # From this treewidth on, all the pairs can only be sampled.


@cython.final
cdef class Reachability(Placeholders):
    def __init__(self, Graph lineage not None):
        super().__init__(lineage)
        self.keys, self.sweep = Graph(0), Sweep(self.system)

    def resolve(self, const int32_t[::1] roots, const int32_t[::1] conditions):
        """Literals without placeholders for the roots, and for conditions whose conjunction is the same.

        The third result has a literal for each root too, and in each world as many of them hold as of the roots.
        """
        cdef Ints resolved, inputs, counted
        cdef Bytes needed
        cdef int32_t i, node, whole
        if self.sources.empty():
            return roots.base, conditions.base, roots.base
        with nogil:
            for i in range(conditions.shape[0]):
                inputs.push_back(conditions[i])
            whole = self.lineage.append(AND, inputs.data(), inputs.size()) >> 1 if inputs.size() else 0
            self.find_roles()
            fill(needed, self.roles.size(), False)
            for i in range(roots.shape[0] + 1):
                node = roots[i] >> 1 if i < roots.shape[0] else whole
                if node >= self.first:
                    needed[node - self.first] = True
            self.plan(needed)
            self.solve_placeholders(needed)
            for node in range(self.first, self.first + <int32_t>needed.size()):
                if needed[node - self.first] and self.image(2 * node) < 0:
                    self.rebuild(node, inputs)
                    if node != whole:
                        self.images[node - self.first] = self.lineage.conjoin(inputs.data(), inputs.size())
            if whole and self.role(2 * whole) == SETTLED:
                self.rebuild(whole, inputs)
            inputs.resize(conditions.shape[0])
            for i in range(roots.shape[0]):
                resolved.push_back(self.image(roots[i]))
            counted = resolved
            self.count_components(roots, counted)
        return to_array(resolved), to_array(inputs), to_array(counted)

    cdef int defer(self, vector[Edge]& arcs, int32_t count, Ints& literals) except -1 nogil:
        """Give a literal to each of the atoms, of which 0 is the source. Return False if the arcs do not suit."""
        cdef Edge arc
        cdef int32_t vertices, network, source, atom, vertex
        cdef int32_t[2] filler
        self.find_roles()
        for arc in arcs:
            if self.role(arc.guard) != SETTLED:
                return False
        literals.resize(count)
        vertices = as_undirected(self.lineage, arcs, literals)
        if vertices <= FEWEST_TERMS:
            return False
        self.system.charge(64 * arcs.size())
        network = self.keys.intern(AND, <const int32_t*>arcs.data(), 3 * arcs.size()) >> 1
        if network == <int32_t>self.networks.size():
            self.networks.resize(network + 1)
            self.networks[network].edges = arcs
            self.networks[network].vertices, self.networks[network].treewidth = vertices, -1
        source = literals[0]
        if not self.source_numbers.count(<int64_t>network << 32 | source):
            self.source_numbers[<int64_t>network << 32 | source] = self.sources.size()
            self.first = min(self.first, self.lineage.end())
            self.find_roles()
            self.roles.resize(self.roles.size() + vertices, self.sources.size())
            self.sources.push_back(Source(network, source, self.lineage.end()))
            filler[0] = filler[1] = arcs[0].guard
            for _ in range(vertices):
                self.lineage.append(AND, filler, 2)
        cdef int32_t first = self.sources[self.source_numbers[<int64_t>network << 32 | source]].first
        for atom in range(count):
            vertex = literals[atom]
            if vertex < 0 or vertex == source:
                literals[atom] = <int32_t>(vertex == source)
            else:
                literals[atom] = 2 * (first + (source if vertex == vertices else vertex))
        return True

    cdef int plan(self, Bytes& needed) except -1 nogil:
        """From the top down, choose the gates to rewrite, and mark what is then still needed."""
        cdef vector[Term] terms
        cdef Ints passed, below
        cdef Bytes hopeless  # These have only terms of a gate above that gave no formula.
        cdef int32_t node, literal
        cdef size_t i
        fill(hopeless, needed.size(), False)
        self.rewritten.clear()
        for i in range(self.networks.size()):
            self.networks[i].formulas.clear()
        for node in range(self.first + <int32_t>needed.size() - 1, self.first - 1, -1):
            if not needed[node - self.first] or self.role(2 * node) != OPEN or self.image(2 * node) >= 0:
                continue
            below.assign(self.lineage.inputs_of(node), self.lineage.inputs_of(node) + self.lineage.arity(node))
            if not hopeless[node - self.first]:
                self.flatten(node, terms, passed)
                if terms.size() >= FEWEST_TERMS and self.cover(terms):
                    below.clear()
                    for i in range(terms.size()):
                        if terms[i].formula == UNCOVERED:
                            below.push_back(terms[i].literal)
                    self.rewritten[node].swap(terms)
                else:
                    for literal in passed:
                        hopeless[(literal >> 1) - self.first] |= literal & 1
            for literal in below:
                if literal >> 1 >= self.first:
                    needed[(literal >> 1) - self.first] = True
        return 0

    cdef int cover(self, vector[Term]& terms) except -1 nogil:
        """Cover the terms of each network and sign by one formula, or else by one for each source. Return if any is."""
        cdef map[int32_t, Ints] by_network, by_source
        cdef set[int64_t] cut_off
        cdef Ints loops
        cdef Source source
        cdef int32_t i, literal
        cdef bint covered = False
        for i in range(<int32_t>terms.size()):
            literal = terms[i].literal
            if self.role(literal) >= 0:
                source = self.sources[self.role(literal)]
                terms[i].network = source.network
                if literal >> 1 == source.first + source.vertex:
                    loops.push_back(i)
                    continue
                by_network[2 * source.network + (literal & 1)].push_back(i)
                if literal & 1 and terms[i].guards.empty():
                    cut_off.insert(<int64_t>source.network << 32 | source.vertex)
        for i in loops:  # A vertex with no edge is apart from any other.
            source = self.sources[self.role(terms[i].literal)]
            if terms[i].literal & 1 and cut_off.count(<int64_t>source.network << 32 | source.vertex):
                terms[i].formula = IMPLIED
        for group in by_network:
            if self.add_formula(terms, group.second, False) or self.add_formula(terms, group.second, True):
                covered = True
                continue
            by_source.clear()
            for i in group.second:
                by_source[self.role(terms[i].literal)].push_back(i)
            for star in by_source:
                covered |= self.add_formula(terms, star.second, False)
        return covered

    cdef int add_formula(self, vector[Term]& terms, Ints& chosen, bint opening) except -1 nogil:
        """Cover the chosen terms by one formula, if that can be done. With `opening`, look into their guards."""
        cdef vector[PairTerm] pairs
        cdef MarkedPair formula
        cdef Source source
        cdef Ints* guards
        cdef Network* network = &self.networks[terms[chosen[0]].network]
        cdef int32_t i, guard, node
        cdef bint one_source = True
        if chosen.size() < FEWEST_TERMS or not self.can_sweep(network, 1):
            return False
        for i in chosen:
            source = self.sources[self.role(terms[i].literal)]
            pairs.resize(pairs.size() + 1)
            pairs.back().source, pairs.back().target = source.vertex, (terms[i].literal >> 1) - source.first
            one_source &= source.vertex == pairs[0].source
            guards = &pairs.back().guards
            for guard in terms[i].guards:
                node = guard >> 1
                if opening and self.lineage.is_gate(guard) and not guard & 1 and self.lineage.arity(node) <= SMALL:
                    for node in range(self.lineage.arity(guard >> 1)):
                        guards.push_back(self.lineage.inputs_of(guard >> 1)[node])
                else:
                    guards.push_back(guard)
            sort(guards.begin(), guards.end())
            guards.erase(unique(guards.begin(), guards.end()), guards.end())
        formula.apart = terms[chosen[0]].literal & 1
        self.system.charge(64 * pairs.size() + network.vertices)
        if one_source and network.treewidth <= 1:  # The atoms of a tree are as easy as they stand.
            return False
        if not mark_pairs(self.lineage, pairs, network.vertices, &formula):
            return False
        for i in chosen:
            terms[i].formula = network.formulas.size()
        network.formulas.push_back(formula)
        return True

    cdef int can_sweep(self, Network* network, int64_t more) except -1 nogil:
        """Whether the network is narrow enough, and has room for this many more formulas."""
        cdef Lists neighbours
        cdef Ints vertices
        cdef Edge edge
        cdef int32_t vertex
        if network.treewidth < 0:
            neighbours.resize(network.vertices)
            for edge in network.edges:  # They are sorted, so parallel edges are adjacent.
                if neighbours[edge.tail].empty() or neighbours[edge.tail].back() != edge.head:
                    neighbours[edge.tail].push_back(edge.head)
                    neighbours[edge.head].push_back(edge.tail)
            for vertex in range(network.vertices):
                vertices.push_back(vertex)
            network.treewidth = treewidth(self.system, neighbours)
            if network.treewidth <= WIDEST:
                order_vertices(self.system, neighbours, vertices, -1, 2 * network.treewidth + 6, network.order)
        more += network.formulas.size()
        return not network.order.empty() and (more <= 2 or more * network.edges.size() * WIDEST <= MOST_ANSWER_GATES)

    cdef int solve_placeholders(self, Bytes& needed) except -1 nogil:
        """Sweep the networks that have formulas. Their other atoms join the sweep, so as to share its gates."""
        cdef vector[Ints] atoms
        cdef MarkedPair formula
        cdef Network* network
        cdef Source source
        cdef int32_t node
        cdef size_t i, j
        atoms.resize(self.networks.size())
        for source in self.sources:
            for node in range(source.first, source.first + self.networks[source.network].vertices):
                if needed[node - self.first] and self.image(2 * node) < 0 and node != source.first + source.vertex:
                    atoms[source.network].push_back(node)
        for i in range(self.networks.size()):
            network = &self.networks[i]
            if self.solve_all_pairs(network, atoms[i]) or network.formulas.empty():
                continue
            if not self.can_sweep(network, atoms[i].size()):
                atoms[i].clear()
            for node in atoms[i]:
                source, formula.apart, formula.literal = self.sources[self.role(2 * node)], False, TRUE
                fill(formula.first, network.vertices, FALSE)
                fill(formula.second, network.vertices, FALSE)
                formula.first[source.vertex] = formula.second[node - source.first] = TRUE
                network.formulas.push_back(formula)
            self.sweep.run(network.edges, network.order, network.formulas)
            network.closings = self.sweep.closings
            for j in range(atoms[i].size()):
                node = atoms[i][j] - self.first
                self.images[node] = network.formulas[network.formulas.size() - atoms[i].size() + j].literal
        for source in self.sources:
            self.solve_source(source, needed)
        return 0

    cdef int solve_all_pairs(self, Network* network, Ints& atoms) except -1 nogil:
        """Solve the atoms and the formulas of a network together, if most pairs are needed. Return whether they are."""
        cdef Lists connected
        cdef Source source
        cdef int32_t node
        cdef size_t i
        cdef int64_t count = network.vertices
        if count > MOST_PAIRED or <int64_t>atoms.size() <= max(count, count * count // 4):
            return False
        if network.edges.size() > FEW_EDGES:
            self.can_sweep(network, 0)
            if NARROW < network.treewidth < TOO_WIDE:
                return False
        connect_all_pairs(self.system, network.edges, network.vertices, connected)
        for node in atoms:
            source = self.sources[self.role(2 * node)]
            self.images[node - self.first] = connected[source.vertex][node - source.first]
        for i in range(network.formulas.size()):
            network.formulas[i].literal = from_pairs(self.system, network.formulas[i], connected)
        return True

    cdef int solve_source(self, Source source, Bytes& needed) except -1 nogil:
        """Solve the needed placeholders that are left, as any other equations."""
        cdef Network* network = &self.networks[source.network]
        cdef int32_t base = source.first - self.first, vertex
        cdef Ints wanted, guards
        cdef Edge edge
        for vertex in range(network.vertices):
            if needed[base + vertex] and self.images[base + vertex] < 0 and vertex != source.vertex:
                wanted.push_back(vertex)
        if needed[base + source.vertex]:
            for edge in network.edges:
                if edge.tail == source.vertex or edge.head == source.vertex:
                    guards.push_back(edge.guard)
            self.images[base + source.vertex] = self.lineage.disjoin(guards.data(), guards.size())
        if wanted.empty():
            return 0
        self.system.reset(network.vertices)
        for vertex in wanted:
            self.system.wanted[vertex] = True
        for edge in network.edges:
            for _ in range(2):
                if edge.head != source.vertex:
                    vertex = TRUE if edge.tail == source.vertex else 2 * (FIRST_LEAF + edge.tail)
                    self.system.add(edge.head, vertex, edge.guard)
                edge = Edge(edge.head, edge.tail, edge.guard)
        solve_equations(self.system)
        for vertex in wanted:
            self.images[base + vertex] = self.system.values[vertex]
        return 0

    cdef int rebuild(self, int32_t gate, Ints& inputs) except -1 nogil:
        """The gate's inputs without placeholders. A formula stands in for each of the terms that it covers."""
        cdef vector[Ints] parts
        cdef Term term
        cdef int32_t j, literal
        inputs.resize(self.lineage.arity(gate))
        self.system.charge(8 * inputs.size())
        if not self.rewritten.count(gate):
            for j in range(<int32_t>inputs.size()):
                inputs[j] = self.image(self.lineage.inputs_of(gate)[j])
            return 0
        parts.resize(inputs.size())
        for term in self.rewritten[gate]:
            if term.formula == UNCOVERED:
                term.guards.push_back(self.image(term.literal))
                literal = self.lineage.conjoin(term.guards.data(), term.guards.size())
            elif term.formula == IMPLIED:
                literal = FALSE
            else:
                literal = self.networks[term.network].formulas[term.formula].literal
            parts[term.position].push_back(literal ^ 1)
        for j in range(<int32_t>inputs.size()):
            inputs[j] = self.lineage.conjoin(parts[j].data(), parts[j].size())
        return 0

    cdef int count_components(self, const int32_t[::1] roots, Ints& counted) except -1 nogil:
        """Roots that say "no earlier vertex is connected to this one" count components, and so do a sweep's closings.

        A count of the closings needs no more states than the partitions, while that of the roots needs to know the
        earliest vertex of each part.
        """
        cdef map[int32_t, vector[vector[Pair]]] apart  # By network, each root has the pairs that it keeps apart.
        cdef map[int32_t, Ints] positions
        cdef vector[Term] terms
        cdef vector[Pair] pairs
        cdef Ints passed
        cdef Source source
        cdef int32_t i, network = 0, literal
        cdef size_t j
        for i in range(roots.shape[0]):
            terms.resize(1)
            terms[0].literal = roots[i] ^ 1
            terms[0].guards.clear()
            if self.role(roots[i]) == OPEN and not roots[i] & 1:
                self.flatten(roots[i] >> 1, terms, passed)
            pairs.clear()
            for j in range(terms.size()):
                literal = terms[j].literal
                if self.role(literal) < 0 or literal & 1 or not terms[j].guards.empty():
                    break
                source = self.sources[self.role(literal)]
                if self.networks[source.network].closings.empty() or (j and source.network != network):
                    break
                network = source.network
                pairs.push_back(Pair(source.vertex, (literal >> 1) - source.first))
            else:
                apart[network].push_back(pairs)
                positions[network].push_back(i)
        for each in positions:
            if is_ranking(apart[each.first], self.networks[each.first].vertices):
                for j in range(each.second.size()):
                    counted[each.second[j]] = self.networks[each.first].closings[j]
        return 0
