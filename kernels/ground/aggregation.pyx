"""The lineage of aggregates: their values, their comparisons with a bound, and ranks.

Each function takes runs of rows. Run r is offsets[r] to offsets[r + 1] - 1, and a row is there if its literal holds.
All three make ordered decision diagrams over the rows of a run. One that needs more than `limit` nodes gives None.
"""

from cython.operator cimport dereference, predecrement
from libc.math cimport INFINITY, nextafterl
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.map cimport map
from libcpp.vector cimport vector

from ..base.budget cimport Budget, spend
from ..base.common cimport FALSE, TRUE, Ints, Longs, fill, mix, to_array
from ..base.graph cimport Graph


cdef inline int32_t both(Graph graph, int32_t one, int32_t other) except -1 nogil:
    cdef int32_t[2] inputs = [one, other]
    return graph.conjoin(inputs, 2)


cdef inline int32_t either(Graph graph, int32_t one, int32_t other) except -1 nogil:
    return both(graph, one ^ 1, other ^ 1) ^ 1


cdef check_runs(const int32_t[::1] offsets, Py_ssize_t rows):
    cdef Py_ssize_t run
    if not offsets.shape[0] or offsets[0] or offsets[offsets.shape[0] - 1] != rows:
        raise ValueError("the runs must cover the rows")
    for run in range(offsets.shape[0] - 1):
        if offsets[run] > offsets[run + 1]:
            raise ValueError("the offsets must not fall")


cdef struct Layer:
    Longs cells  # The states, end to end.
    Ints literals
    Ints slots  # A hash table of the positions of the states.


def states(
    Graph graph not None, const int32_t[::1] offsets not None, const int32_t[::1] literals not None,
    const int64_t[:, ::1] steps not None, const uint8_t[::1] by_maximum not None, int64_t limit, Budget budget not None,
):
    """The states in which each run can end, as (runs, cells, literals). One state may be listed more than once.

    A state starts as zeros. A row that is there adds its steps to the cells, or raises those that go `by_maximum`.
    """
    cdef Py_ssize_t width = steps.shape[1], run, row, at, cell
    cdef Layer now, then
    cdef Longs state, ahead, found_cells
    cdef Ints found_runs, found_literals
    cdef int32_t literal, holds
    cdef int64_t since_poll = 0
    cdef int64_t* old
    cdef bint settled, changes
    check_runs(offsets, literals.shape[0])
    if steps.shape[0] != literals.shape[0] or by_maximum.shape[0] != width or not width:
        raise ValueError("each row needs a step for each cell")
    with nogil:
        fill(state, width, 0)
        for run in range(offsets.shape[0] - 1):
            # For each row and cell, the most that this row or a later one can do to it.
            fill(ahead, (offsets[run + 1] - offsets[run] + 1) * width, 0)
            for row in reversed(range(offsets[run], offsets[run + 1])):
                at = (row - offsets[run]) * width
                for cell in range(width):
                    ahead[at + cell] = max(ahead[at + width + cell], steps[row, cell], -steps[row, cell])
            fill(now.cells, width, 0)
            fill(now.literals, 1, TRUE)
            for row in range(offsets[run], offsets[run + 1] + 1):
                limit -= now.literals.size()
                if limit < 0:
                    with gil:
                        return None
                spend(budget, &since_poll, 16 * now.literals.size())
                if not since_poll:
                    budget.afford(graph.size_in_bytes())
                empty(then, 2 * now.literals.size())
                for at in range(<Py_ssize_t>now.literals.size()):
                    old, holds, settled = now.cells.data() + at * width, now.literals[at], True
                    for cell in range(width):
                        settled &= ahead[(row - offsets[run]) * width + cell] <= (old[cell] if by_maximum[cell] else 0)
                    if settled:
                        found_runs.push_back(run)
                        found_literals.push_back(holds)
                        found_cells.insert(found_cells.end(), old, old + width)
                        continue
                    literal, changes = literals[row], False
                    for cell in range(width):
                        if by_maximum[cell]:
                            state[cell] = max(old[cell], steps[row, cell])
                        else:
                            state[cell] = old[cell] + steps[row, cell]
                        changes |= state[cell] != old[cell]
                    if changes:
                        reach(graph, then, state.data(), width, both(graph, holds, literal))
                    reach(graph, then, old, width, both(graph, holds, literal ^ 1) if changes else holds)
                now.cells.swap(then.cells)
                now.literals.swap(then.literals)
    return to_array(found_runs), to_array(found_cells).reshape(-1, width), to_array(found_literals)


cdef int empty(Layer& layer, size_t room) except -1 nogil:
    cdef size_t size = 4
    while size < 2 * room:
        size *= 2
    layer.cells.clear()
    layer.literals.clear()
    return fill(layer.slots, size, -1)


cdef int reach(Graph graph, Layer& layer, int64_t* state, Py_ssize_t width, int32_t literal) except -1 nogil:
    """The state is reached, among other ways, where the literal holds."""
    cdef uint64_t code = 0
    cdef size_t slot, mask = layer.slots.size() - 1
    cdef Py_ssize_t cell, at
    if literal == FALSE:
        return 0
    for cell in range(width):
        code = mix(mix(code, state[cell]), state[cell] >> 32)
    slot = code & mask
    while layer.slots[slot] >= 0:
        at, cell = layer.slots[slot], 0
        while cell < width and layer.cells[at * width + cell] == state[cell]:
            cell += 1
        if cell == width:
            literal = either(graph, layer.literals[at], literal)
            layer.literals[at] = literal
            return 0
        slot = (slot + 1) & mask
    layer.slots[slot] = layer.literals.size()
    layer.literals.push_back(literal)
    layer.cells.insert(layer.cells.end(), state, state + width)
    return 0


def ranks(
    Graph graph not None, const int32_t[::1] offsets not None, const int32_t[::1] literals not None,
    const uint8_t[::1] tied not None, bint dense, bint numbered, int64_t first, int64_t last, int64_t limit,
    Budget budget not None,
):
    """The rows whose rank can be from `first` to `last`, as (rows, ranks, literals). A row is `tied` to the one before.

    If they are `numbered`, a row is listed with each rank that it can have, and otherwise once. A sequential counter
    (Sinz, 2005) tells how many earlier rows are there, or with `dense` how many sets of tied rows.
    """
    cdef Ints at_least, found_rows, found_ranks, found_literals
    cdef Py_ssize_t run, start, end, row, rank, beyond, certain
    cdef int32_t literal
    cdef int64_t since_poll = 0, counted = last if numbered or last < literals.shape[0] else first - 1
    check_runs(offsets, literals.shape[0])
    if tied.shape[0] != literals.shape[0] or first < 1:
        raise ValueError("each row needs to be tied or not, and ranks start at 1")
    with nogil:
        for run in range(offsets.shape[0] - 1):
            fill(at_least, 1, TRUE)
            end, certain = offsets[run], 0  # The counter starts with `certain` + 1 constants.
            while end < offsets[run + 1] and certain < last:
                start, end = end, end + 1
                while end < offsets[run + 1] and tied[end]:
                    end += 1
                limit -= (end - start) * (<int64_t>at_least.size() - certain)
                if limit < 0:
                    with gil:
                        return None
                spend(budget, &since_poll, 16 * (end - start) * (at_least.size() - certain))
                for row in range(start, end):
                    for rank in range(max(first, certain + 1), min(last, at_least.size()) + 1):
                        beyond = rank if numbered else last
                        literal = at_least[beyond] ^ 1 if beyond < <Py_ssize_t>at_least.size() else TRUE
                        found_rows.push_back(row)
                        found_ranks.push_back(rank)
                        found_literals.push_back(both(graph, literals[row], both(graph, at_least[rank - 1], literal)))
                        if not numbered:
                            break
                literal = FALSE
                for row in range(start, end):
                    literal = either(graph, literal, literals[row]) if dense else literals[row]
                    if not dense or row == end - 1:
                        if <int64_t>at_least.size() <= counted:
                            at_least.push_back(FALSE)
                        count_one_more(graph, at_least, certain, literal)
                        certain += certain + 1 < <Py_ssize_t>at_least.size() and at_least[certain + 1] == TRUE
    return to_array(found_rows), to_array(found_ranks), to_array(found_literals)


cdef int count_one_more(Graph graph, Ints& at_least, Py_ssize_t certain, int32_t literal) except -1 nogil:
    cdef Py_ssize_t count
    cdef int32_t reached
    for count in reversed(range(certain + 1, <Py_ssize_t>at_least.size())):
        reached = either(graph, at_least[count], both(graph, literal, at_least[count - 1]))
        at_least[count] = reached
    return 0


cdef struct Summand:
    double weight
    int32_t literal
    int32_t position


cdef struct Band:
    # The rows from one level on pass each bound from `low` up to `high`, that excluded, where the literal holds.
    long double low
    long double high
    int32_t literal


cdef struct Task:
    Py_ssize_t level
    long double bound


cdef inline bint is_heavier(const Summand& one, const Summand& other) noexcept nogil:
    return one.weight > other.weight or (one.weight == other.weight and one.position < other.position)


def thresholds(
    Graph graph not None, const int32_t[::1] offsets not None, const int32_t[::1] literals not None,
    const double[::1] weights not None, const double[::1] bounds not None, int64_t limit, Budget budget not None,
):
    """For each run, the literal that says that the weights of its rows add up to more than its bound.

    Each node is made once for the whole interval of bounds that it serves, so the diagram is reduced as it is made
    (Abío, Nieuwenhuis, Oliveras and Rodríguez-Carbonell, SAT 2011). The heaviest rows are decided first.
    """
    cdef vector[Summand] terms
    cdef vector[long double] rest
    cdef vector[map[long double, Band]] known
    cdef vector[Task] tasks
    cdef Ints found
    cdef Band node, without, with_it
    cdef Task task
    cdef Summand term
    cdef Py_ssize_t run, row
    cdef long double bound
    cdef int64_t since_poll = 0
    check_runs(offsets, literals.shape[0])
    if weights.shape[0] != literals.shape[0] or bounds.shape[0] != offsets.shape[0] - 1:
        raise ValueError("each row needs a weight, and each run a bound")
    with nogil:
        for run in range(bounds.shape[0]):
            terms.clear()
            bound = bounds[run]
            for row in range(offsets[run], offsets[run + 1]):
                term = Summand(weights[row], literals[row], row)
                if term.weight < 0:
                    bound -= term.weight
                    term.weight, term.literal = -term.weight, term.literal ^ 1
                if term.literal == TRUE:
                    bound -= term.weight
                elif term.literal != FALSE and term.weight > 0:
                    terms.push_back(term)
            sort(terms.begin(), terms.end(), is_heavier)
            rest.assign(terms.size() + 1, 0)
            for row in reversed(range(<Py_ssize_t>terms.size())):
                rest[row] = rest[row + 1] + terms[row].weight
            known.clear()
            known.resize(terms.size() + 1)
            if not find(known[0], rest[0], bound, node):
                tasks.push_back(Task(0, bound))
            while not tasks.empty():
                task = tasks.back()
                term, row = terms[task.level], task.level + 1
                if not find(known[row], rest[row], task.bound, without):
                    tasks.push_back(Task(row, task.bound))
                elif not find(known[row], rest[row], task.bound - term.weight, with_it):
                    tasks.push_back(Task(row, task.bound - term.weight))
                else:
                    limit -= 1
                    if limit < 0:
                        with gil:
                            return None
                    spend(budget, &since_poll, 64)
                    # Rounding must not leave the bound that was asked for outside its own interval.
                    node.low = min(task.bound, max(without.low, with_it.low + term.weight))
                    node.high = max(nextafterl(task.bound, INFINITY), min(without.high, with_it.high + term.weight))
                    node.literal = without.literal
                    if with_it.literal != without.literal:
                        node.literal = either(graph, without.literal, both(graph, term.literal, with_it.literal))
                    remember(known[task.level], node)
                    tasks.pop_back()
            found.push_back(node.literal)
    return to_array(found)


cdef int remember(map[long double, Band]& known, Band node) except -1 nogil:
    """Nodes are filed by their low ends. Where rounding makes two intervals overlap, the later one prevails."""
    cdef map[long double, Band].iterator other = known.lower_bound(node.low)
    while other != known.end() and dereference(other).first < node.high:
        node.high = max(node.high, dereference(other).second.high)
        other = known.erase(other)
    known[node.low] = node
    return 0


cdef inline bint find(map[long double, Band]& known, long double rest, long double bound, Band& node) noexcept nogil:
    cdef map[long double, Band].iterator above
    if bound < 0:
        node.low, node.high, node.literal = -INFINITY, 0, TRUE
    elif bound >= rest:
        node.low, node.high, node.literal = rest, INFINITY, FALSE
    else:
        above = known.upper_bound(bound)
        if above == known.begin():
            return False
        predecrement(above)
        node.low, node.high = dereference(above).second.low, dereference(above).second.high
        node.literal = dereference(above).second.literal
    return bound < node.high
