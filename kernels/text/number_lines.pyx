"""Text whose lines are an optional letter and then integers, as in DIMACS and in both kinds of .nnf file."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from ..base.budget cimport Budget, spend
from ..base.common cimport Bytes, Ints, make_room, to_array


cdef inline bint is_blank(uint8_t byte) noexcept nogil:
    return byte == c' ' or byte == c'\t' or byte == c'\r'


def parse_lines(const uint8_t[::1] text, Budget budget):
    """Return letters, line numbers, offsets and integers, leaving out empty lines and comments, which start with c.

    A line's letter is the first of its first word in lower case, or 0. ValueError gives the number of a bad line.
    """
    cdef Bytes letters
    cdef Ints lines, offsets, numbers
    cdef Py_ssize_t at = 0, size = text.shape[0], start
    cdef int64_t value, work = 0
    cdef int32_t line = 0
    cdef uint8_t letter
    cdef bint negative, bad = False
    with nogil:
        offsets.push_back(0)
        while at < size and not bad:
            line += 1
            spend(budget, &work, 16)
            budget.afford(16 * numbers.size())
            while at < size and is_blank(text[at]):
                at += 1
            letter = text[at] | 32 if at < size and c'a' <= text[at] | 32 <= c'z' else 0
            while letter and at < size and text[at] != c'\n' and (letter == c'c' or c'a' <= text[at] | 32 <= c'z'):
                at += 1
            while at < size and text[at] != c'\n' and not bad:
                if is_blank(text[at]):
                    at += 1
                    continue
                negative = text[at] == c'-'
                at += negative
                start, value = at, 0
                while at < size and c'0' <= text[at] <= c'9' and value < 1 << 30:
                    value = 10 * value + text[at] - c'0'
                    at += 1
                bad = at == start or value >= 1 << 30 or (at < size and text[at] != c'\n' and not is_blank(text[at]))
                make_room(numbers, numbers.size() + 1)
                numbers.push_back(-value if negative else value)
            at += 1
            if letter != c'c' and (letter or <int32_t>numbers.size() > offsets.back()):
                letters.push_back(letter)
                lines.push_back(line)
                offsets.push_back(numbers.size())
    if bad:
        raise ValueError(line)
    return to_array(letters), to_array(lines), to_array(offsets), to_array(numbers)


def format_lines(const uint8_t[::1] letters, const int32_t[::1] offsets, const int32_t[::1] numbers):
    """The text, as an array of bytes. No line is empty."""
    cdef Bytes text
    cdef uint8_t[12] digits
    cdef Py_ssize_t line, i
    cdef int32_t value, count
    with nogil:
        for line in range(letters.shape[0]):
            make_room(text, text.size() + 2 + 12 * <size_t>(offsets[line + 1] - offsets[line]))
            if letters[line]:
                text.push_back(letters[line])
                text.push_back(c' ')
            for i in range(offsets[line], offsets[line + 1]):
                if numbers[i] < 0:
                    text.push_back(c'-')
                value, count = max(numbers[i], -numbers[i]), 0
                while value or not count:
                    digits[count] = c'0' + value % 10
                    value //= 10
                    count += 1
                while count:
                    count -= 1
                    text.push_back(digits[count])
                text.push_back(c' ')
            text[text.size() - 1] = c'\n'
    return to_array(text)
