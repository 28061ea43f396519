"""The lineage of the pieces of a timeline: each is the disjunction of the intervals that cover it.

The pieces are halved again and again, as in a segment tree. An interval joins the disjunction of each largest range
that it covers, and a range hands its disjunction down to its halves. So n intervals make O(n) gates and O(n log n)
edges, and the inputs of a gate never share an interval. Conjuncts that all the intervals of a stack have, such as a
joined row without a time, are taken out first and put back on each piece.
"""

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport binary_search, sort
from libcpp.vector cimport vector

from ..base.budget cimport Budget, spend
from ..base.common cimport FALSE, TRUE, Ints, fill, make_room, to_array
from ..base.graph cimport Graph

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    # Up to this many pieces times intervals, each piece gets one plain disjunction: more edges, but fewer gates.
    FLAT = 96
    STACK = 8  # Fewer intervals than this do not repay the gates that factoring adds.


cdef struct Interval:
    int32_t first
    int32_t end
    int32_t literal


cdef struct Range:
    int32_t first
    int32_t end
    int32_t above  # the disjunction of the intervals that cover a range around this one
    int64_t begin  # where the intervals of the enclosing range stand on the stack
    int64_t stop


cdef inline bint has_lower_literal(const Interval& a, const Interval& b) noexcept nogil:
    return a.literal < b.literal


def cover(
    Graph graph not None, const int32_t[::1] firsts not None, const int32_t[::1] ends not None,
    const int32_t[::1] literals not None, int32_t count, Budget budget not None,
):
    """A literal for each of `count` pieces. Interval i covers firsts[i] to ends[i] - 1, and `firsts` is sorted."""
    cdef Py_ssize_t size = firsts.shape[0], i = 0
    cdef vector[Interval] stack
    cdef vector[Range] ranges
    cdef Ints pieces, inputs, common
    cdef int32_t first, end, piece
    cdef int64_t since_poll = 0
    if ends.shape[0] != size or literals.shape[0] != size:
        raise ValueError("each interval needs a first piece, an end and a literal")
    for i in range(size):
        if not (firsts[i - 1] if i else 0) <= firsts[i] < ends[i] <= count:
            raise ValueError("the intervals must be in order, and cover some of the pieces")
    with nogil:
        fill(pieces, count, FALSE)
        make_room(inputs, 64)
        i = 0
        while i < size:  # one run of overlapping intervals at a time
            stack.clear()
            first, end = firsts[i], ends[i]
            while i < size and firsts[i] < end:
                stack.push_back(Interval(firsts[i], ends[i], literals[i]))
                end = max(end, ends[i])
                i += 1
            take_common(graph, stack, common, inputs)
            sort(stack.begin(), stack.end(), has_lower_literal)  # so the inputs of each gate come in order
            ranges.push_back(Range(first, end, FALSE, 0, stack.size()))
            while not ranges.empty():
                spend(budget, &since_poll, 16 + ranges.back().stop - ranges.back().begin)
                if not since_poll:
                    budget.afford(graph.size_in_bytes())
                halve(graph, ranges, stack, inputs, pieces)
            for piece in range(first, first if common.empty() else end):
                inputs = common
                inputs.push_back(pieces[piece])
                pieces[piece] = graph.conjoin(inputs.data(), inputs.size())
    return to_array(pieces)


cdef int take_common(Graph graph, vector[Interval]& stack, Ints& common, Ints& rest) except -1 nogil:
    """Move the conjuncts that every interval has into `common`."""
    cdef size_t i
    cdef int32_t literal
    common.clear()
    for i in range(stack.size() if stack.size() >= STACK else 0):
        literal = stack[i].literal
        if literal & 1 or not graph.is_gate(literal):
            common.clear()
        elif i == 0:
            common.assign(graph.inputs_of(literal >> 1), graph.inputs_of(literal >> 1) + graph.arity(literal >> 1))
        else:
            select(common.data(), common.size(), graph.inputs_of(literal >> 1), graph.arity(literal >> 1), True, rest)
            common.swap(rest)
        if common.empty():
            return 0
    for i in range(0 if common.empty() else stack.size()):
        literal = stack[i].literal
        select(graph.inputs_of(literal >> 1), graph.arity(literal >> 1), common.data(), common.size(), False, rest)
        stack[i].literal = graph.conjoin(rest.data(), rest.size())
    return 0


cdef int select(
    const int32_t* items, size_t count, const int32_t* others, size_t other_count, bint shared, Ints& chosen
) except -1 nogil:
    """The items that are among the sorted others, or those that are not."""
    cdef size_t i
    chosen.clear()
    for i in range(count):
        if binary_search(others, others + other_count, items[i]) == shared:
            chosen.push_back(items[i])
    return 0


cdef int halve(Graph graph, vector[Range]& ranges, vector[Interval]& stack, Ints& inputs, Ints& pieces) except -1 nogil:
    """Take the last range. Give its pieces their literals, or else put its halves in its place."""
    cdef Range part = ranges.back()
    cdef Interval interval
    cdef int32_t piece, middle, above
    cdef int64_t i
    cdef size_t covering
    cdef bint flat
    ranges.pop_back()
    stack.resize(part.stop)
    inputs.clear()
    for i in range(part.begin, part.stop):
        interval = stack[i]
        if interval.first <= part.first and part.end <= interval.end:
            inputs.push_back(interval.literal)
        elif interval.first < part.end and part.first < interval.end:
            stack.push_back(interval)
    inputs.push_back(part.above)
    flat = (<int64_t>stack.size() - part.stop) * (part.end - part.first) <= FLAT
    if flat and inputs.size() * (part.end - part.first) <= FLAT:
        covering = inputs.size()
    else:
        above = graph.disjoin(inputs.data(), inputs.size())
        inputs.assign(1, above)
        covering = 1
        if not flat and above != TRUE:
            middle = part.first + (part.end - part.first) // 2
            ranges.push_back(Range(middle, part.end, above, part.stop, stack.size()))
            ranges.push_back(Range(part.first, middle, above, part.stop, stack.size()))
            return 0
        if above == TRUE:
            stack.resize(part.stop)
    for piece in range(part.first, part.end):
        inputs.resize(covering)
        for i in range(<int64_t>covering):  # `disjoin` reorders what it is given
            inputs.push_back(<int32_t>inputs[i])
        for i in range(part.stop, <int64_t>stack.size()):
            if stack[i].first <= piece < stack[i].end:
                inputs.push_back(stack[i].literal)
        pieces[piece] = graph.disjoin(inputs.data() + covering, inputs.size() - covering)
    return 0
