"""Spells columns as the rows of a CSV file. Numbers get the fewest digits that read back the same."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport fabs
from libc.stdint cimport int64_t
from libcpp.string cimport string
from libcpp.vector cimport vector

cdef extern from *:
    """
    #include <charconv>
    static inline size_t lc_spell_integer(char *out, int64_t value) {
        return std::to_chars(out, out + 32, value).ptr - out;
    }
    static inline size_t lc_spell_double(char *out, double value, bool plain) {
        auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
        return std::to_chars(out, out + 32, value, format).ptr - out;
    }
    """
    size_t spell_integer "lc_spell_integer"(char* out, int64_t value) noexcept
    size_t spell_double "lc_spell_double"(char* out, double value, bint plain) noexcept


cdef bint is_formula(const char* text, Py_ssize_t size) noexcept:
    """Whether a spreadsheet would compute it. Text such as -5 or @name can call nothing, and is left alone."""
    cdef Py_ssize_t first = 0, i
    while first < size and text[first] in b" \t\r\n":
        first += 1
    if first == size or text[first] not in b"=+-@":
        return False
    for i in range(first, size):
        if text[i] in b"=(|!":
            return True
    return False


cdef int put_text(string& out, str cell, char separator, bint guarded) except -1:
    cdef Py_ssize_t size, i
    cdef const char* text = PyUnicode_AsUTF8AndSize(cell, &size)
    cdef bint quoted = size and (cell[0].isspace() or cell[len(cell) - 1].isspace())  # Readers trim bare cells.
    for i in range(size):
        quoted |= text[i] == separator or text[i] in b'"\r\n'
    if quoted:
        out.push_back(c'"')
    if guarded and is_formula(text, size):
        out.push_back(c"'")
    if not quoted:
        out.append(text, size)
        return 0
    for i in range(size):
        out.append(1 + (text[i] == c'"'), text[i])
    out.push_back(c'"')
    return 0


def csv_rows(list columns, char separator, bint guarded):
    """Each column is a list of strings, or an array of int64 or of doubles, in which NaN is an empty cell.

    With `guarded`, text that a spreadsheet would compute gets an apostrophe first.
    """
    cdef Py_ssize_t count = len(columns[0]), width = len(columns), row, at
    cdef vector[const double*] doubles
    cdef vector[const int64_t*] integers
    cdef const double[::1] double_view
    cdef const int64_t[::1] integer_view
    cdef char[32] digits
    cdef double value
    cdef string out
    doubles.resize(width)
    integers.resize(width)
    for at, column in enumerate(columns):
        if len(column) != count:
            raise ValueError("the columns differ in length")
        if count and not isinstance(column, list) and column.dtype.kind == "f":
            double_view = column
            doubles[at] = &double_view[0]
        elif count and not isinstance(column, list):
            integer_view = column
            integers[at] = &integer_view[0]
    for row in range(count):
        for at in range(width):
            if at:
                out.push_back(separator)
            if integers[at]:
                out.append(digits, spell_integer(digits, integers[at][row]))
            elif not doubles[at]:
                put_text(out, (<list>columns[at])[row], separator, guarded)
            elif doubles[at][row] == doubles[at][row]:
                value = doubles[at][row] + 0.0  # never -0
                out.append(digits, spell_double(digits, value, value == 0 or 1e-4 <= fabs(value) < 1e16))
        out.push_back(c"\n")
    return <bytes>out
