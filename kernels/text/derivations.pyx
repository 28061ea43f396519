"""Builds the gates of a derivation table: a conjunction for each row, and a disjunction for each answer.

Rows are sorted by answer, so that an answer's gates lie together. A row with a tuple that occurs nowhere else can equal
no other gate, so it skips the hash table, and the graph is still hash-consed. In a join that is nearly every row.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from ..base.common cimport AND, FIRST_LEAF, Ints, Longs, Words, fill, make_room, prefetch, to_array
from ..base.graph cimport Graph, normalise

from ..base.interrupts import allow_interrupts

cdef enum:
    AHEAD = 16  # Memory is fetched this many rows early, which hides the wait for a cache miss.
    BLOCK = 1024  # This many rows are sorted together, so that they stay in the fastest cache.
    WIDEST_NETWORK = 12  # The cost of a sorting network is quadratic, so wider rows get an ordinary sort.
    SIGNAL_MASK = (1 << 18) - 1  # Ctrl-C is looked for once in this many steps, since that takes the GIL.


cdef inline void order(int32_t* low, int32_t* high, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef int32_t a, b
    for i in range(count):
        a, b = low[i], high[i]
        low[i], high[i] = min(a, b), max(a, b)


@cython.final
cdef class DerivationRows:
    """Collects batches of rows."""

    cdef Ints records  # Each row is its answer followed by its literals.
    cdef Ints literals  # These are the same rows, grouped by answer.
    cdef Longs offsets  # Until the rows are grouped, offsets[i + 2] counts those of answer i.
    cdef Words seen  # Each node has one bit for being met once, and one for being met again.
    cdef Py_ssize_t width, count

    def __cinit__(self, Py_ssize_t width, Py_ssize_t expected=0):
        self.width = width
        self.offsets.resize(2, 0)
        make_room(self.records, expected * (width + 1))

    def add(self, const int32_t[::1] answers, int32_t[:, ::1] columns, int32_t answer_count, int32_t node_count):
        """Answers are below `answer_count`, and the literals' nodes below `node_count`. Overwrites the columns."""
        cdef Py_ssize_t width = self.width, block, start, size, row, column, turn
        cdef int32_t* record
        cdef int32_t literal
        cdef uint64_t bit
        cdef uint64_t* seen
        with nogil:
            self.offsets.resize(answer_count + 2, 0)
            self.seen.resize(node_count // 32 + 1, 0)
            seen = self.seen.data()
            make_room(self.records, (self.count + answers.shape[0]) * (width + 1))
            for block in range((answers.shape[0] + BLOCK - 1) // BLOCK):
                start = block * BLOCK
                size = min(BLOCK, answers.shape[0] - start)
                for turn in range(1, width if width <= WIDEST_NETWORK else 0):  # This sorts rows without branches.
                    for column in range(turn, 0, -1):
                        order(&columns[column - 1, start], &columns[column, start], size)
                self.records.resize((self.count + size) * (width + 1))
                record = self.records.data() + self.count * (width + 1)
                self.count += size
                for row in range(size):
                    record[row * (width + 1)] = answers[start + row]
                    self.offsets[answers[start + row] + 2] += 1
                for column in range(width):
                    for row in range(size):
                        literal = columns[column, start + row]
                        record[row * (width + 1) + column + 1] = literal
                        bit = 1ULL << (literal & 62)
                        seen[literal >> 6] |= bit | (seen[literal >> 6] & bit) << 1

    def grouped(self):
        """Hand over offsets and literals. The rows of answer i are those from offsets[i] to offsets[i + 1]."""
        with nogil:
            self.group()
        return to_array(self.offsets), to_array(self.literals).reshape(-1, self.width)

    def build(self, Graph graph):
        """Turn the rows into gates of a graph that has their leaves, and return the literal of each answer."""
        cdef Ints terms, roots
        cdef Py_ssize_t width = self.width, answer, row
        cdef int32_t* literals
        cdef int32_t size
        cdef bint fresh
        with nogil:
            self.group()
            graph.reserve(self.count + self.offsets.size(), self.count * (width + 1))
            for answer in range(<Py_ssize_t>self.offsets.size() - 1):
                terms.clear()
                fresh = self.offsets[answer + 1] - self.offsets[answer] > 1
                for row in range(self.offsets[answer], self.offsets[answer + 1]):
                    if not row & SIGNAL_MASK:
                        with gil:
                            allow_interrupts()
                    literals = self.literals.data() + row * width
                    size = width if is_normal(literals, width) else normalise(literals, width)
                    if size > 1 and self.has_lone_tuple(literals, size):
                        terms.push_back(graph.append(AND, literals, size) ^ 1)
                    else:
                        terms.push_back(graph.conjoin(literals, size) ^ 1)
                        fresh = False
                if fresh:
                    roots.push_back(graph.append(AND, terms.data(), terms.size()) ^ 1)
                else:
                    roots.push_back(graph.conjoin(terms.data(), terms.size()) ^ 1)
        return to_array(roots)

    cdef int group(self) except -1 nogil:
        """Group the rows by answer, with a counting sort."""
        cdef Py_ssize_t width = self.width, row, column
        cdef int64_t* cursors = self.offsets.data() + 1
        cdef const int32_t* record = self.records.data()
        cdef int32_t* target
        cdef Ints nothing
        for row in range(<Py_ssize_t>self.offsets.size() - 2):
            cursors[row + 1] += cursors[row]
        fill(self.literals, self.count * width, 0)
        for row in range(self.count):
            if not row & SIGNAL_MASK:
                with gil:
                    allow_interrupts()
            if row + 2 * AHEAD < self.count:
                prefetch(cursors + record[2 * AHEAD * (width + 1)])
                prefetch(self.literals.data() + cursors[record[AHEAD * (width + 1)]] * width + width - 1)
            target = self.literals.data() + cursors[record[0]] * width
            cursors[record[0]] += 1
            for column in range(width):
                target[column] = record[column + 1]
            record += width + 1
        self.offsets.pop_back()
        self.records.swap(nothing)
        return 0

    cdef inline bint has_lone_tuple(self, const int32_t* literals, int32_t count) noexcept nogil:
        cdef uint64_t shared = 2
        cdef int32_t i
        for i in range(count):
            shared &= self.seen[literals[i] >> 6] >> (literals[i] & 62)
        return not shared


cdef inline bint is_normal(const int32_t* literals, Py_ssize_t count) noexcept nogil:
    cdef bint rising = literals[0] >= 2 * FIRST_LEAF
    cdef Py_ssize_t i
    for i in range(1, count):
        rising &= literals[i - 1] >> 1 < literals[i] >> 1
    return rising
