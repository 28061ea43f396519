"""The search of `search` for a core of at most 64 tuples, in which sets of tuples and of clauses are machine words.

Such a core is hard only if it has no structure to learn from, so all that counts is the cost of a step. When a turn
ends, the recursion unwinds with results that are never cached, and the next turn finds its way back through the cache.
"""

cimport cython

from ..base.common cimport AND, FALSE, FIRST_LEAF, TRUE, shrink
from ..base.nodes cimport decide

cdef extern from *:
    """
    #if defined(_MSC_VER)
    #include <intrin.h>
    static inline int lc_lowest_bit(unsigned long long bits) { unsigned long i; _BitScanForward64(&i, bits); return i; }
    #else
    #define lc_lowest_bit(bits) __builtin_ctzll(bits)
    #endif
    """
    int32_t lowest_bit "lc_lowest_bit"(uint64_t bits) noexcept nogil

# A clause scores 1 for each of its tuples, with these exceptions. They were tuned on random DNF.
cdef float BINARY_SCORE = 1.1
cdef float LOOSE_SCORE = 0.2  # This is for a clause that has only one tuple in common with the others.


@cython.final
cdef class WordSearch:
    def __init__(self, Method method):
        """The work and the circuit are those of the method."""
        self.method, self.keys = <void*>method, Graph(0)

    cdef int load(self, Propagation source, int32_t tuples) except -1 nogil:
        """Take the clauses, and return whether they are few enough."""
        cdef int32_t clause, j, literal
        if tuples > MOST_TUPLES or source.given > 64 * MOST_WORDS:
            return False
        self.keys.clear(0)
        self.cached.clear()
        self.facts[0] = self.facts[1] = 0
        self.words, self.whole.tuples = (source.given + 63) // 64, 0
        for j in range(MOST_WORDS):
            self.whole.clauses[j] = 0
            for literal in range(2 * tuples):
                self.clauses_of[literal][j] = 0
        for j in range(tuples):
            self.whole.tuples |= 1ULL << j
        for clause in range(source.given):
            self.whole.clauses[clause >> 6] |= 1ULL << (clause & 63)
            self.tuples_of[clause] = self.negated[clause] = 0
            for j in range(source.offsets[clause], source.offsets[clause + 1]):
                literal = source.literals[j] - 2 * FIRST_LEAF
                self.tuples_of[clause] |= 1ULL << (literal >> 1)
                self.negated[clause] |= <uint64_t>(literal & 1) << (literal >> 1)
                self.clauses_of[literal][clause >> 6] |= 1ULL << (clause & 63)
        for literal in source.facts:
            if literal >> 1 < FIRST_LEAF:
                return False
            self.facts[literal & 1] |= 1ULL << ((literal >> 1) - FIRST_LEAF)
        return True

    cdef int32_t branch(self, const Residual* before, int32_t decision) except -1 nogil:
        """The circuit of the clauses given a literal, which it leaves out. With -1, it has the facts in its place."""
        cdef Residual rest = before[0], component
        cdef uint64_t[2] pending = [0, 0]  # These are the tuples to make true, and those to make false.
        cdef uint64_t bits, left, second, reached
        cdef int32_t words = self.words, i, w, k, clause, literal, a, b, count, result = TRUE
        cdef size_t start = self.factors.size()
        if decision >= 0:
            pending[decision & 1] = 1ULL << (decision >> 1)
        else:
            pending[0], pending[1] = self.facts[0], self.facts[1]
        while pending[0] | pending[1]:
            if pending[0] & pending[1]:
                self.factors.resize(start)
                return FALSE
            i = lowest_bit(pending[0] | pending[1])
            literal = 2 * i + (pending[1] >> i & 1)
            pending[literal & 1] ^= 1ULL << i
            rest.tuples ^= 1ULL << i
            if literal != decision:
                self.factors.push_back(literal + 2 * FIRST_LEAF)
            for w in range(words):
                rest.clauses[w] &= ~self.clauses_of[literal][w]
            for w in range(words):
                bits = rest.clauses[w] & self.clauses_of[literal ^ 1][w]
                while bits:
                    clause = 64 * w + lowest_bit(bits)
                    left = self.tuples_of[clause] & rest.tuples
                    second = left & (left - 1)
                    if not second:
                        pending[(self.negated[clause] & left) != 0] |= left
                    elif not second & (second - 1):  # A clause of two literals subsumes the others that have both.
                        a, b = lowest_bit(left), lowest_bit(second)
                        a, b = 2 * a + (self.negated[clause] >> a & 1), 2 * b + (self.negated[clause] >> b & 1)
                        for k in range(words):
                            rest.clauses[k] &= ~(self.clauses_of[a][k] & self.clauses_of[b][k])
                        rest.clauses[w] |= bits & -bits
                    bits &= (bits - 1) & rest.clauses[w]
        for w in range(words):
            while rest.clauses[w] and result != FALSE:
                reached = self.tuples_of[64 * w + lowest_bit(rest.clauses[w])] & rest.tuples
                component = rest
                component.tuples = 0
                while reached != component.tuples:
                    left, component.tuples = reached & ~component.tuples, reached
                    for k in range(w, words):
                        second, bits = left, 0
                        while second:
                            i, second = 2 * lowest_bit(second), second & (second - 1)
                            bits |= self.clauses_of[i][k] | self.clauses_of[i + 1][k]
                        bits &= rest.clauses[k]
                        rest.clauses[k] ^= bits
                        while bits:
                            reached |= self.tuples_of[64 * k + lowest_bit(bits)]
                            bits &= bits - 1
                    reached &= rest.tuples
                for k in range(words):
                    component.clauses[k] ^= rest.clauses[k]
                result = self.compile(&component)
                self.factors.push_back(result)
        count = self.factors.size() - start
        if count > 1 and result != FALSE:
            result = (<Method>self.method).circuit.append(AND, &self.factors[start], count)
        elif count:
            result = self.factors.back()
        self.factors.resize(start)
        return result

    cdef int32_t compile(self, const Residual* component) except -1 nogil:
        cdef int32_t entry = self.keys.intern(AND, <const int32_t*>component, 2 + 2 * self.words) >> 1
        cdef int32_t literal, high, low
        if entry == <int32_t>self.cached.size():
            self.cached.push_back(-1)
        if self.cached[entry] >= 0:
            return self.cached[entry]
        if not (<Method>self.method).proceed(4 + 2 * self.words):
            return FALSE
        literal = 2 * self.choose(component)
        high = self.branch(component, literal)
        low = self.branch(component, literal + 1)
        if (<Method>self.method).paused:
            return FALSE
        high = decide((<Method>self.method).circuit, literal + 2 * FIRST_LEAF, high, low)
        self.cached[entry] = high
        return high

    cdef int32_t choose(self, const Residual* component) noexcept nogil:
        """The tuple that ties most clauses together."""
        cdef uint64_t[64 * MOST_WORDS] open_tuples
        cdef float[MOST_TUPLES] scores
        cdef float score, best = -1
        cdef uint64_t bits, left, once = 0, twice = 0
        cdef int32_t i, count = 0, choice = 0
        for i in range(MOST_TUPLES):
            scores[i] = 0
        for i in range(self.words):
            bits = component.clauses[i]
            while bits:
                left, bits = self.tuples_of[64 * i + lowest_bit(bits)] & component.tuples, bits & (bits - 1)
                open_tuples[count], count = left, count + 1
                twice |= once & left
                once |= left
        for i in range(count):
            left, bits = open_tuples[i] & twice, open_tuples[i] & (open_tuples[i] - 1)
            score = LOOSE_SCORE if not left & (left - 1) else 1 if bits & (bits - 1) else BINARY_SCORE
            while left:
                scores[lowest_bit(left)] += score
                left &= left - 1
        left = twice or once
        while left:
            i, left = lowest_bit(left), left & (left - 1)
            if scores[i] > best:
                choice, best = i, scores[i]
        return choice

    cdef int64_t size_in_bytes(self) noexcept nogil:
        return self.keys.size_in_bytes() + 4 * self.cached.capacity()

    cdef int release(self) except -1 nogil:
        shrink(self.cached)
        return self.keys.release()
