"""Spells gates as the formulas that formula_parser.pyx reads. Negations are pushed down to the names."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdio cimport snprintf
from libcpp.string cimport string

from ..base.common cimport FIRST_LEAF, TRUE, Bytes, Ints, fill
from ..base.graph cimport Graph

from ..base.interrupts import allow_interrupts

cdef enum:
    SIGNAL_MASK = (1 << 16) - 1  # Ctrl-C is looked for once in this many steps, since that takes the GIL.


@cython.final
cdef class Speller:
    """Tuple i is spelled letters[offsets[i]:offsets[i + 1]]."""

    cdef Graph graph
    cdef const uint8_t[::1] letters
    cdef const int64_t[::1] offsets
    cdef Bytes uses  # This counts the uses of each gate, up to 2.
    cdef Ints numbers  # Each gate has the number of its helper, or 0.
    cdef Ints helpers
    cdef string prefix, text

    def __cinit__(self, Graph graph, const uint8_t[::1] letters, const int64_t[::1] offsets):
        if FIRST_LEAF + offsets.shape[0] - 1 != graph.first_gate:
            raise ValueError("one name is needed for each tuple")
        self.graph, self.letters, self.offsets = graph, letters, offsets
        fill(self.uses, len(graph), 0)
        fill(self.numbers, len(graph), 0)

    def with_helpers(self, const int32_t[::1] roots, str prefix):
        """A formula for each root, then one for each gate that is used twice: those are named prefix1, prefix2, ..."""
        cdef int32_t literal
        self.prefix = prefix.encode()
        for literal in self.graph.inputs:
            self.count_use(literal)
        for literal in roots:
            self.count_use(literal)
        formulas = [self.spelled(literal, False, self.text.max_size()) for literal in roots]
        cdef size_t done = 0
        while done < self.helpers.size():
            formulas.append(self.spelled(self.helpers[done], True, self.text.max_size()))
            done += 1
        return formulas

    def expanded(self, int32_t root, size_t limit):
        """One formula without helpers, which stops with "..." once it is longer than the limit."""
        return self.spelled(root, False, limit)

    cdef void count_use(self, int32_t literal) noexcept:
        cdef int32_t gate = (literal >> 1) - self.graph.first_gate
        if gate >= 0 and self.uses[gate] < 2:
            self.uses[gate] += 1

    cdef str spelled(self, int32_t root, bint defining, size_t limit):
        cdef Ints path, cursors
        cdef int32_t literal, at, steps = 0
        self.text.clear()
        if defining or not self.put_name(root):
            path.push_back(root)
            cursors.push_back(0)
        while not path.empty():
            steps += 1
            if not steps & SIGNAL_MASK:
                allow_interrupts()
            literal, at = path.back(), cursors.back()
            if at == self.graph.arity(literal >> 1):
                path.pop_back()
                cursors.pop_back()
                if not path.empty() and (path.back() ^ literal) & 1:
                    self.text.push_back(c")")
                continue
            if at:
                self.text.append(b" | " if literal & 1 else b" & ")
            if self.text.size() > limit:
                self.text.append(b"...")
                break
            cursors[cursors.size() - 1] += 1
            literal = self.graph.inputs_of(literal >> 1)[at] ^ (literal & 1)
            if not self.put_name(literal):
                if (path.back() ^ literal) & 1:
                    self.text.push_back(c"(")
                path.push_back(literal)
                cursors.push_back(0)
        return self.text.decode()

    cdef bint put_name(self, int32_t literal) except -1:
        """Write a constant, a tuple or a helper. Return false for a gate that has no name."""
        cdef int32_t position = (literal >> 1) - FIRST_LEAF, gate = (literal >> 1) - self.graph.first_gate
        cdef char[12] digits
        if position < 0:
            self.text.append(b"true" if literal == TRUE else b"false")
        elif gate < 0:
            self.text.append(literal & 1, c"~")
            self.text.append(
                <const char*>&self.letters[self.offsets[position]], self.offsets[position + 1] - self.offsets[position]
            )
        elif self.uses[gate] > 1:
            if not self.numbers[gate]:
                self.helpers.push_back(literal)
                self.numbers[gate] = self.helpers.size()
            self.text.append((literal ^ self.helpers[self.numbers[gate] - 1]) & 1, c"~")
            self.text.append(self.prefix)
            self.text.append(digits, snprintf(digits, 12, "%d", self.numbers[gate]))
        else:
            return False
        return True
