"""Bounds for any formula, in one pass.

Each literal gets a witness, an event that implies it, and a floor for the chance of that event. The witness of a
disjunction is a set of independent derivations, chosen greedily. That of a conjunction is all its inputs' witnesses:
their floors multiply if every shared tuple pulls them the same way (Harris's inequality, which for the negated
conjunction is the dissociation of Gatterbauer and Suciu), and obey Fréchet's inequality otherwise. A
disjunction at the root gets a second floor, from derivations that may overlap.

A witness is known only by a signature: a bit for each shared variable that it needs true, and one for each that it
needs false. When variables are many they share bits, which can only make a bound looser.
"""

from libc.math cimport ilogb
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from ..base.common cimport FIRST_LEAF, Ints, Words, fill
from .chance cimport both, either, higher, signed_by
from .residual cimport ATOM, GATE, Node

cdef enum:
    MOST_WORDS = 16  # A signature has at most this many words. More give tighter bounds, and a slower pass.
    ALL_WORDS = 1 << 20  # The signatures of all nodes together have at most this many, which is 8 MB.

cdef double CAUTION = 1 - 1e-12  # Rounding must not turn a difference of 0 into a positive lower bound.
# A witness that would count for less than this share is left out, since it weakens later ones. It is an estimate.
cdef double LEAST_ALONE = 0.2


cdef inline Chance at_least_both(Chance a, Chance b) noexcept nogil:
    if a.no + b.no < 0.5:
        return Chance(1 - (a.no + b.no), a.no + b.no)
    cdef double yes = CAUTION * a.yes - b.no if a.yes < b.yes else CAUTION * b.yes - a.no
    return Chance(yes, 1 - yes) if yes > 0 else Chance(0, 1)


cdef inline void absorb(uint64_t* signature, const uint64_t* other, int words) noexcept nogil:
    cdef int i
    for i in range(2 * words):
        signature[i] |= other[i]


cdef inline bint opposed(const uint64_t* a, const uint64_t* b, int words) noexcept nogil:
    cdef uint64_t common = 0
    cdef int i
    for i in range(words):
        common |= (a[i] & b[words + i]) | (a[words + i] & b[i])
    return common != 0


cdef inline bint overlap(const uint64_t* a, const uint64_t* b, int words) noexcept nogil:
    cdef uint64_t common = 0
    cdef int i
    for i in range(words):
        common |= (a[i] | a[words + i]) & (b[i] | b[words + i])
    return common != 0


cdef Chance own_chance(Residual residual, int32_t literal) noexcept nogil:
    """The chance of the atoms that a conjunction needs and that occur nowhere else. It is 1 for any other literal."""
    cdef const Node* node = &residual.nodes[literal >> 1]
    cdef const Node* child
    cdef Chance chance = Chance(1, 0)
    cdef int32_t edge
    if node.role == GATE and not literal & 1:
        for edge in range(node.start, node.stop):
            child = &residual.nodes[residual.inputs[edge] >> 1]
            if child.role == ATOM and not child.shared:
                chance = both(chance, signed_by(child.chance, residual.inputs[edge]))
    return chance


cdef Chance some_overlapping(
    Residual residual, vector[pair[double, int32_t]]& order, const Chance* known, const uint64_t* signatures, int words
) except * nogil:
    """A floor for the disjunction of the literals in `order`, from witnesses that may share variables.

    Only witnesses that need no variable false are used. Given that no earlier one holds, each is then at least as
    likely as that it holds and no earlier one that overlaps it does (the step of Janson's inequality; Riordan and
    Warnke, 2015). Those all fail if their own atoms do, which is independent of it.
    """
    cdef vector[Chance] clear  # for each bit, a floor for the chance that the own atoms of all its witnesses fail
    cdef Ints bits
    cdef Chance total = Chance(0, 1), alone, fails
    cdef const uint64_t* signature
    cdef uint64_t word, opposite
    cdef int32_t i, j, bit, literal
    clear.resize(64 * words, Chance(1, 0))
    for i in range(<int32_t>order.size()):
        literal, alone, opposite = order[i].second, Chance(1, 0), 0
        signature = signatures + <int64_t>literal * 2 * words
        bits.clear()
        for j in range(words):
            word, opposite = signature[j], opposite | signature[words + j]
            while word:
                bits.push_back(64 * j + ilogb(<double>(word & ~(word - 1))))  # the lowest bit
                alone, word = both(alone, clear[bits.back()]), word & (word - 1)
        if not opposite and alone.yes >= LEAST_ALONE:
            total, fails = either(total, both(known[literal], alone)), signed_by(own_chance(residual, literal), 1)
            for bit in bits:
                clear[bit] = both(clear[bit], fails)
        residual.spend(words + 2 * bits.size())
    return total


cdef int bound_by_witnesses(Residual residual, Chance* floors) except -1 nogil:
    """Set the floors of the root and of its negation."""
    cdef Ints bits
    cdef Words signatures
    cdef vector[Chance] known
    cdef vector[pair[double, int32_t]] order
    cdef const Node* node
    cdef uint64_t* ours
    cdef const uint64_t* theirs
    cdef int32_t i, edge, literal, side, bit, count = 0
    cdef int64_t size = residual.nodes.size()
    fill(bits, size, 0)
    for i in range(FIRST_LEAF, size):
        node = &residual.nodes[i]
        if node.role == ATOM and node.shared:
            bits[i] = count
            count += node.variable == i
    cdef int words = max(1, min((count + 63) // 64, MOST_WORDS, ALL_WORDS // size))
    cdef int64_t stride = 2 * words
    fill(signatures, 2 * size * stride, 0)
    known.resize(2 * size)

    for i in range(FIRST_LEAF, size):
        node = &residual.nodes[i]
        if node.role == ATOM:
            bit = bits[node.variable] % (64 * words)
            for side in range(2):
                known[2 * i + side] = signed_by(node.chance, side)
                ours = &signatures[(2 * i + side) * stride + bit // 64]
                # A variable of one sign never opposes itself, and an alternative opposes all of its group.
                ours[0] = <uint64_t>(node.shared and (node.grouped or node.signs != 3 or not side)) << bit % 64
                ours[words] = <uint64_t>(node.grouped or (node.signs == 3 and side)) << bit % 64
        elif node.role == GATE:
            ours, known[2 * i] = &signatures[2 * i * stride], Chance(1, 0)
            order.clear()
            for edge in range(node.start, node.stop):
                literal = residual.inputs[edge]
                theirs = &signatures[literal * stride]
                if opposed(ours, theirs, words):
                    known[2 * i] = at_least_both(known[2 * i], known[literal])
                else:
                    known[2 * i] = both(known[2 * i], known[literal])
                absorb(ours, theirs, words)
                order.push_back(pair[double, int32_t](-known[literal ^ 1].yes, literal ^ 1))
            sort(order.begin(), order.end())
            ours, known[2 * i + 1] = ours + stride, Chance(0, 1)
            for edge in range(<int32_t>order.size()):
                theirs = &signatures[order[edge].second * stride]
                if not overlap(ours, theirs, words):
                    known[2 * i + 1] = either(known[2 * i + 1], known[order[edge].second])
                    absorb(ours, theirs, words)
    floors[0], floors[1] = known[2 * residual.root], known[2 * residual.root + 1]
    if residual.nodes[residual.root].role == GATE:  # Then `order` is still that of the root.
        floors[1] = higher(floors[1], some_overlapping(residual, order, known.data(), signatures.data(), words))
    return residual.spend((4 + words) * (size + residual.inputs.size()))
