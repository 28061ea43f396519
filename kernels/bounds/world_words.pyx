"""Draws 64 possible worlds at a time, and finds in each the truth of all gates and the value of aggregates.

`words` has a word for each node of the lineage, with one bit for each world. A number has a row of 64 doubles, where
NaN stands for NULL. Callers check the indices.
"""

import numpy as np

from libc.math cimport INFINITY, NAN, nextafter
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from ..base.bits cimport count_bits
from ..base.common cimport FIRST_LEAF
from ..base.graph cimport Graph
from .coins cimport threshold_of, toss

cdef enum:
    WORLDS = 64

cdef enum:
    TOTAL, AVERAGE, LEAST, GREATEST

FUNCTIONS = "sum", "avg", "min", "max"

# For each pattern of four bits, a double for each bit.
cdef double[16][4] ONE_IF = [[pattern >> bit & 1 for bit in range(4)] for pattern in range(16)]
cdef double[16][4] NAN_UNLESS = [[0 if pattern >> bit & 1 else NAN for bit in range(4)] for pattern in range(16)]


cdef inline uint64_t word_of(const uint64_t* words, int32_t literal) noexcept nogil:
    return words[literal >> 1] ^ -<uint64_t>(literal & 1)


def draw(
    uint64_t[::1] words, const double[::1] present, const int32_t[::1] offsets, const int32_t[::1] members,
    const double[::1] none, uint64_t seed,
):
    """Set the words of the tuples. Run g of `members` is a group, and `none[g]` the probability of none of it."""
    with nogil:
        toss_tuples(words, present, offsets, members, none, &seed)


def draw_accepted(
    uint64_t[:, ::1] accepted, Py_ssize_t count, Graph graph, const int32_t[::1] conditions, const double[::1] present,
    const int32_t[::1] offsets, const int32_t[::1] members, const double[::1] none, uint64_t seed, Py_ssize_t tries,
):
    """Add worlds that meet the conditions to the `count` in `accepted`, which has a row of words for each tuple.

    It stops when the rows are full, or after so many tries of 64 worlds. Return the new count, and the tries made.
    """
    cdef uint64_t[::1] words = np.empty(graph.end(), np.uint64)
    cdef Py_ssize_t room = WORLDS * accepted.shape[1], tried = 0, i, bit
    cdef uint64_t mask
    with nogil:
        while count < room and tried < tries:
            tried += 1
            toss_tuples(words, present, offsets, members, none, &seed)
            decide_gates(words, graph)
            mask = ~<uint64_t>0
            for i in range(conditions.shape[0]):
                mask &= word_of(&words[0], conditions[i])
            for bit in range(WORLDS):
                if mask >> bit & 1 and count < room:
                    for i in range(accepted.shape[0]):
                        accepted[i, count // WORLDS] |= (words[FIRST_LEAF + i] >> bit & 1) << count % WORLDS
                    count += 1
    return count, tried


def set_gates(uint64_t[::1] words, Graph graph):
    with nogil:
        decide_gates(words, graph)


cdef void toss_tuples(
    uint64_t[::1] words, const double[::1] present, const int32_t[::1] offsets, const int32_t[::1] members,
    const double[::1] none, uint64_t* seed,
) noexcept nogil:
    cdef Py_ssize_t i, g
    cdef uint64_t undecided, word
    cdef double left, share
    words[0] = words[1] = 0
    for i in range(present.shape[0]):
        words[FIRST_LEAF + i] = toss(seed, threshold_of(present[i]), ~<uint64_t>0)
    for g in range(none.shape[0]):
        undecided, left = ~<uint64_t>0, none[g]
        for i in range(offsets[g], offsets[g + 1]):  # Each alternative takes its share from the earlier ones.
            left += present[members[i]]
            share = present[members[i]] / left if left else 0
            words[FIRST_LEAF + members[i]] = toss(seed, threshold_of(share), undecided)
        for i in reversed(range(offsets[g], offsets[g + 1])):
            word = words[FIRST_LEAF + members[i]] & undecided
            words[FIRST_LEAF + members[i]] = word
            undecided ^= word


cdef void decide_gates(uint64_t[::1] words, Graph graph) noexcept nogil:
    cdef int32_t node, i
    cdef const int32_t* inputs
    cdef uint64_t word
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
    cdef uint64_t word, some
    cdef double value
    cdef double[WORLDS] totals, counts
    cdef double* out
    cdef const double* operand
    cdef bint scaled = operands is not None
    with nogil:
        for g in range(offsets.shape[0] - 1):
            some, out = 0, &numbers[first + g, 0]
            memset(totals, 0, sizeof(totals))
            if function == AVERAGE:
                memset(counts, 0, sizeof(counts))
            for row in range(offsets[g], offsets[g + 1]):
                word = word_of(&words[0], literals[row])
                if function <= AVERAGE and not scaled:
                    add_where(totals, word, values[row])
                    if function == AVERAGE:
                        add_where(counts, word, 1)
                    some |= word
                    continue
                operand = &numbers[operands[row], 0] if scaled else NULL
                while word:
                    world = count_bits(~word & (word - 1))
                    word &= word - 1
                    value = values[row] * operand[world] if scaled else values[row]
                    if value != value:
                        continue
                    if function <= AVERAGE or not some >> world & 1:
                        totals[world] += value
                    else:
                        totals[world] = min(totals[world], value) if function == LEAST else max(totals[world], value)
                    counts[world] += 1
                    some |= <uint64_t>1 << world
            if function == AVERAGE:
                for world in range(WORLDS):
                    out[world] = totals[world] / counts[world]
            else:
                for row in range(WORLDS // 4):
                    for world in range(4):
                        out[4 * row + world] = totals[4 * row + world] + NAN_UNLESS[some >> 4 * row & 15][world]


cdef inline void add_where(double* totals, uint64_t word, double value) noexcept nogil:
    """It has no branch on the bits, which no processor could predict, so the compiler can use vector instructions."""
    cdef int part, world
    cdef double[4] ones
    for part in range(WORLDS // 4):
        memcpy(ones, ONE_IF[word >> 4 * part & 15], sizeof(ones))
        for world in range(4):
            totals[4 * part + world] += value * ones[world]


def set_comparisons(
    uint64_t[::1] words, const double[:, ::1] numbers, const int32_t[::1] leaves, const int32_t[::1] left,
    const int32_t[::1] right, double left_factor, double right_factor, const double[::1] bound, bint strict,
):
    """Each leaf becomes true where its one or two numbers, times their factors, add up to more than its bound."""
    cdef Py_ssize_t i
    cdef int world
    cdef uint64_t word
    cdef double least
    cdef double[WORLDS] nothing
    cdef const double* one
    cdef const double* other = nothing
    cdef bint paired = right is not None
    with nogil:
        memset(nothing, 0, sizeof(nothing))
        for i in range(leaves.shape[0]):
            word, one, least = 0, &numbers[left[i], 0], nextafter(bound[i], INFINITY) if strict else bound[i]
            if paired:
                other = &numbers[right[i], 0]
            for world in reversed(range(WORLDS)):
                word = 2 * word + (left_factor * one[world] + right_factor * other[world] >= least)
            words[leaves[i] >> 1] = word
