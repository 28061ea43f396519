"""One step of compilation on a residual formula: into independent factors, or else into the cases of one variable."""

from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from ..base.common cimport FIRST_LEAF, TRUE, Bytes, fill, find_root, unite
from .chance cimport Chance, both, signed_by
from .residual cimport ATOM, GATE, Node


cdef int factor(Residual residual, Ints& factors) except -1 nogil:
    """Find independent formulas, each simpler than the root, whose conjunction it is. False if there are none."""
    cdef Ints conjuncts
    factors.clear()
    flatten(residual, conjuncts)
    residual.spend(2 * (residual.nodes.size() + residual.inputs.size()))
    return (
        propagate(residual, conjuncts, factors)
        or separate(residual, conjuncts, factors)
        or pull_out_common(residual, conjuncts, factors)
    )


cdef int flatten(Residual residual, Ints& conjuncts) except -1 nogil:
    cdef Bytes required
    cdef int32_t literal, edge
    cdef const Node* node
    fill(required, 2 * residual.nodes.size(), 0)
    required[2 * residual.root] = True
    for literal in range(2 * residual.root, 2 * FIRST_LEAF - 1, -1):
        node = &residual.nodes[literal >> 1]
        if required[literal] and node.role == GATE and not literal & 1:
            for edge in range(node.start, node.stop):
                required[residual.inputs[edge]] = True
        elif required[literal]:
            conjuncts.push_back(literal)
    return 0


cdef int choose(Residual residual, int32_t variable, int32_t chosen) except -1 nogil:
    """Fix every alternative of a variable: only the chosen node is true."""
    while variable:
        residual.images[variable] = variable == chosen
        variable = residual.nodes[variable].sibling
    return 0


cdef int propagate(Residual residual, Ints& conjuncts, Ints& factors) except -1 nogil:
    """A conjunct that is a shared atom is a factor, and is true in the rest."""
    cdef int32_t literal
    cdef const Node* node
    residual.unfix()
    for literal in conjuncts:
        node = &residual.nodes[literal >> 1]
        if node.role == ATOM and node.shared and not (node.grouped and literal & 1):
            if residual.images[literal >> 1] > TRUE:  # a conjunct that contradicts an earlier one makes the rest false
                choose(residual, node.variable, 0 if literal & 1 else literal >> 1)
                factors.push_back(residual.original(literal))
    if factors.empty():
        return False
    factors.push_back(residual.restricted())
    return True


cdef int separate(Residual residual, Ints& conjuncts, Ints& factors) except -1 nogil:
    cdef Ints parent, members
    cdef Bytes reached
    cdef vector[pair[int32_t, int32_t]] order
    cdef const Node* node
    cdef int32_t i, edge, literal
    fill(reached, residual.nodes.size(), 0)
    for i in range(residual.root + 1):
        parent.push_back(residual.nodes[i].variable)
    for literal in conjuncts:
        reached[literal >> 1] = True
    for i in range(residual.root, FIRST_LEAF - 1, -1):
        node = &residual.nodes[i]
        if reached[i] and node.role == GATE:
            for edge in range(node.start, node.stop):
                reached[residual.inputs[edge] >> 1] = True
                unite(parent.data(), i, residual.inputs[edge] >> 1)
    for literal in conjuncts:
        order.push_back(pair[int32_t, int32_t](find_root(parent.data(), literal >> 1), residual.original(literal)))
    sort(order.begin(), order.end())
    if order.front().first == order.back().first:
        return False
    for i in range(<int32_t>order.size()):
        members.push_back(order[i].second)
        if i + 1 == <int32_t>order.size() or order[i + 1].first != order[i].first:
            factors.push_back(residual.formulas.graph.conjoin(members.data(), members.size()))
            members.clear()
    return True


cdef int pull_out_common(Residual residual, Ints& conjuncts, Ints& factors) except -1 nogil:
    """(x & a) | (x & b) is x & (a | b)."""
    cdef Ints counts, common, rests, rest
    cdef const Node* node
    cdef int32_t literal, edge, everywhere = conjuncts.size()
    fill(counts, 2 * residual.nodes.size(), 0)
    for literal in conjuncts:
        node = &residual.nodes[literal >> 1]
        if node.role != GATE:
            counts[literal ^ 1] += 1
            continue
        for edge in range(node.start, node.stop):
            counts[residual.inputs[edge]] += 1
    for literal in range(<int32_t>counts.size()):
        if counts[literal] == everywhere:
            common.push_back(residual.original(literal))
    if common.empty():
        return False
    for literal in conjuncts:
        node = &residual.nodes[literal >> 1]
        rest.clear()
        for edge in range(node.start, node.stop if node.role == GATE else node.start):
            if counts[residual.inputs[edge]] < everywhere:
                rest.push_back(residual.original(residual.inputs[edge]))
        rests.push_back(residual.formulas.graph.conjoin(rest.data(), rest.size()))
    common.push_back(residual.formulas.graph.disjoin(rests.data(), rests.size()))
    factors.push_back(residual.formulas.graph.conjoin(common.data(), common.size()) ^ 1)
    return True


cdef int branch(Residual residual, Ints& cases, Floats& weights) except -1 nogil:
    """The formula under each value of its most entangled variable, with the chances of those values."""
    cdef int32_t variable = most_entangled(residual), chosen = variable
    cdef Node first = residual.nodes[variable]
    cdef double weight
    cases.clear()
    weights.clear()
    while True:
        weight = residual.nodes[chosen].chance.yes if chosen else first.choice.no if first.grouped else first.chance.no
        residual.unfix()
        choose(residual, variable, chosen)
        if weight:
            weights.push_back(weight)
            cases.push_back(residual.restricted())
        if not chosen:
            return 0
        chosen = residual.nodes[chosen].sibling


cdef int32_t most_entangled(Residual residual) except -1 nogil:
    """The variable to branch on: the one for which treating its occurrences as independent errs most.

    To second order, that error is its variance times the products of their derivatives, two at a time: the square of
    the sum over paths, less the sum of the squares.
    """
    cdef vector[Chance] chances
    cdef Floats sums, squares, later
    cdef const Node* node
    cdef int32_t i, edge, literal, best = 0
    cdef double own, earlier, slope, score, highest = -1
    chances.resize(residual.nodes.size(), Chance(1, 0))
    for i in range(FIRST_LEAF, residual.root + 1):
        node = &residual.nodes[i]
        if node.role != GATE:
            chances[i] = node.chance
            continue
        for edge in range(node.start, node.stop):
            chances[i] = both(chances[i], signed_by(chances[residual.inputs[edge] >> 1], residual.inputs[edge]))
    fill(sums, residual.nodes.size(), 0)
    fill(squares, residual.nodes.size(), 0)
    fill(later, residual.inputs.size(), 1)
    sums[residual.root] = squares[residual.root] = 1
    for i in range(residual.root, FIRST_LEAF - 1, -1):
        node = &residual.nodes[i]
        if node.role == GATE:
            for edge in range(node.stop - 1, node.start, -1):
                literal = residual.inputs[edge]
                later[edge - 1] = later[edge] * signed_by(chances[literal >> 1], literal).yes
            earlier = 1
            for edge in range(node.start, node.stop):
                literal = residual.inputs[edge]
                own = signed_by(chances[literal >> 1], literal).yes
                # At the root the product of all the inputs, which may underflow, is a common factor and is left out.
                slope = earlier * later[edge] if i < residual.root else 1 / max(own, 1e-3)
                sums[literal >> 1] += sums[i] * slope
                squares[literal >> 1] += squares[i] * slope * slope
                earlier *= own
        elif node.role == ATOM and node.shared:
            score = node.chance.yes * node.chance.no * (sums[i] * sums[i] - (0 if node.grouped else squares[i]))
            score = max(0.0, score) + 1e-300 * node.uses
            if not score <= highest:
                highest, best = score, node.variable
    residual.spend(4 * (residual.nodes.size() + residual.inputs.size()))
    return best
