"""Draws 64 possible worlds at a time, and finds in each the truth of all gates and the value of aggregates.

`words` has a word for each node of the lineage, with one bit for each world. A number has a row of 64 doubles, where
NaN stands for NULL. Callers check the indices.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, uint64_t

from ..base.bits cimport count_bits
from ..base.common cimport FIRST_LEAF
from ..base.graph cimport Graph
from .coins cimport threshold_of, toss

cdef enum:
    WORLDS = 64

cdef enum:
    TOTAL, AVERAGE, LEAST, GREATEST

FUNCTIONS = "sum", "avg", "min", "max"


cdef inline uint64_t word_of(const uint64_t* words, int32_t literal) noexcept nogil:
    return words[literal >> 1] ^ -<uint64_t>(literal & 1)


def draw(
    uint64_t[::1] words, const double[::1] present, const int32_t[::1] offsets, const int32_t[::1] members,
    const double[::1] none, uint64_t seed,
):
    """Set the words of the tuples. Run g of `members` is a group, and `none[g]` the probability of none of it."""
    cdef Py_ssize_t i, g
    cdef uint64_t undecided, word
    cdef double left, share
    with nogil:
        words[0] = words[1] = 0
        for i in range(present.shape[0]):
            words[FIRST_LEAF + i] = toss(&seed, threshold_of(present[i]), ~<uint64_t>0)
        for g in range(none.shape[0]):
            undecided, left = ~<uint64_t>0, none[g]
            for i in range(offsets[g], offsets[g + 1]):  # Each alternative takes its share from the earlier ones.
                left += present[members[i]]
                share = present[members[i]] / left if left else 0
                words[FIRST_LEAF + members[i]] = toss(&seed, threshold_of(share), undecided)
            for i in reversed(range(offsets[g], offsets[g + 1])):
                word = words[FIRST_LEAF + members[i]] & undecided
                words[FIRST_LEAF + members[i]] = word
                undecided ^= word


def set_gates(uint64_t[::1] words, Graph graph):
    cdef int32_t node, i
    cdef const int32_t* inputs
    cdef uint64_t word
    with nogil:
        for node in range(graph.first_gate, graph.end()):
            inputs, word = graph.inputs_of(node), ~<uint64_t>0
            for i in range(graph.arity(node)):
                word &= word_of(&words[0], inputs[i])
            words[node] = word


def set_totals(
    const uint64_t[::1] words, double[:, ::1] numbers, Py_ssize_t first, int function, const int32_t[::1] offsets,
    const int32_t[::1] literals, const double[::1] values, const int32_t[::1] operands,
):
    """Number first + g becomes the function of the rows of run g that hold: their values, times any operands."""
    cdef Py_ssize_t g, row
    cdef int world
    cdef uint64_t word
    cdef double value
    cdef double* out
    cdef int32_t[WORLDS] counts
    cdef bint scaled = operands is not None
    with nogil:
        for g in range(offsets.shape[0] - 1):
            out = &numbers[first + g, 0]
            for world in range(WORLDS):
                out[world], counts[world] = 0, 0
            for row in range(offsets[g], offsets[g + 1]):
                word = word_of(&words[0], literals[row])
                while word:
                    world = count_bits(~word & (word - 1))
                    word &= word - 1
                    value = values[row] * numbers[operands[row], world] if scaled else values[row]
                    if value != value:
                        continue
                    if function <= AVERAGE or not counts[world]:
                        out[world] += value
                    else:
                        out[world] = min(out[world], value) if function == LEAST else max(out[world], value)
                    counts[world] += 1
            for world in range(WORLDS):
                if not counts[world]:
                    out[world] = NAN
                elif function == AVERAGE:
                    out[world] /= counts[world]


def set_comparisons(
    uint64_t[::1] words, const double[:, ::1] numbers, const int32_t[::1] leaves, const int32_t[::1] left,
    const int32_t[::1] right, double left_factor, double right_factor, const double[::1] bound, bint strict,
):
    """Each leaf becomes true where its one or two numbers, times their factors, add up to more than its bound."""
    cdef Py_ssize_t i
    cdef int world
    cdef uint64_t word
    cdef double value
    cdef bint paired = right is not None
    with nogil:
        for i in range(leaves.shape[0]):
            word = 0
            for world in range(WORLDS):
                value = left_factor * numbers[left[i], world]
                if paired:
                    value += right_factor * numbers[right[i], world]
                word |= <uint64_t>(value > bound[i] if strict else value >= bound[i]) << world
            words[leaves[i] >> 1] = word
