"""The choice of a method for a core: they take turns, under growing limits of counted work, until one finishes.

No method wins everywhere. Elimination can forecast its work, and its share grows as the work done comes near that
forecast, so it runs almost alone on a narrow core and hardly at all on a wide one. The others have shares by whether
the core is flat, nested or stepwise, and the frontier's grows while its states stay few. The outcome depends on the
core alone.
"""

cimport cython
from libc.math cimport fmax, fmin

from ..base.common cimport Ints
from .apply cimport Apply
from .coverage cimport Coverage
from .method cimport Method
from .search cimport Search
from .variable_orders cimport HEAVIEST_FIRST, LATEST_FIRST
from .word_search cimport MOST_TUPLES

# Unless it says otherwise, a constant was tuned on the families of the benchmarks and on industrial fault trees.
cdef enum:
    FIRST_TURN = 1 << 9  # This is the work of one share. Less wastes less on small cores, but switches more often.
    HEAD_START = 24  # Elimination, or an OBDD on a dense core, gets this for each edge, which finishes narrow cores.
    DENSE = 32  # A dense core has so many edges for each variable.
    LEAST_SHARE = 2  # Elimination has this share however bad its forecast is, because zeros may make it far cheaper.
    GREATEST_SHARE = 2048  # The others keep about one part in fifty, in case its forecast is too good.
    UNRIVALLED = 1 << 30  # This is the share of a method that either declines at once or is nearly linear.
    SHARE_AT_FORECAST = 8192  # The greater this is, the sooner elimination takes over.
    HASTE = 12  # The frontier's share doubles once the work done is one part in this many of its forecast.
    GREATEST_HASTE = 85  # Its share grows by at most this factor.
    PATIENCE = 1 << 20  # On a flat core, the small shares have halved after this much work.
    TRIAL = 32  # Clauses are strengthened once this much work for each edge, about what that costs, was not enough.
    STEP = 12  # A stepwise core has more edges than this for each variable, and is deep too.
    LARGE = 1 << 22  # So many bytes are worth giving back.

cdef enum:
    FLAT, NESTED, STEPWISE


cdef int32_t kind_of(Core core) except -1 nogil:
    """A stepwise core is a computation that updates many gates with each variable, as a recursion gives."""
    cdef Ints depth
    cdef int32_t node, j, deepest = 0
    depth.assign(core.graph.end(), 0)
    for node in range(core.graph.first_gate, core.graph.end()):
        for j in range(core.graph.arity(node)):
            depth[node] = max(depth[node], 1 + depth[core.graph.inputs_of(node)[j] >> 1])
        deepest = max(deepest, depth[node])
    if deepest <= 1:
        return FLAT
    if 2 * deepest >= core.variable_count() and core.graph.inputs.size() > STEP * <size_t>core.variable_count():
        return STEPWISE if core.outputs.empty() else NESTED
    return NESTED


@cython.final
cdef class Portfolio:
    def __init__(self, Core core, CircuitWriter writer, allowed):
        cdef Competitor competitor
        self.core, self.writer, self.elimination = core, writer, Elimination(core, writer.budget)
        self.strengthener = Strengthener(core, writer.budget)
        self.frontier, self.names, self.methods = Frontier(core, writer.budget), [], []
        # The shares are for a flat, a nested and a stepwise core. A method may have a head start on a dense one.
        for name, method, shares, dense_start in [
            ("coverage", Coverage(core, writer.budget), (UNRIVALLED,) * 3, False),
            ("elimination", self.elimination, (0, 0, 0), False),
            ("search", Search(core, writer.budget, self.elimination.decomposition), (32, 8, 1), False),
            ("obdd", Apply(core, writer.budget, HEAVIEST_FIRST), (1, 16, 1), False),
            ("obdd", Apply(core, writer.budget, LATEST_FIRST), (2, 4, 4), True),
            ("frontier", self.frontier, (1, 6, 96), False),
        ]:
            if name in allowed:
                self.names.append(name)
                self.methods.append(method)
                competitor.method, competitor.shares = <void*>method, shares
                competitor.dense_start, competitor.follows_order = dense_start, name == "search"
                self.competitors.push_back(competitor)

    cdef int32_t find_winner(self, int64_t limit) except -2 nogil:
        """The competitor that finishes, or -1 if work or memory runs out. The writer is charged for the work of all."""
        cdef int64_t start = self.writer.work, trial = TRIAL * self.core.graph.inputs.size() + 64 * FIRST_TURN
        cdef int32_t kind = kind_of(self.core), winner
        if kind == FLAT and trial < limit and self.strengthener.suits():
            winner = self.race(trial, kind)
            if winner >= 0:
                return winner
            self.strengthener.run()
            self.writer.work += self.strengthener.work
        return self.race(limit - (self.writer.work - start), kind)

    cdef int32_t race(self, int64_t limit, int32_t kind) except -2 nogil:
        cdef int64_t spent = 0, before, work, room
        cdef double turn = FIRST_TURN, share
        cdef int32_t i
        cdef bint finished, alive = True
        cdef bint dense = self.core.graph.inputs.size() > DENSE * <size_t>self.core.variable_count()
        cdef Competitor competitor, other
        self.elimination.decomposition.attempts = 0
        for competitor in self.competitors:
            (<Method>competitor.method).reset()
        while alive:
            alive = False
            for i in range(<int32_t>self.competitors.size()):
                competitor = self.competitors[i]
                if (<Method>competitor.method).given_up:
                    continue
                alive, before = True, (<Method>competitor.method).work
                if competitor.follows_order and self.is_ordering() and self.core.variable_count() > MOST_TUPLES:
                    continue
                share = competitor.shares[kind]
                if kind == FLAT and 0 < share <= LEAST_SHARE:  # Where a diagram wins on a flat core, it wins early.
                    share /= 1 + spent / <double>PATIENCE
                work = <int64_t>(turn * (share or self.share_of_elimination(spent)))
                if competitor.method == <void*>self.frontier and before:
                    share *= fmin((HASTE * spent / self.frontier.forecast()) ** 2, GREATEST_HASTE)
                    work += <int64_t>fmin(turn * share, before)  # The forecast is made anew each time the work doubles.
                if not before and kind != STEPWISE and (competitor.dense_start if dense else not share):
                    work += 16 * FIRST_TURN + HEAD_START * self.core.graph.inputs.size()
                room = self.writer.allowance - self.writer.graph.size_in_bytes()
                for other in self.competitors:
                    if other.method != competitor.method:
                        room -= (<Method>other.method).size_in_bytes()
                finished = (<Method>competitor.method).take_turn(before + min(work, limit - spent + 1), room)
                spent += (<Method>competitor.method).work - before
                self.writer.work += (<Method>competitor.method).work - before
                if spent > limit:
                    return -1
                if finished:
                    return i
                if (<Method>competitor.method).given_up:
                    (<Method>competitor.method).release()
            turn = fmax(turn * 1.25, spent / 128.0) if turn < 1e12 else turn
        return -1

    cdef bint is_ordering(self) noexcept nogil:
        """Whether elimination is still at its first order."""
        return self.elimination.started and not (self.elimination.given_up or self.elimination.decomposition.attempts)

    cdef double share_of_elimination(self, int64_t spent) noexcept nogil:
        if not self.elimination.decomposition.attempts:
            return 8 * LEAST_SHARE
        cdef double reached = spent / self.elimination.decomposition.cost
        return fmin(LEAST_SHARE + SHARE_AT_FORECAST * reached * reached, GREATEST_SHARE)

    cdef int32_t width(self) noexcept nogil:
        """Of the last core, or 0 if it was compiled before that was known."""
        return self.elimination.decomposition.width if self.elimination.decomposition.attempts else 0

    cdef int release(self) except -1 nogil:
        cdef Competitor competitor
        for competitor in self.competitors:
            if (<Method>competitor.method).size_in_bytes() > LARGE:
                (<Method>competitor.method).release()
        return 0
