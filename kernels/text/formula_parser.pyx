"""Parses formulas into expressions (see expressions.pxd), in one pass and with an explicit stack.

Operands wait on one stack. Each open parenthesis knows where its current disjunction, parity and conjunction start
there, and an operator closes those that bind more tightly. The i-th name that is met has the literal of tuple i.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcmp
from libcpp.vector cimport vector

from ..base.common cimport FALSE, FIRST_LEAF, TRUE, Bytes, Ints, Longs, to_array
from .expressions cimport ALL, FIRST_NODE, PARITY

from ..base.interrupts import allow_interrupts

cdef enum Token:
    NAME, SPACE, NOT, AND, XOR, OR, OPEN, CLOSE, COMMA, QUOTE, END

cdef enum:
    SIGNAL_MASK = (1 << 20) - 1  # Ctrl-C is looked for once in this many steps, since that takes the GIL.

cdef struct Level:
    int64_t opened_at
    int32_t threshold  # This is the k of atleast, and otherwise ALL.
    bint negated
    size_t arguments, terms, parities, factors

cdef uint8_t[256] ASCII_TOKENS
ASCII_TOKENS[c" "] = ASCII_TOKENS[c"\t"] = ASCII_TOKENS[c"\r"] = ASCII_TOKENS[c"\n"] = SPACE
ASCII_TOKENS[c"~"], ASCII_TOKENS[c"&"], ASCII_TOKENS[c"^"], ASCII_TOKENS[c"|"] = NOT, AND, XOR, OR
ASCII_TOKENS[c"("], ASCII_TOKENS[c")"], ASCII_TOKENS[c","], ASCII_TOKENS[c'"'] = OPEN, CLOSE, COMMA, QUOTE


class ParseError(ValueError):
    """Its arguments are the row, the byte within it, and the problem."""


@cython.final
cdef class Parser:
    cdef Ints kinds, operands, roots, waiting
    cdef Longs offsets, name_offsets, row_ends
    cdef Bytes names
    cdef vector[Level] levels
    cdef const uint8_t* text
    cdef int64_t at, size, width

    def __cinit__(self):
        self.offsets.push_back(0)
        self.name_offsets.push_back(0)

    def parse(self, const uint8_t[::1] letters, const int64_t[::1] offsets):
        """Parse one more formula for each text."""
        cdef Py_ssize_t row
        with nogil:
            for row in range(offsets.shape[0] - 1):
                self.at, self.size = 0, offsets[row + 1] - offsets[row]
                if not self.size:
                    self.fail("the formula is empty; write true or false for a constant")
                self.text = &letters[offsets[row]]
                self.roots.push_back(self.formula())
                self.row_ends.push_back(self.name_offsets.size() - 1)

    def expressions(self):
        """The kinds, offsets, operands and roots of all that was parsed."""
        return to_array(self.kinds), to_array(self.offsets), to_array(self.operands), to_array(self.roots)

    def mentions(self):
        """The letters and offsets of the names, which are listed each time that they were met."""
        return to_array(self.names), to_array(self.name_offsets)

    def row_of(self, int64_t mention):
        return int(to_array(self.row_ends).searchsorted(mention, "right"))

    cdef int32_t formula(self) except -1 nogil:
        cdef Token token
        self.open(ALL, False)
        while True:
            self.operand()
            token = self.peek()
            while token == CLOSE:
                if self.levels.size() == 1:
                    self.fail("this parenthesis closes nothing")
                self.close()
                self.at += 1
                token = self.peek()
            if token == END:
                break
            if token == COMMA and self.levels.back().threshold == ALL:
                self.fail("a comma belongs in atleast(k, ...); put double quotes around an id that has one")
            if token == OPEN:
                self.fail("an operator is missing; put double quotes around an id that has parentheses")
            if token not in (AND, XOR, OR, COMMA):
                self.fail("an operator (&, | or ^) is missing; put double quotes around an id that has spaces")
            self.reduce(token)
            self.at += self.width
        if self.levels.size() > 1:
            self.at = self.levels.back().opened_at
            self.fail("this parenthesis is never closed")
        self.close()
        cdef int32_t root = self.waiting.back()
        self.waiting.clear()
        return root

    cdef int operand(self) except -1 nogil:
        """Read negations and opening parentheses up to a name or constant, and push that."""
        cdef bint negated = False
        cdef int64_t start, end
        cdef Token token
        while True:
            token, start = self.peek(), self.at
            if token == NOT:
                negated = not negated
                self.at += self.width
            elif token == OPEN:
                self.open(ALL, negated)
                negated = False
                self.at += 1
            elif token == QUOTE:
                self.quoted()
                return self.push_name(negated)
            elif token == NAME:
                while self.token() == NAME:
                    self.at += 1
                end = self.at
                if self.spells(start, end, "atleast", 7) and self.peek() == OPEN:
                    self.open(0, negated)
                    self.levels.back().threshold = self.threshold()
                    negated = False
                elif self.spells(start, end, "true", 4) or self.spells(start, end, "false", 5):
                    self.waiting.push_back((TRUE if end - start == 4 else FALSE) ^ negated)
                    return 0
                else:
                    self.names.insert(self.names.end(), self.text + start, self.text + end)
                    return self.push_name(negated)
            else:
                self.fail("an id is missing")

    cdef int32_t threshold(self) except -1 nogil:
        cdef int64_t k = 0, start
        self.at += 1
        self.peek()
        start = self.at
        while self.at < self.size and c"0" <= self.text[self.at] <= c"9":
            k = min(10 * k + self.text[self.at] - 48, FIRST_NODE)
            self.at += 1
        if self.at == start or self.peek() != COMMA:
            self.fail("atleast takes a whole number and then formulas, as in atleast(2, a, b, c)")
        self.at += 1
        return k

    cdef int quoted(self) except -1 nogil:
        cdef int64_t at = self.at + 1
        cdef size_t first = self.names.size()
        while True:
            if at == self.size:
                self.fail("this quote is never closed")
            if self.text[at] == c'"':
                at += 1
                if at == self.size or self.text[at] != c'"':
                    break
            if self.names.size() > first or self.text[at] != c" ":
                self.names.push_back(self.text[at])
            at += 1
        if self.names.size() == first:
            self.fail("the id is empty")
        while self.names.back() == c" ":
            self.names.pop_back()
        self.at = at
        return 0

    cdef int push_name(self, bint negated) except -1 nogil:
        cdef size_t node = FIRST_LEAF + self.name_offsets.size() - 1
        if node + self.kinds.size() >= FIRST_NODE // 2:
            self.fail("a table of formulas holds at most 2^28 ids and operators; split it")
        if not node & SIGNAL_MASK:
            with gil:
                allow_interrupts()
        self.name_offsets.push_back(self.names.size())
        self.waiting.push_back(2 * node + negated)
        return 0

    cdef int open(self, int32_t threshold, bint negated) except -1 nogil:
        cdef Level level
        level.opened_at, level.threshold, level.negated = self.at, threshold, negated
        level.arguments = level.terms = level.parities = level.factors = self.waiting.size()
        self.levels.push_back(level)
        return 0

    cdef int close(self) except -1 nogil:
        self.reduce(COMMA)
        if self.levels.back().threshold != ALL:
            self.gather(self.levels.back().threshold, self.levels.back().arguments, False)
        self.waiting[self.waiting.size() - 1] ^= self.levels.back().negated
        self.levels.pop_back()
        return 0

    cdef int reduce(self, Token operator) except -1 nogil:
        """Finish whatever binds more tightly than the operator."""
        cdef Level* level = &self.levels.back()
        if operator == AND:
            return 0
        self.gather(ALL, level.factors, False)
        if operator != XOR:
            self.gather(PARITY, level.parities, False)
            if operator != OR:
                self.gather(ALL, level.terms, True)
                level.terms = self.waiting.size()
            level.parities = self.waiting.size()
        level.factors = self.waiting.size()
        return 0

    cdef int gather(self, int32_t kind, size_t start, bint negated) except -1 nogil:
        """Replace the operands from `start` on by one node."""
        cdef size_t i
        if kind < 0 and self.waiting.size() == start + 1:
            return 0
        for i in range(start, self.waiting.size()):
            self.operands.push_back(self.waiting[i] ^ negated)
        self.waiting.resize(start)
        self.waiting.push_back(2 * (FIRST_NODE + self.kinds.size()) + negated)
        self.kinds.push_back(kind)
        self.offsets.push_back(self.operands.size())
        return 0

    cdef inline Token peek(self) noexcept nogil:
        cdef Token token = self.token()
        while token == SPACE:
            self.at += self.width
            token = self.token()
        return token

    cdef inline Token token(self) noexcept nogil:
        """The kind of token that starts here. `width` is set to its number of bytes."""
        cdef const uint8_t* here = self.text + self.at
        self.width = 1
        if self.at == self.size:
            return END
        if here[0] == 0xC2 and self.at + 2 <= self.size:
            self.width = 2
            return NOT if here[1] == 0xAC else SPACE if here[1] == 0xA0 else NAME  # ¬ and the no-break space
        if here[0] == 0xE2 and self.at + 3 <= self.size:
            self.width = 3
            if not memcmp(here, b"\xe2\x88\xa7", 3) or not memcmp(here, b"\xe2\x8a\x97", 3):  # ∧ ⊗
                return AND
            if not memcmp(here, b"\xe2\x88\xa8", 3) or not memcmp(here, b"\xe2\x8a\x95", 3):  # ∨ ⊕
                return OR
        return <Token>ASCII_TOKENS[here[0]]

    cdef inline bint spells(self, int64_t start, int64_t end, const char* word, int64_t size) noexcept nogil:
        """Compare in any letter case, since a spreadsheet saves `true` as TRUE."""
        cdef int64_t i
        if end - start != size:
            return False
        for i in range(size):
            if self.text[start + i] | 32 != word[i]:
                return False
        return True

    cdef int fail(self, const char* problem) except -1 nogil:
        with gil:
            raise ParseError(self.roots.size(), self.at, problem.decode())
