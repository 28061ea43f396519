"""Turns families into variables with many values, each with a table over its parents.

The heads of a family exclude each other if no row, which is a state for each parent, is claimed by two sources. As the
parents' states exclude each other already, this holds by induction along the rules, and over time. Families with the
same parents join one variable if they claim different rows. A family that fails the test is taken apart into a
variable for each source and a chain of two-input gates for each head, which is always right.
"""

cimport cython
from libcpp.algorithm cimport sort

from ..base.budget cimport spend
from ..base.common cimport AND, FIRST_LEAF, TRUE, Longs

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    # A table may have this many rows for each literal that defines it, and a few more. Losing a many-valued variable
    # costs an exponent, so families with parameters get far more room than plain gates, which a chain serves well.
    ROWS_OF_A_TABLE = 256
    ROWS_OF_A_GATE = 16
    SPARE_LITERALS = 16
    # More would cost time and find little, as the families of one variable are nearly always adjacent.
    RIVALS_TRIED = 4
    FEW_STATES = 8  # A variable with no more states than this is cheap to repeat, or to take as it is.
    MOST_ROWS = 1 << 28  # A table of so many rows is refused, which keeps its positions within 31 bits.


@cython.final
cdef class Variables:
    def __init__(self, Families families):
        self.families, self.scopes = families, Graph(0)
        self.meanings.assign(families.graph.end(), Meaning(0, 0, 0))

    cdef int find(self, int32_t component, int64_t term_count, int64_t limit) except -1 nogil:
        """Make the component's variables. Return False if that takes more work than the limit."""
        cdef int32_t i, start, count
        self.work, self.term_count, self.limit, self.has_functions = 0, term_count, limit, False
        self.scopes.clear(0)
        self.latest.clear()
        self.states.clear()
        self.variables.clear()
        self.variables.resize(1)
        self.variables[0].size, self.variables[0].closed = 1, True
        for i in range(self.families.order_offsets[component], self.families.order_offsets[component + 1]):
            start = self.families.term_offsets[self.families.order[i]]
            count = self.families.term_offsets[self.families.order[i] + 1] - start
            if count > 1:
                self.recognise_states(&self.families.terms[start], count)
            if count and not self.tabulate(&self.families.terms[start], count):
                if not (self.proceed(0) and self.take_apart(&self.families.terms[start], count)):
                    return False
        return self.proceed(0)

    cdef int proceed(self, int64_t work) except -1 nogil:
        self.work += work
        spend(self.families.writer.budget, &self.since_poll, work // 4)
        return self.work <= self.limit

    cdef int tabulate(self, const Term* terms, int32_t count) except -1 nogil:
        """Give the heads of these terms their meanings, unless the table is too large or has a contested row."""
        cdef int32_t rows = self.find_scope(terms, count), heads = 0, i, row, owner, literal, index = 0
        cdef bint certain = True
        cdef Entry entry
        if not rows or not self.proceed(rows // 8):
            return False
        for i in range(count):
            certain &= terms[i].parameter == TRUE or self.families.outcomes[
                self.families.source(terms[i].parameter)
            ] == 1
        # Heads that only name states of one parent need no variable, unless they sum up many states in few.
        cdef bint aliases = certain and self.scope.size() < 2 and (count == 1 or rows <= FEW_STATES)
        self.owners.assign(rows, 0)
        self.entries.clear()
        for i in range(count):
            heads += not i or terms[i].head != terms[i - 1].head
            literal, owner = terms[i].parameter, self.families.source(terms[i].parameter)
            if literal == TRUE or self.families.outcomes[owner] == 1:
                literal, owner = TRUE, -heads
            if not self.list_rows(terms[i]):
                return False
            for row in self.rows:
                if self.owners[row] and self.owners[row] != owner and not aliases:
                    return False
                if owner > 0 or self.owners[row] != owner:
                    self.entries.push_back(Entry(row, heads - 1, literal))
                self.owners[row] = owner
        index = (0 if self.scope.empty() else self.scope[0]) if aliases else self.variable_for_entries(rows)
        cdef RandomVariable* variable = &self.variables[index]
        cdef size_t next_entry = 0
        heads = 0
        for i in range(count):
            if i and terms[i].head == terms[i - 1].head:
                continue
            row = self.states.size()
            while next_entry < self.entries.size() and self.entries[next_entry].state == heads:
                entry = self.entries[next_entry]
                next_entry += 1
                if aliases:
                    self.states.push_back(entry.row)
                else:
                    variable.entries.push_back(Entry(entry.row, variable.size, entry.literal))
                    variable.owners[entry.row] = self.owners[entry.row]
            if not aliases:
                self.states.push_back(variable.size)
                variable.size += 1
            self.meanings[terms[i].head] = Meaning(index, row, self.states.size())
            heads += 1
        if not (aliases or self.scope.empty()) and count > 1 and (heads > 1 or not certain or variable.size > 2):
            variable.terms += count
        self.has_functions |= certain and not aliases and (variable.size > 1 or self.scope.size() == 1)
        return True

    cdef int recognise_states(self, Term* terms, int32_t count) except -1 nogil:
        """A state with just one row, like the least sum of two digits, looks like a mere body. Name it in the terms."""
        cdef int32_t parent, i
        if self.has_functions:
            self.find_scope(terms, count)
            for parent in self.scope:
                if not self.variables[parent].sole_states.empty() and self.proceed(count):
                    for i in range(count):
                        self.recognise_state(terms + i, parent)
        return 0

    cdef int recognise_state(self, Term* term, int32_t index) except -1 nogil:
        """If the term names a row of the variable that has a state to itself, put that state in the row's place."""
        cdef int32_t* literals = self.families.literals.data()
        cdef int32_t row = 0, stop = term.stop, parent, j
        cdef Meaning meaning
        for parent in self.variables[index].parents:
            for j in range(term.start, stop):
                meaning = self.meanings[literals[j] >> 1]
                if meaning.variable == parent and not literals[j] & 1 and meaning.stop == meaning.start + 1:
                    row, stop = row * self.variables[parent].size + self.states[meaning.start], stop - 1
                    literals[j], literals[stop] = literals[stop], literals[j]
                    break
            else:
                return 0
        if self.variables[index].sole_states[row] >= 0:
            literals[stop], term.stop = 2 * self.new_head(), stop + 1
            self.states.push_back(self.variables[index].sole_states[row])
            self.meanings[literals[stop] >> 1] = Meaning(index, self.states.size() - 1, self.states.size())
        return 0

    cdef int32_t find_scope(self, const Term* terms, int32_t count) except -1 nogil:
        """Fill `scope` and `strides`, and return the number of rows, or 0 if they are too many."""
        cdef int32_t i, j, parent, shortest = MOST_ROWS
        cdef double rows = 1, literals = SPARE_LITERALS
        cdef bint plain = terms[0].head == terms[count - 1].head
        self.scope.clear()
        self.strides.resize(self.variables.size())
        for i in range(count):
            plain &= terms[i].parameter == TRUE
            shortest = min(shortest, terms[i].stop - terms[i].start)
            literals += 1 + terms[i].stop - terms[i].start
            for j in range(terms[i].start, terms[i].stop):
                parent = self.meanings[self.families.literals[j] >> 1].variable
                if parent and self.strides[parent] >= 0:
                    self.strides[parent] = -1
                    self.scope.push_back(parent)
        sort(self.scope.begin(), self.scope.end())
        for i in range(<int32_t>self.scope.size() - 1, -1, -1):
            parent = self.scope[i]
            self.close(parent)
            self.strides[parent] = <int32_t>rows
            rows = min(rows * self.variables[parent].size, <double>MOST_ROWS)
        if shortest >= <int32_t>self.scope.size() and rows <= self.term_count:
            return <int32_t>rows  # Its terms are whole rows, and other families may fill the rest of the table.
        if self.scope.size() > 2 and rows > literals * (ROWS_OF_A_GATE if plain else ROWS_OF_A_TABLE):
            return 0
        return 0 if rows == MOST_ROWS else <int32_t>rows

    cdef int list_rows(self, Term term) except -1 nogil:
        """Fill `rows` with those in which the term's literals hold. Return whether work is left."""
        cdef const int32_t* literals = self.families.literals.data()
        cdef int32_t row = 0, parent, state, size, j, k
        cdef bint single = True, named
        cdef Meaning meaning
        self.rows.clear()
        for j in range(term.start, term.stop):  # The usual term names one state of each parent, or of most.
            meaning = self.meanings[literals[j] >> 1]
            single = single and not literals[j] & 1 and meaning.stop == meaning.start + 1 and meaning.variable
            if not single:
                break
            row += self.states[meaning.start] * self.strides[meaning.variable]
            for k in range(term.start, j):
                single &= self.meanings[literals[k] >> 1].variable != meaning.variable
        self.rows.push_back(row if single else 0)
        if single and term.stop - term.start == <int32_t>self.scope.size():
            return True
        for k in range(0 if single else -1, <int32_t>self.scope.size()):
            parent, named = 0 if k < 0 else self.scope[k], False
            for j in range(term.start, term.stop if single else 0):
                named |= self.meanings[literals[j] >> 1].variable == parent
            if named:
                continue
            size = self.variables[parent].size
            self.allowed.assign(size, True)
            for j in range(term.start, term.stop):
                if self.meanings[literals[j] >> 1].variable == parent:
                    self.mark_states(literals[j])
                    for state in range(size):
                        self.allowed[state] &= self.mask[state]
            row = self.rows.size()
            for state in range(size):
                for j in range(row if self.allowed[state] else 0):
                    self.rows.push_back(self.rows[j] + state * self.strides[parent])
            self.rows.erase(self.rows.begin(), self.rows.begin() + row)
            if not self.proceed(size + self.rows.size() + term.stop - term.start):
                return False
        return True

    cdef int mark_states(self, int32_t literal) except -1 nogil:
        """Fill `mask` with whether the literal holds in each state of its variable."""
        cdef Meaning meaning = self.meanings[literal >> 1]
        cdef int32_t i
        self.mask.assign(self.variables[meaning.variable].size, literal & 1)
        for i in range(meaning.start, meaning.stop):
            self.mask[self.states[i]] = not literal & 1
        self.work += self.mask.size() // 8
        return 0

    cdef int32_t variable_for_entries(self, int32_t rows) except -1 nogil:
        """A variable with the parents in `scope` that has the rows of `entries` free, or else a new one."""
        cdef int32_t key = self.scopes.intern(AND, self.scope.data(), self.scope.size()) >> 1, index, parent, _
        cdef bint free
        cdef Entry entry
        self.latest.resize(self.scopes.end())
        index = self.latest[key]
        for _ in range(<int>RIVALS_TRIED):
            free = not self.variables[index].closed
            for entry in self.entries:
                free = free and not self.variables[index].owners[entry.row]
                if not free:
                    break
            if free:
                return index
            index = self.variables[index].rival
        index = self.variables.size()
        self.variables.resize(index + 1)
        self.variables[index].parents, self.variables[index].rival = self.scope, self.latest[key]
        self.variables[index].owners.assign(rows, 0)
        self.latest[key] = index
        for parent in self.scope:
            self.variables[parent].has_children = True
        self.work += rows
        return index

    cdef int close(self, int32_t index) except -1 nogil:
        """Add a state for the worlds in which no head holds, if there are any."""
        cdef RandomVariable* variable = &self.variables[index]
        if variable.closed:
            return 0
        self.find_sole_states(index)
        cdef int32_t rows = variable.owners.size(), row, owner, literal
        cdef size_t i, before = variable.entries.size()
        cdef Ints taken, chosen
        cdef Longs partial  # a row above a tuple that it uses
        cdef Entry entry
        taken.assign(rows, 0)
        for entry in variable.entries:
            taken[entry.row] += 1
        for entry in variable.entries:
            owner = variable.owners[entry.row]
            if owner >= FIRST_LEAF and taken[entry.row] < self.families.outcomes[owner]:
                partial.push_back(<int64_t>entry.row << 32 | entry.literal)
        for row in range(rows):
            if not variable.owners[row]:
                variable.entries.push_back(Entry(row, variable.size, TRUE))
        sort(partial.begin(), partial.end())
        for i in range(partial.size()):
            row, literal = partial[i] >> 32, <int32_t>partial[i]
            chosen.push_back(literal)
            if i + 1 == partial.size() or partial[i + 1] >> 32 != row:
                if self.families.writer.group_of(literal) < 0:
                    literal ^= 1
                else:
                    literal = self.families.writer.rest(chosen.data(), chosen.size())
                variable.entries.push_back(Entry(row, variable.size, literal))
                chosen.clear()
        variable.size += variable.entries.size() > before
        variable.closed = True
        self.proceed(rows + 8 * partial.size())
        return 0

    cdef int find_sole_states(self, int32_t index) except -1 nogil:
        """For a function of its parents. If it leaves only a few rows free, each of them becomes a state first."""
        cdef RandomVariable* variable = &self.variables[index]
        cdef int32_t rows = variable.owners.size(), row
        cdef Ints counts
        cdef Entry entry
        if variable.parents.empty() or (variable.size < 2 and variable.parents.size() > 1):
            return 0
        for entry in variable.entries:
            if entry.literal != TRUE:
                return 0
        if rows - <int32_t>variable.entries.size() <= variable.size + FEW_STATES * (variable.parents.size() == 1):
            for row in range(rows):
                if not variable.owners[row]:
                    variable.entries.push_back(Entry(row, variable.size, TRUE))
                    variable.owners[row], variable.size = -1, variable.size + 1
        counts.assign(variable.size, 0)
        variable.sole_states.assign(rows, -1)
        for entry in variable.entries:
            counts[entry.state] += 1
        for entry in variable.entries:
            if counts[entry.state] == 1:
                variable.sole_states[entry.row] = entry.state
        return 0

    cdef int take_apart(self, const Term* terms, int32_t count) except -1 nogil:
        """Give the heads their meanings through smaller variables. Return False if a source has too many parents."""
        cdef Longs by_source, parts  # a source above a term; and a head above a literal that implies it
        cdef vector[Term] alternatives
        cdef Ints literals
        cdef int32_t i, j, head, own = 0
        cdef Term term
        for i in range(count):
            by_source.push_back(<int64_t>self.families.source(terms[i].parameter) << 32 | i)
        sort(by_source.begin(), by_source.end())
        for i in range(count):
            term = terms[<int32_t>by_source[i]]
            if term.parameter == TRUE:
                literals.assign(&self.families.literals[term.start], &self.families.literals[term.stop - 1] + 1)
                parts.push_back(<int64_t>term.head << 32 | self.chain(literals, False, self.new_head()))
                continue
            if alternatives.empty() or term.head != terms[<int32_t>by_source[i - 1]].head:
                own = self.new_head()
                parts.push_back(<int64_t>term.head << 32 | 2 * own)
            alternatives.push_back(Term(own, term.parameter, term.start, term.stop))
            if i + 1 < count and by_source[i + 1] >> 32 == by_source[i] >> 32:
                continue
            if not self.tabulate(alternatives.data(), alternatives.size()):
                for j in range(<int32_t>alternatives.size()):
                    term = alternatives[j]
                    literals.assign(&self.families.literals[term.start], &self.families.literals[term.stop - 1] + 1)
                    head = self.chain(literals, False, self.new_head())
                    alternatives[j].start = self.families.literals.size()
                    alternatives[j].stop = alternatives[j].start + 1
                    self.families.literals.push_back(head)
                if not self.tabulate(alternatives.data(), alternatives.size()):
                    return False
            alternatives.clear()
        sort(parts.begin(), parts.end())
        literals.clear()
        for i in range(<int32_t>parts.size()):
            literals.push_back(<int32_t>parts[i])
            if i + 1 == <int32_t>parts.size() or parts[i + 1] >> 32 != parts[i] >> 32:
                self.chain(literals, True, parts[i] >> 32)
                literals.clear()
        return self.proceed(0)

    cdef int32_t chain(self, Ints& literals, bint disjoin, int32_t head) except -1 nogil:
        """Make the head the conjunction or disjunction of the literals, a variable at a time. Return its literal."""
        cdef Longs by_variable
        cdef vector[Term] terms
        cdef Ints* pool = &self.families.literals
        cdef int32_t literal, start = pool.size(), link, j
        cdef size_t i
        for literal in literals:
            by_variable.push_back(<int64_t>self.meanings[literal >> 1].variable << 32 | literal)
        sort(by_variable.begin(), by_variable.end())
        for i in range(by_variable.size()):
            pool.push_back(<int32_t>by_variable[i])
            if i + 1 < by_variable.size() and by_variable[i + 1] >> 32 == by_variable[i] >> 32:
                continue
            link = head if i + 1 == by_variable.size() else self.new_head()
            terms.clear()
            if disjoin:
                for j in range(start, <int32_t>pool.size()):
                    terms.push_back(Term(link, TRUE, j, j + 1))
            else:
                terms.push_back(Term(link, TRUE, start, pool.size()))
            if not self.tabulate(terms.data(), terms.size()):
                self.work = self.limit + 1
                break
            start = pool.size()
            pool.push_back(2 * link)
        return 2 * head

    cdef int32_t new_head(self) except -1 nogil:
        self.meanings.push_back(Meaning(0, 0, 0))
        return self.meanings.size() - 1
