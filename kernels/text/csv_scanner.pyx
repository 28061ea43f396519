"""Checks delimited text against the rules of CSV and against its header, and writes it again in a tidy form.

DuckDB's strict reader refuses files as people save them, and its lenient one changes cells silently. So this
kernel decides what a file means, and DuckDB reads only tidy text: every row is as wide as the header, no cell is
padded, quotes enclose whole cells, and all lines end alike. Spaces belong to a cell only inside its quotes.
"""

cimport cython
from libc.string cimport memchr, memset
from libcpp.string cimport string
from libcpp.vector cimport vector

ctypedef unsigned char Byte

cdef struct Cell:
    Py_ssize_t start  # A quoted cell starts and stops inside its quotes.
    Py_ssize_t stop
    bint quoted

cdef enum:
    INCOMPLETE = -1

cdef enum Fault:
    NONE
    UNCLOSED_QUOTE
    TEXT_AFTER_QUOTE
    TOO_MANY_CELLS
    LONE_CELL
    CUT_SHORT

FAULTS = None, "unclosed quote", "text after quote", "too many cells", "lone cell", "cut short"


class RowError(Exception):
    """Its arguments are the row's line, one of FAULTS, and the row's cells."""


cdef inline int space_width(const Byte* at, Py_ssize_t room) noexcept nogil:
    """The number of bytes of the tab or Unicode space that starts here, or 0."""
    cdef unsigned int code
    if at[0] < 0xC2:
        return at[0] == c" " or at[0] == c"\t"
    if room < 2 or at[0] == 0xC2:
        return 2 if room >= 2 and at[1] == 0xA0 else 0
    if room < 3 or at[0] >> 4 != 0xE:
        return 0
    code = (at[0] & 15) << 12 | (at[1] & 63) << 6 | at[2] & 63
    return 3 if 0x2000 <= code <= 0x200A or code == 0x1680 or code == 0x202F or code == 0x205F or code == 0x3000 else 0


@cython.final
cdef class Scanner:
    """Takes the rows below a header of `width` cells, of which `named` remain without its empty margin.

    `line` and `rows` count what was scanned, with blank rows left out of `rows`. `newline` is how the lines of a tidy
    file end. Scanning pauses before the row `last_row`, and without `rewriting` at the first row that is not tidy.
    """
    cdef readonly Py_ssize_t line, rows, longest
    cdef readonly bint paused, has_quoted_breaks
    cdef public Py_ssize_t last_row
    cdef public bint rewriting
    cdef Py_ssize_t width, named, newline_size
    cdef unsigned char separator
    cdef unsigned char[256] ends_text
    cdef string out
    # These describe the record that was parsed last.
    cdef vector[Cell] cells
    cdef Py_ssize_t breaks, ending
    cdef bint tidy
    cdef Fault fault

    def __init__(self, str separator, Py_ssize_t width=0, Py_ssize_t named=0, Py_ssize_t line=1, bytes newline=b"\n"):
        self.separator, self.width, self.named, self.line = ord(separator), width, named, line
        self.newline_size, self.last_row = len(newline), -1
        memset(self.ends_text, 0, 256)
        for letter in b'"\r\n' + separator.encode():
            self.ends_text[letter] = True

    def records(self, bytes text):
        """Yield each record's cells, whether it starts with a quote, whether it is tidy, its end, and the next line."""
        cdef Py_ssize_t at = 0, end
        while at < len(text):
            end = self.parse(text, at, len(text), True)
            self.line += self.breaks + 1
            yield self.texts(text), self.cells[0].quoted, self.tidy and self.fault == NONE, end, self.line
            at = end

    def scan(self, bytes text, bint is_last):
        """Return how many bytes were whole rows, and those rows in tidy form if `rewriting`."""
        cdef const Byte* letters = text
        cdef Py_ssize_t size = len(text), at
        self.out.clear()
        with nogil:
            at = self.scan_rows(letters, size, is_last)
        if self.fault != NONE:
            raise RowError(self.line, FAULTS[self.fault], self.texts(text))
        return at, <bytes>self.out

    cdef list texts(self, bytes text):
        cells = []
        for cell in self.cells:
            written = text[cell.start:cell.stop].decode(errors="surrogateescape")
            cells.append(written.replace('""', '"') if cell.quoted else written)
        return cells

    cdef Py_ssize_t scan_rows(self, const Byte* text, Py_ssize_t size, bint is_last) except -1 nogil:
        cdef Py_ssize_t at = 0, end, filled, count
        while at < size:
            end = self.parse(text, at, size, is_last)
            if end == INCOMPLETE:
                self.fault = NONE
                break
            count = filled = self.cells.size()
            while filled and self.cells[filled - 1].start == self.cells[filled - 1].stop:
                filled -= 1
            if self.fault == NONE and filled > self.width:
                self.fault = TOO_MANY_CELLS
            elif self.fault == NONE and filled and count < self.named:
                self.fault = LONE_CELL if count == 1 else NONE if self.ending else CUT_SHORT
            if self.fault != NONE:
                break
            if not (count == self.width if filled else self.width > 1 and end - at == self.ending):
                self.tidy = False
            if self.ending and (self.ending != self.newline_size or text[end - 1] != c"\n"):
                self.tidy = False
            self.paused = not (self.tidy or self.rewriting) or filled and self.rows == self.last_row
            if self.paused:
                break
            if self.rewriting and filled:
                self.write_row(text)
            self.longest = max(self.longest, end - at)
            self.has_quoted_breaks |= self.breaks > 0
            self.rows += filled > 0
            self.line += self.breaks + 1
            at = end
        return at

    cdef Py_ssize_t parse(self, const Byte* text, Py_ssize_t at, Py_ssize_t size, bint is_last) except -2 nogil:
        """Read the record that starts at `at`, and return its end, or INCOMPLETE if more text may belong to it."""
        cdef Cell cell
        cdef Py_ssize_t start
        self.cells.clear()
        self.breaks, self.tidy, self.fault = 0, True, NONE
        while True:
            start = at = self.after_spaces(text, at, size)
            cell.quoted = at < size and text[at] == c'"'
            if cell.quoted:
                cell.start, cell.stop = at + 1, self.closing_quote(text, at + 1, size)
                start = at = self.after_spaces(text, min(cell.stop + 1, size), size)
            while True:
                while at < size and not self.ends_text[text[at]]:
                    at += 1
                if at == size or text[at] != c'"':
                    break
                at, self.tidy = at + 1, False  # A quote inside a bare cell is text, as in 5" nail.
            if not cell.quoted:
                cell.start, cell.stop = start, self.before_spaces(text, start, at)
            elif at > start and self.fault == NONE:
                self.fault = TEXT_AFTER_QUOTE
            self.cells.push_back(cell)
            if at == size or text[at] != self.separator:
                break
            at += 1
        if at + 1 >= size and not is_last:
            return INCOMPLETE
        self.ending = 0 if at == size else 2 if at + 1 < size and text[at] == c"\r" and text[at + 1] == c"\n" else 1
        return at + self.ending

    cdef Py_ssize_t closing_quote(self, const Byte* text, Py_ssize_t at, Py_ssize_t size) noexcept nogil:
        while at < size:
            if text[at] == c'"':
                if at + 1 == size or text[at + 1] != c'"':
                    return at
                at += 1
            elif text[at] == c"\r" or text[at] == c"\n" and text[at - 1] != c"\r":
                self.breaks += 1
            at += 1
        self.fault = UNCLOSED_QUOTE
        return size

    cdef inline Py_ssize_t after_spaces(self, const Byte* text, Py_ssize_t at, Py_ssize_t size) noexcept nogil:
        while at < size and text[at] != self.separator and space_width(text + at, size - at):
            at += space_width(text + at, size - at)
            self.tidy = False
        return at

    cdef inline Py_ssize_t before_spaces(self, const Byte* text, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t last
        while stop > start:
            last = stop - 1
            while last > start and text[last] >> 6 == 2:  # These bytes continue a character.
                last -= 1
            if space_width(text + last, stop - last) != stop - last:
                break
            stop, self.tidy = last, False
        return stop

    cdef int write_row(self, const Byte* text) except -1 nogil:
        cdef Py_ssize_t column, at
        cdef Cell cell
        for column in range(self.width):
            if column:
                self.out.push_back(self.separator)
            if column >= <Py_ssize_t>self.cells.size():
                continue
            cell = self.cells[column]
            if cell.quoted:
                self.out.append(<const char*>text + cell.start - 1, cell.stop - cell.start + 2)
            elif not memchr(text + cell.start, c'"', cell.stop - cell.start):
                self.out.append(<const char*>text + cell.start, cell.stop - cell.start)
            else:
                self.out.push_back(c'"')
                for at in range(cell.start, cell.stop):
                    self.out.append(1 + (text[at] == c'"'), <char>text[at])
                self.out.push_back(c'"')
        self.out.push_back(c"\n")
        return 0
