"""Reads a lineage as the conditional tables of a Bayesian network, which is how annotated disjunctions are grounded.

A gate is read as a conjunction, or as a disjunction if it negates all its inputs. A *head* is a tuple, or a gate that
is a disjunction of *terms*. A term is a conjunction of other heads and at most one *parameter*: a tuple that occurs
nowhere else, from a *source* (a group, or an independent tuple) whose other tuples are parameters too. Heads that
share a source form a *family*. A family is a guess at one variable, which `variables` checks.
"""

cimport cython
from libcpp.algorithm cimport sort

from ..base.common cimport FIRST_LEAF, TRUE, fill, find_root, make_room, unite
from ..base.graph cimport group_by_key

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    # A conjunction with more literals than this is a head, so that nested conjunctions are not copied into each other
    # without end. No table has as many parents.
    WIDEST_BODY = 24
    # An answer that is weighed as conditions costs a plan of its own, and otherwise a joint table over its inputs. So
    # the first way serves every conjunction of three heads if there are only few, and else only the wide ones.
    FEW_ANSWERS = 32
    WIDE_ANSWER = 6
    USES_IN_A_TABLE = 16  # The tuples of a join occur a few times each, so this spares most joins any further look.

cdef enum:  # the signs among a gate's inputs
    PLAIN = 1
    NEGATED = 2


cdef inline int32_t join(int32_t* sets, int32_t root, int32_t member) noexcept nogil:
    """Like `unite`, and quick where the member hangs under that root already, as most do."""
    return root if sets[member] == root else unite(sets, root, member)


cdef inline bint is_live_conjunction(Families self, int32_t gate) noexcept nogil:
    """Whether it is in use, and read as a conjunction."""
    return self.uses[gate] and not self.flipped[gate]


cdef inline bint is_conjunction(Families self, int32_t literal) noexcept nogil:
    return not literal & 1 and self.graph.is_gate(literal) and not self.flipped[literal >> 1]


cdef inline bint is_body(Families self, int32_t literal) noexcept nogil:
    """Whether its inputs take its place wherever it is used."""
    if not is_conjunction(self, literal):
        return False
    return self.parameter[literal >> 1] == TRUE and self.widths[literal >> 1] <= WIDEST_BODY


cdef inline bint is_parameter(Families self, int32_t literal) noexcept nogil:
    return not self.graph.is_gate(literal) and self.private[self.source(literal)]


cdef inline bint is_term(Families self, int32_t literal) noexcept nogil:
    """Whether it belongs to the disjunction that uses it."""
    return is_conjunction(self, literal) and (self.uses[literal >> 1] == 1 or is_body(self, literal))


@cython.final
cdef class Families:
    def __init__(self, Graph graph, CircuitWriter writer):
        self.graph, self.writer = graph, writer

    cdef int classify(self, const int32_t[::1] roots, const int32_t[::1] conditions) except -1 nogil:
        """Count uses up to 3, with 2 for being an answer. Tell the disjunctions, and whether there may be tables."""
        cdef int32_t first = self.graph.first_gate, end = self.graph.end(), node, j, literal = 0, signs, leaves = 0
        cdef const int32_t* offsets = self.graph.offsets.data()
        cdef const int32_t* inputs = self.graph.inputs.data()
        cdef bint exclusive = False, nested = conditions.shape[0] > 0
        fill(self.uses, end, 0)
        fill(self.flipped, end, False)
        cdef uint8_t* uses = self.uses.data()
        cdef uint8_t* flipped = self.flipped.data()
        for j in range(roots.shape[0]):
            uses[roots[j] >> 1] = 2
        for j in range(conditions.shape[0]):
            uses[conditions[j] >> 1] += uses[conditions[j] >> 1] < 3
        for node in range(end - 1, first - 1, -1):
            for j in range(offsets[node - first], offsets[node - first + 1] if uses[node] else 0):
                literal = inputs[j]
                uses[literal >> 1] += uses[literal >> 1] < 3
        for node in range(first, end):
            signs = 0
            for j in range(offsets[node - first], offsets[node - first + 1] if uses[node] else 0):
                literal = inputs[j]
                signs |= 1 << ((literal ^ flipped[literal >> 1]) & 1)
            flipped[node] = not signs & PLAIN
            exclusive |= signs == PLAIN | NEGATED
            nested |= not flipped[node] and literal >> 1 >= first  # Inputs are sorted, so a gate would be the last.
        self.exclusive, self.nested = exclusive, nested
        self.count_sources()
        for node in range(FIRST_LEAF, first):
            leaves += uses[node] > 0
        self.dense = self.graph.inputs.size() > USES_IN_A_TABLE * <size_t>leaves
        return self.writer.budget.poll()

    cdef int count_sources(self) except -1 nogil:
        cdef int32_t first = self.graph.first_gate, node, group, count, i
        fill(self.sources, first, 0)
        fill(self.used, first, 0)
        for node in range(FIRST_LEAF, first):
            self.sources[node], self.used[node] = node, self.uses[node] > 0
        for group in range(self.writer.member_offsets.shape[0] - 1):
            count, node = 0, self.writer.members[self.writer.member_offsets[group]] >> 1
            for i in range(self.writer.member_offsets[group], self.writer.member_offsets[group + 1]):
                if self.writer.members[i] >> 1 < first:
                    self.sources[self.writer.members[i] >> 1] = node
                    count += self.used[self.writer.members[i] >> 1]
            self.used[node], self.largest_group = count, max(self.largest_group, count)
        return 0

    cdef int choose_parameters(self) except -1 nogil:
        """Of two candidates in one term, the one whose source occurs more often is taken for a parent."""
        cdef int32_t first = self.graph.first_gate, end = self.graph.end(), node, j, literal, source, best
        cdef const int32_t* offsets = self.graph.offsets.data()
        cdef const int32_t* inputs = self.graph.inputs.data()
        cdef const uint8_t* uses = self.uses.data()
        cdef Ints counts, contested  # by source, its candidates; and pairs of a conjunction and a further candidate
        cdef size_t i
        fill(counts, first, 0)
        fill(self.private, first, False)
        fill(self.outcomes, first, 0)
        fill(self.parameter, end, TRUE)
        fill(self.users, end, 0)
        cdef int32_t* parameter = self.parameter.data()
        for node in range(first, end):
            for j in range(offsets[node - first], offsets[node - first + is_live_conjunction(self, node)]):
                literal = inputs[j]
                if uses[literal >> 1] != 1:
                    continue
                if literal >> 1 >= first:
                    self.users[literal >> 1] = node if is_conjunction(self, literal) else 0
                elif not literal & 1 or self.writer.group_of(literal) < 0:
                    counts[self.source(literal)] += 1
                    if parameter[node] == TRUE:
                        parameter[node] = literal
                    else:
                        contested.push_back(node)
                        contested.push_back(literal)
        for node in range(FIRST_LEAF, first):
            self.outcomes[self.sources[node]] += self.possible[2 * node] + self.possible[2 * node + 1]
            self.private[node] = counts[node] == self.used[node]
        for j in range(self.writer.member_offsets.shape[0] - 1):
            self.outcomes[self.writer.members[self.writer.member_offsets[j]] >> 1] += self.possible[2 * (first + j)]
        for i in range(0, contested.size(), 2):
            node, literal = contested[i], contested[i + 1]
            source, best = self.source(literal), self.source(parameter[node])
            if not self.private[source]:
                continue
            if self.private[best] and self.used[best] < self.used[source]:
                self.private[source] = False
            else:
                self.private[best], parameter[node] = False, literal
        for node in range(first, end):
            if not self.private[self.source(parameter[node])]:
                parameter[node] = TRUE
        return self.writer.budget.poll()

    cdef int lift_parameters(self) except -1 nogil:
        """Read (parameter & a) & b as one term, where all tuples of the source are nested alike. Then set `widths`."""
        cdef int32_t first = self.graph.first_gate, end = self.graph.end(), node, j, literal, outer, width, _
        cdef const int32_t* users = self.users.data()
        cdef Ints counts, nested, claimed
        fill(self.widths, end, 1)
        for node in range(first, end):
            if users[node] and self.parameter[node] != TRUE:
                nested.push_back(node)
        fill(counts, 0 if nested.empty() else first, 0)
        for _ in range(WIDEST_BODY // 2):
            claimed.clear()
            for node in nested:
                if users[node] and self.parameter[users[node]] == TRUE:
                    self.parameter[users[node]] = self.parameter[node]
                    counts[self.source(self.parameter[node])] += 1
                    claimed.push_back(node)
            nested.clear()
            for node in claimed:
                outer, j = users[node], self.source(self.parameter[node])
                if counts[j] == self.used[j]:
                    self.widths[node] = 0  # It is a body now, however wide it is.
                    nested.push_back(outer)
                self.parameter[node if counts[j] == self.used[j] else outer] = TRUE
            for node in claimed:
                counts[self.source(max(self.parameter[node], self.parameter[users[node]]))] = 0
        for node in range(first, end):
            if is_live_conjunction(self, node) and self.widths[node] and self.parameter[node] == TRUE:
                width = 0
                for j in range(self.graph.arity(node)):
                    literal = self.graph.inputs_of(node)[j]
                    width += self.widths[literal >> 1] if is_body(self, literal) else 1
                self.widths[node] = min(width, WIDEST_BODY + 1)
        return self.writer.budget.poll()

    cdef int split_conditions(self, const int32_t[::1] conditions) except -1 nogil:
        """Replace a condition that only conjoins others by those."""
        cdef Ints stack
        cdef int32_t i
        for i in range(conditions.shape[0]):
            stack.push_back(conditions[i])
        return self.split(stack, self.conditions)

    cdef int split_answers(self, const int32_t[::1] roots) except -1 nogil:
        """An answer that conjoins many heads is weighed as more conditions, which cut the network into pieces."""
        cdef Ints stack
        cdef Bytes occurrences
        cdef int32_t i, node, wide = 0
        fill(occurrences, self.graph.end(), 0)
        for i in range(roots.shape[0]):
            occurrences[roots[i] >> 1] += occurrences[roots[i] >> 1] < 2
            wide += is_conjunction(self, roots[i]) and self.graph.arity(roots[i] >> 1) > 2
        cdef int32_t least = 3 if wide <= FEW_ANSWERS else WIDE_ANSWER
        self.conjunct_offsets.assign(1, 0)
        for i in range(roots.shape[0]):
            node = roots[i] >> 1
            if is_conjunction(self, roots[i]) and self.graph.arity(node) >= least and self.parameter[node] == TRUE:
                if self.uses[node] == 2 and occurrences[node] == 1:
                    self.uses[node] = 1
                    stack.push_back(roots[i])
                    self.split(stack, self.conjuncts)
            self.conjunct_offsets.push_back(self.conjuncts.size())
        return 0

    cdef int split(self, Ints& stack, Ints& conjuncts) except -1 nogil:
        cdef int32_t literal, node
        while not stack.empty():
            literal = stack.back()
            node = literal >> 1
            stack.pop_back()
            if self.graph.is_gate(literal) and not literal & 1 and self.uses[node] == 1 == self.parameter[node]:
                self.uses[node] = 0
                stack.insert(stack.end(), self.graph.inputs_of(node), self.graph.inputs_of(node + 1))
            else:
                conjuncts.push_back(self.natural(literal))
        return 0

    cdef int find_heads(self, const int32_t[::1] roots) except -1 nogil:
        """Flag the heads, and number their families in the order of their first nodes."""
        cdef int32_t first = self.graph.first_gate, end = self.graph.end(), node, j, literal, root, count
        cdef const int32_t* inputs
        cdef Ints sets, numbers
        fill(self.is_head, end, False)
        fill(sets, end, 0)
        for node in range(end):
            sets[node] = node
        for j in range(roots.shape[0]):
            self.is_head[roots[j] >> 1] |= not self.is_split(j)
        for literal in self.conjuncts:
            self.is_head[literal >> 1] = True
        for literal in self.conditions:
            self.is_head[literal >> 1] = True
        for node in range(first, end):
            inputs, count = self.graph.inputs_of(node), self.graph.arity(node) if self.uses[node] else 0
            if not self.flipped[node]:
                for j in range(count):
                    if not (self.is_head[inputs[j] >> 1] or is_parameter(self, inputs[j]) or is_body(self, inputs[j])):
                        self.is_head[inputs[j] >> 1] = True
                continue
            root = node
            for j in range(count):
                literal = inputs[j] ^ 1
                if not is_term(self, literal):
                    self.is_head[literal >> 1] = True
                elif self.parameter[literal >> 1] != TRUE:
                    root = join(sets.data(), root, self.source(self.parameter[literal >> 1]))
        count = 0
        for node in range(FIRST_LEAF, end):
            if self.is_head[node] and (node < first or self.parameter[node] != TRUE):
                unite(sets.data(), node, self.source(2 * node if node < first else self.parameter[node]))
        fill(numbers, end, -1)
        fill(self.family, end, -1)
        for node in range(end):
            if self.is_head[node]:
                j = find_root(sets.data(), node)
                if numbers[j] < 0:
                    numbers[j], count = count, count + 1
                self.family[node] = numbers[j]
        self.term_offsets.assign(count + 1, 0)
        return self.writer.budget.poll()

    cdef int find_components(self) except -1 nogil:
        """Terms that cannot hold connect their heads too, as the other methods would have to compile them."""
        cdef int32_t first = self.graph.first_gate, end = self.graph.end(), node, j, root
        cdef const int32_t* inputs
        cdef Ints sets, numbers
        fill(sets, end, 0)
        for node in range(first):
            sets[node] = self.source(2 * node)
        for node in range(first, end):
            inputs, root = self.graph.inputs_of(node), node
            if self.uses[node] and self.graph.arity(node):
                root = find_root(sets.data(), inputs[0] >> 1)
                for j in range(1, self.graph.arity(node)):
                    root = join(sets.data(), root, inputs[j] >> 1)
            sets[node] = root
        for node in range(<int32_t>self.conjunct_offsets.size() - 1):
            for j in range(self.conjunct_offsets[node] + 1, self.conjunct_offsets[node + 1]):
                unite(sets.data(), self.conjuncts[j - 1] >> 1, self.conjuncts[j] >> 1)
        fill(numbers, end, -1)
        self.component.resize(self.term_offsets.size() - 1)
        for node in range(end):
            if self.is_head[node]:
                root = find_root(sets.data(), node)
                if numbers[root] < 0:
                    numbers[root] = self.cyclic.size()
                    self.cyclic.push_back(False)
                self.component[self.family[node]] = numbers[root]
        return 0

    cdef int list_terms(self) except -1 nogil:
        """By family, and then by head. A term whose parameter cannot hold is left out."""
        cdef int32_t count = self.term_offsets.size() - 1, node, family, i, j
        cdef Ints heads, keys, offsets, grouped
        for node in range(FIRST_LEAF, self.graph.end()):
            if self.is_head[node]:
                heads.push_back(node)
                keys.push_back(self.family[node])
        offsets.assign(count + 2, 0)
        grouped.resize(heads.size())
        group_by_key(keys.data(), heads.data(), heads.size(), count, offsets.data(), grouped.data())
        make_room(self.literals, self.graph.inputs.size())
        self.terms.reserve(self.graph.kinds.size() + heads.size())
        for family in range(count):
            for i in range(offsets[family], offsets[family + 1]):
                node = grouped[i]
                if node < self.graph.first_gate:
                    if self.possible[2 * node]:
                        self.terms.push_back(Term(node, 2 * node, self.literals.size(), self.literals.size()))
                elif not self.flipped[node]:
                    self.add_term(node, 2 * node, True)
                else:
                    for j in range(self.graph.arity(node)):
                        self.add_term(node, self.graph.inputs_of(node)[j] ^ 1, False)
            self.term_offsets[family + 1] = self.terms.size()
        return self.writer.budget.poll()

    cdef int add_term(self, int32_t head, int32_t literal, bint opened) except -1 nogil:
        cdef int32_t start = self.literals.size(), parameter = TRUE
        if opened or is_term(self, literal):
            parameter = self.parameter[literal >> 1]
            if not self.possible[parameter]:
                return 0
            self.add_literals(literal >> 1)
        else:
            self.literals.push_back(self.natural(literal))
        self.terms.push_back(Term(head, parameter, start, self.literals.size()))
        return 0

    cdef int add_literals(self, int32_t gate) except -1 nogil:
        """The recursion is as shallow as a body is narrow."""
        cdef int32_t j, literal
        for j in range(self.graph.arity(gate)):
            literal = self.graph.inputs_of(gate)[j]
            if is_body(self, literal):
                self.add_literals(literal >> 1)
            elif not is_parameter(self, literal):
                self.literals.push_back(self.natural(literal))
        return 0

    cdef int sort_families(self) except -1 nogil:
        """By component and then by depth, so that the families of one variable come before any of its children."""
        cdef int32_t count = self.term_offsets.size() - 1, family, parent, i, j, stop, done = 0
        cdef int32_t components = self.cyclic.size()
        cdef Ints parents, children, offsets, grouped, waiting, latest, first_seen, queue, keys
        waiting.assign(count, 0)
        latest.assign(count, -1)
        first_seen.resize(count)
        self.branches.assign(count, False)
        for family in range(count):
            for i in range(self.term_offsets[family], self.term_offsets[family + 1]):
                for j in range(self.terms[i].start, self.terms[i].stop):
                    parent = self.family[self.literals[j] >> 1]
                    if latest[parent] == family:
                        self.branches[family] |= first_seen[parent] != self.literals[j]
                    else:
                        latest[parent], first_seen[parent] = family, self.literals[j]
                        waiting[family] += 1
                        parents.push_back(parent)
                        children.push_back(family)
            if not waiting[family]:
                queue.push_back(family)
        offsets.assign(count + 2, 0)
        grouped.resize(parents.size())
        group_by_key(parents.data(), children.data(), parents.size(), count, offsets.data(), grouped.data())
        while done < <int32_t>queue.size():
            stop = queue.size()
            sort(queue.begin() + done, queue.end())
            for i in range(done, stop):
                keys.push_back(self.component[queue[i]])
                for j in range(offsets[queue[i]], offsets[queue[i] + 1]):
                    waiting[grouped[j]] -= 1
                    if not waiting[grouped[j]]:
                        queue.push_back(grouped[j])
            done = stop
        for family in range(count):
            self.cyclic[self.component[family]] |= waiting[family] > 0
        self.order_offsets.assign(components + 2, 0)
        self.order.resize(done)
        group_by_key(keys.data(), queue.data(), done, components, self.order_offsets.data(), self.order.data())
        return self.writer.budget.poll()
