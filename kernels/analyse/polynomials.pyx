"""Distributions over integers, as polynomials: the weight of x^v is the probability of the value v.

The product of two polynomials is the distribution of the sum of independent values, or of their maximum if powers
combine that way. Nothing is subtracted and there is no FFT, so every probability keeps its relative accuracy, far into
the tails. A polynomial has a binary exponent of its own, which holds the total of its weights near 2^TOP. Terms below
2^-1020 of that total are dropped: doubles cannot show them, and the rest never multiply to a slow subnormal number.
"""

cimport cython
from libc.math cimport frexp, ldexp
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from ..base.budget cimport Budget, spend
from ..base.common cimport AND, DECISION, FIRST_LEAF, PRODUCT, SUM, TRUE, Floats, Ints, Longs, fill, to_array
from ..base.graph cimport Graph

cdef extern from "<numeric>" namespace "std" nogil:
    int64_t gcd(int64_t a, int64_t b) noexcept

ctypedef pair[int64_t, double] Term
ctypedef vector[Term] Terms

cdef enum:
    TOP = 510  # Two totals of this binary exponent can be multiplied without overflow.
    SPARSE = 8  # A polynomial with a term for fewer than one in this many powers is not laid out as a dense array.
    BLOCK = 2048  # This many weights stay in the fastest cache while each term of the other factor passes over them.

cdef double NEGLIGIBLE = ldexp(1, -TOP)


cdef cppclass Polynomial:
    Terms terms  # by rising power
    int64_t exponent


cdef inline int64_t span(const Polynomial* polynomial) noexcept nogil:
    return polynomial.terms.back().first - polynomial.terms.front().first if polynomial.terms.size() else 0


cdef void rescale(Polynomial* polynomial) noexcept nogil:
    cdef Term* terms = polynomial.terms.data()
    cdef double total = 0, half, rest, weight
    cdef size_t i, kept = 0
    cdef int size
    for i in range(polynomial.terms.size()):
        total += terms[i].second
    frexp(total, &size)
    half, rest = ldexp(1, (TOP - size) // 2), ldexp(1, TOP - size - (TOP - size) // 2)  # together they may overflow
    for i in range(polynomial.terms.size()):
        weight = terms[i].second * half * rest
        terms[kept].first, terms[kept].second = terms[i].first, weight
        kept += weight >= NEGLIGIBLE
    polynomial.terms.erase(polynomial.terms.begin() + kept, polynomial.terms.end())
    polynomial.exponent -= TOP - size


cdef int collect(Terms* terms) except -1 nogil:
    """Sort, and add up the terms of equal power."""
    cdef size_t i, kept = 0
    sort(terms.begin(), terms.end())
    for i in range(terms.size()):
        if kept and terms[0][kept - 1].first == terms[0][i].first:
            terms[0][kept - 1].second += terms[0][i].second
        else:
            terms[0][kept] = terms[0][i]
            kept += 1
    terms.resize(kept)
    return 0


cdef int64_t common_step(const Terms* terms, int64_t step) noexcept nogil:
    cdef size_t i
    for i in range(1, terms.size()):
        if step == 1:
            break
        step = gcd(step, terms[0][i].first - terms[0][i - 1].first)
    return step


@cython.final
cdef class _Algebra:
    cdef bint by_maximum
    cdef Budget budget
    cdef int64_t since_poll, held  # held: bytes that the caller keeps
    cdef Terms result
    cdef Floats factor, sums
    cdef Longs offsets, powers
    cdef Floats weights

    def __cinit__(self, bint by_maximum, Budget budget):
        self.by_maximum, self.budget = by_maximum, budget
        self.offsets.push_back(0)

    cdef int add(self, Polynomial* total, const Polynomial* other) except -1 nogil:
        if other.terms.empty():
            return 0
        if total.terms.empty():
            total.exponent = other.exponent
        cdef int64_t exponent = max(total.exponent, other.exponent)
        cdef double ours = ldexp(1, max(total.exponent - exponent, -2000))
        cdef double theirs = ldexp(1, max(other.exponent - exponent, -2000))
        self.merge(&total.terms, &other.terms, ours, theirs, False)
        return self.keep(total, exponent)

    cdef int multiply(self, Polynomial* product, const Polynomial* other) except -1 nogil:
        if product.terms.empty() or other.terms.empty():
            product.terms.clear()
            return 0
        if self.by_maximum:
            self.merge(&product.terms, &other.terms, 0, 0, True)
        elif product.terms.size() <= other.terms.size():
            self.convolve(&product.terms, &other.terms)
        else:
            self.convolve(&other.terms, &product.terms)
        return self.keep(product, product.exponent + other.exponent)

    cdef int keep(self, Polynomial* target, int64_t exponent) except -1 nogil:
        target.terms.assign(self.result.begin(), self.result.end())
        target.exponent = exponent
        rescale(target)
        return spend(self.budget, &self.since_poll, 16 + self.result.size())

    cdef int merge(self, const Terms* a, const Terms* b, double by_a, double by_b, bint running) except -1 nogil:
        """a * by_a + b * by_b. With `running`, each term is multiplied by all the other's terms up to it."""
        cdef size_t i = 0, j = 0
        cdef int64_t power
        cdef double from_a, from_b
        self.result.clear()
        while i < a.size() or j < b.size():
            power = a[0][i].first if i < a.size() else b[0][j].first
            if j < b.size():
                power = min(power, b[0][j].first)
            from_a = from_b = 0
            if i < a.size() and a[0][i].first == power:
                from_a, i = a[0][i].second, i + 1
            if j < b.size() and b[0][j].first == power:
                from_b, j = b[0][j].second, j + 1
            by_a += running * from_b
            self.result.push_back(Term(power, from_a * by_a + from_b * by_b))
            by_b += running * from_a
        return 0

    cdef int convolve(self, const Terms* few, const Terms* many) except -1 nogil:
        cdef int64_t step = max(1, common_step(many, common_step(few, 0)))
        cdef int64_t low = many.front().first, length = (many.back().first - low) // step + 1
        cdef int64_t places = length + (few.back().first - few.front().first) // step
        cdef int64_t count = many.size(), pairs = count * few.size(), block, start, i, j
        cdef double weight
        cdef double* sums
        cdef const double* factor
        self.result.clear()
        if few.size() == 1 or places // SPARSE > pairs:
            self.budget.afford(self.held + 48 * pairs)
            for i in range(<int64_t>few.size()):
                weight = few[0][i].second
                for j in range(count):
                    self.result.push_back(Term(few[0][i].first + many[0][j].first, weight * many[0][j].second))
                spend(self.budget, &self.since_poll, count)
            return collect(&self.result) if few.size() > 1 else 0

        self.budget.afford(self.held + 64 * places)
        fill(self.sums, places, 0)
        if length // SPARSE > count:
            for i in range(<int64_t>few.size()):
                sums = &self.sums[(few[0][i].first - few.front().first) // step]
                for j in range(count):
                    sums[(many[0][j].first - low) // step] += few[0][i].second * many[0][j].second
                spend(self.budget, &self.since_poll, count)
        else:
            fill(self.factor, length, 0)
            for j in range(count):
                start = many[0][j].first - low
                self.factor[start if step == 1 else start // step] = many[0][j].second
            for block in range((length + BLOCK - 1) // BLOCK):
                start = block * BLOCK
                factor, count = &self.factor[start], min(BLOCK, length - start)
                for i in range(<int64_t>few.size()):
                    sums, weight = &self.sums[start + (few[0][i].first - few.front().first) // step], few[0][i].second
                    for j in range(count):
                        sums[j] += weight * factor[j]
                spend(self.budget, &self.since_poll, count * few.size() // 8)
        low += few.front().first
        self.result.resize(places)
        for j in range(places):
            self.result[j] = Term(low + j * step, self.sums[j])
        return 0

    cdef int multiply_all(self, vector[Polynomial]& factors, Polynomial* product) except -1 nogil:
        """Factors of one span are multiplied in pairs, as their products barely grow. The rest join one at a time."""
        cdef vector[pair[int64_t, size_t]] order
        cdef size_t i, start = 0, stop, gap
        for i in range(factors.size()):
            order.push_back(pair[int64_t, size_t](0 if self.by_maximum else span(&factors[i]), i))
        sort(order.begin(), order.end())
        set_term(product, 0, 1)
        while start < order.size():
            stop, gap = start, 1
            while stop < order.size() and order[stop].first == order[start].first:
                stop += 1
            while start + gap < stop:
                i = start
                while i + gap < stop:
                    self.multiply(&factors[order[i].second], &factors[order[i + gap].second])
                    release(&factors[order[i + gap].second])
                    i += 2 * gap
                gap *= 2
            self.multiply(product, &factors[order[start].second])
            start = stop
        return 0

    cdef int emit(self, const Polynomial* polynomial) except -1 nogil:
        """Append a polynomial to the output, with weights that sum to 1."""
        cdef double total = 0
        cdef size_t i
        for i in range(polynomial.terms.size()):
            total += polynomial.terms[i].second
        self.held += 48 * polynomial.terms.size()
        self.budget.afford(self.held)
        for i in range(polynomial.terms.size()):
            self.powers.push_back(polynomial.terms[i].first)
            self.weights.push_back(polynomial.terms[i].second / total)
        self.offsets.push_back(self.powers.size())
        return 0

    cdef tuple output(self):
        return to_array(self.offsets), to_array(self.powers), to_array(self.weights)


cdef inline void release(Polynomial* polynomial) noexcept nogil:
    cdef Terms nothing
    polynomial.terms.swap(nothing)


cdef inline int set_term(Polynomial* polynomial, int64_t power, double weight) except -1 nogil:
    polynomial.terms.assign(1, Term(power, weight))
    polynomial.exponent = 0
    rescale(polynomial)
    return 0


def combine(
    const int64_t[::1] groups, const int64_t[::1] offsets, const int64_t[::1] powers, const double[::1] weights,
    bint by_maximum, Budget budget,
):
    """The product of each group of polynomials, as (offsets, powers, weights). A maximum needs powers from 0 up.

    Group g has the polynomials from groups[g] to groups[g + 1], and polynomial i the unsorted terms from offsets[i].
    """
    cdef _Algebra algebra = _Algebra(by_maximum, budget)
    cdef vector[Polynomial] factors
    cdef Polynomial product
    cdef Polynomial* factor
    cdef int64_t group, i, term
    with nogil:
        for group in range(groups.shape[0] - 1):
            factors.resize(groups[group + 1] - groups[group])
            for i in range(groups[group], groups[group + 1]):
                factor = &factors[i - groups[group]]
                factor.terms.clear()
                factor.exponent = 0
                for term in range(offsets[i], offsets[i + 1]):
                    factor.terms.push_back(Term(powers[term], weights[term]))
                collect(&factor.terms)
                rescale(factor)
            algebra.multiply_all(factors, &product)
            algebra.emit(&product)
    return algebra.output()


cdef inline bint reads(int kind, bint falsity, int32_t position, int32_t count, bint other_side) noexcept nogil:
    """Whether one side of a gate is made from this input's same side, or from its other side."""
    if not other_side:
        return True
    if kind == DECISION:
        return position == 0
    return falsity and (kind == PRODUCT or (kind == AND and position < count - 1))


cdef int weigh_gate(
    _Algebra algebra, int kind, bint falsity, const int32_t* inputs, int32_t count, Polynomial* values, Polynomial* out
) except -1 nogil:
    cdef Polynomial term, defined
    cdef vector[Polynomial] factors
    cdef int32_t i
    if kind == SUM:
        for i in range(count):
            algebra.add(out, &values[inputs[i] ^ falsity])
    elif kind == DECISION:
        for i in range(2):
            term = values[inputs[0] ^ i]
            algebra.multiply(&term, &values[inputs[1 + i] ^ falsity])
            algebra.add(out, &term)
    elif not falsity:
        for i in range(count):
            factors.push_back(values[inputs[i]])
        algebra.multiply_all(factors, out)
    else:  # by the first input that is false
        set_term(&defined, 0, 1)
        for i in range(count - 1, -1, -1):
            algebra.multiply(out, &values[inputs[i]])
            term = values[inputs[i] ^ 1]
            if kind == PRODUCT:
                algebra.multiply(&term, &defined)
            algebra.add(out, &term)
            if kind == PRODUCT and i:
                term = values[inputs[i]]
                algebra.add(&term, &values[inputs[i] ^ 1])
                algebra.multiply(&defined, &term)
    return 0


def weigh(
    Graph circuit, const int32_t[::1] roots, const double[:, ::1] weights, const int64_t[::1] powers,
    bint by_maximum, Budget budget,
):
    """The distribution of the total power of the true leaves in the worlds where each root is true.

    `weights` has a row (true, false) for each leaf. Wherever a root is true, the other leaves must determine each leaf
    that has a power: then no branch that counts skips one, and the circuit need not be smooth.
    """
    cdef _Algebra algebra = _Algebra(by_maximum, budget)
    cdef vector[Polynomial] values  # by literal
    cdef Ints uses
    cdef int32_t literal, node, count, i, side, other, kind
    cdef const int32_t* inputs
    if not weights.shape[0] == powers.shape[0] == circuit.first_gate - FIRST_LEAF:
        raise ValueError("each leaf needs its weights and its power")
    budget.afford(2 * <int64_t>circuit.end() * (sizeof(Polynomial) + 4))
    with nogil:
        values.resize(2 * circuit.end())
        fill(uses, 2 * circuit.end(), 0)
        for i in range(roots.shape[0]):
            uses[roots[i]] += 1
        for literal in range(2 * circuit.end() - 1, 2 * circuit.first_gate - 1, -1):
            if uses[literal]:
                node, side = literal >> 1, literal & 1
                kind = circuit.kinds[node - circuit.first_gate]
                inputs, count = circuit.inputs_of(node), circuit.arity(node)
                for i in range(count):
                    for other in range(2):
                        uses[inputs[i] ^ side ^ other] += reads(kind, side, i, count, other)

        set_term(&values[TRUE], 0, 1)
        for literal in range(2 * FIRST_LEAF, 2 * circuit.end()):
            node, side = literal >> 1, literal & 1
            if not uses[literal]:
                continue
            if node < circuit.first_gate:
                set_term(&values[literal], 0 if side else powers[node - FIRST_LEAF], weights[node - FIRST_LEAF, side])
                algebra.held += 16 * values[literal].terms.size()
                continue
            kind, inputs, count = circuit.kinds[node - circuit.first_gate], circuit.inputs_of(node), circuit.arity(node)
            weigh_gate(algebra, kind, side, inputs, count, values.data(), &values[literal])
            algebra.held += 16 * values[literal].terms.size()
            budget.afford(algebra.held)
            for i in range(count):
                for other in range(2):
                    if reads(kind, side, i, count, other):
                        uses[inputs[i] ^ side ^ other] -= 1
                        if not uses[inputs[i] ^ side ^ other]:
                            algebra.held -= 16 * values[inputs[i] ^ side ^ other].terms.size()
                            release(&values[inputs[i] ^ side ^ other])
        for i in range(roots.shape[0]):
            algebra.emit(&values[roots[i]])
    return algebra.output()


def running_totals(const int64_t[::1] offsets, const double[::1] weights):
    """For each term, the weight of its polynomial up to it, and the weight after it. Neither is a difference."""
    cdef Floats below, above
    cdef int64_t i, term
    with nogil:
        below.resize(weights.shape[0])
        above.resize(weights.shape[0])
        for i in range(offsets.shape[0] - 1):
            for term in range(offsets[i], offsets[i + 1]):
                below[term] = weights[term] + (below[term - 1] if term > offsets[i] else 0)
            for term in range(offsets[i + 1] - 1, offsets[i], -1):
                above[term - 1] = above[term] + weights[term]
    return to_array(below), to_array(above)
