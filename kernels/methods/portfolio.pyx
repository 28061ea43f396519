"""The choice of a method for a core: they take turns, under growing limits of counted work, until one finishes.

No method wins everywhere. Elimination can forecast its work, and its share grows as the work done comes near that
forecast, so it runs almost alone on a narrow core and hardly at all on a wide one. The others have shares by whether
the core is flat, nested or stepwise, and the frontier's grows while its states stay few. The outcome depends on the
core alone.
"""

cimport cython
from libc.math cimport fmax, fmin

from ..base.common cimport Ints
from .coverage cimport Coverage
from .disjointness cimport Disjointness
from .method cimport Method
from .search cimport Search
from .unions cimport Unions
from .variable_orders cimport EARLIEST_FIRST, HEAVIEST_FIRST, LATEST_FIRST, LEAVES_LAST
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
    HASTE = 18  # The frontier's share doubles once the work done is one part in this many of its forecast.
    GREATEST_HANDICAP = 8  # An OBDD that lags behind another keeps at least one part in this many of its share.
    FEW_VARIABLES = 48  # On a tangled core of so few, an OBDD goes first, because it needs no decomposition.
    TANGLED = 4  # Such a core has so many edges for each variable.
    OPENING = 200  # The OBDD then gets this much work for each edge. This was tuned on clusters of matching records.
    OPENING_EDGES = 512  # Further edges add nothing to that, or it would slow down recursions over few tuples.
    LEAST_TURN = 128  # With less work for a share, switching would cost more than the turn.
    PATIENCE = 1 << 20  # On a flat core, the small shares have halved after this much work.
    JOINT_PATIENCE = 1 << 22  # After this much work, the outputs of a wide recursion are left to be compiled apart.
    TRIAL = 32  # Clauses are strengthened once this much work for each edge, about what that costs, was not enough.
    STEP = 12  # A stepwise core has more edges than this for each variable, and is deep too.
    LARGE = 1 << 22  # So many bytes are worth giving back.

cdef double OUT_OF_REACH = 1e-9  # Annealing has never been seen to cut a forecast by this factor.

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
        return STEPWISE
    return NESTED


@cython.final
cdef class Portfolio:
    def __init__(self, Core core, CircuitWriter writer, allowed):
        cdef Competitor competitor
        self.core, self.writer, self.elimination = core, writer, Elimination(core, writer.budget)
        self.strengthener = Strengthener(core, writer.budget)
        self.frontier, self.names, self.methods = Frontier(core, writer.budget), [], []
        # The shares are for a flat, a nested and a stepwise core. With -1, it takes no part.
        # A method may have a head start on a dense core.
        for name, method, shares, dense_start in [
            ("coverage", Coverage(core, writer.budget), (UNRIVALLED,) * 3, False),
            ("disjointness", Disjointness(core, writer.budget), (UNRIVALLED,) * 3, False),
            ("unions", Unions(core, writer.budget), (UNRIVALLED,) * 3, False),
            ("elimination", self.elimination, (0, 0, 0), False),
            ("search", Search(core, writer.budget, self.elimination.decomposition), (32, 8, 1), False),
            ("obdd", Apply(core, writer.budget, HEAVIEST_FIRST), (1, 16, 1), False),
            ("obdd", Apply(core, writer.budget, LATEST_FIRST), (2, 6, 4), True),
            ("obdd", Apply(core, writer.budget, EARLIEST_FIRST), (-1, 6, -1), False),
            ("obdd", Apply(core, writer.budget, LEAVES_LAST), (-1, 6, -1), False),
            ("frontier", self.frontier, (1, 3, 96), False),
        ]:
            if name in allowed:
                self.names.append(name)
                self.methods.append(method)
                competitor.method, competitor.shares = <void*>method, shares
                competitor.dense_start, competitor.follows_order = dense_start, name == "search"
                competitor.is_obdd = name == "obdd"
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
        cdef int64_t edges = self.core.graph.inputs.size(), variables = self.core.variable_count(), work
        cdef double turn = FIRST_TURN, total = 1
        cdef int32_t i, count = self.competitors.size()
        cdef bint opening = kind != FLAT and variables <= FEW_VARIABLES and edges >= TANGLED * variables
        cdef bint dense = edges > DENSE * variables, first_round = True
        cdef bint joint_steps = kind == STEPWISE and not self.core.outputs.empty()
        cdef Competitor* competitor
        kind = NESTED if joint_steps else kind  # The frontier takes one output at a time.
        # Where elimination needs a second turn, a narrow OBDD often has a tenth of its gates. So the first gets a try.
        cdef int64_t head_start = HEAD_START * min(edges, <int64_t>OPENING_EDGES) if kind == NESTED and not dense else 0
        self.elimination.decomposition.attempts, self.spent = 0, 0
        for i in range(count):
            competitor = &self.competitors[i]
            (<Method>competitor.method).reset()
            (<Method>competitor.method).given_up = competitor.shares[kind] < 0
        for i in range(count):
            if opening and self.competitors[i].is_obdd:
                opening = False
                if self.give_turn(i, OPENING * min(edges, <int64_t>OPENING_EDGES), limit):
                    return i
        while total and self.spent <= limit:
            if joint_steps and self.spent > JOINT_PATIENCE and self.is_too_wide():
                break
            total = 0
            for i in range(count):
                self.competitors[i].share = self.share_of(self.competitors[i], kind)
                total += self.competitors[i].share
            for i in range(count):
                competitor = &self.competitors[i]
                if not competitor.share or self.spent > limit:
                    continue
                if first_round and dense and kind != STEPWISE and competitor.share < UNRIVALLED:
                    if not competitor.dense_start:  # Merely starting would cost the others as much as it may need.
                        continue
                if competitor.follows_order and self.is_ordering() and variables > MOST_TUPLES:
                    continue
                # A round at most doubles the work, so that the shares keep up with the forecasts.
                work = 1 + <int64_t>(competitor.share * fmin(turn, fmax(self.spent / total, LEAST_TURN)))
                if not (<Method>competitor.method).work and kind != STEPWISE:
                    if competitor.dense_start if dense else not competitor.shares[kind]:
                        work += 24 * FIRST_TURN + HEAD_START * edges
                if head_start and competitor.is_obdd:
                    work, head_start = work + head_start, 0
                if self.give_turn(i, work, limit):
                    return i
            first_round = False
            turn = fmax(turn * 1.25, self.spent / 128.0) if turn < 1e12 else turn
        return -1

    cdef int give_turn(self, int32_t i, int64_t work, int64_t limit) except -1 nogil:
        """Return whether the competitor has finished within the limit."""
        cdef void* method = self.competitors[i].method
        cdef int64_t before = (<Method>method).work, room = self.writer.allowance - self.writer.graph.size_in_bytes()
        cdef Competitor other
        for other in self.competitors:
            if other.method != method:
                room -= (<Method>other.method).size_in_bytes()
        cdef bint finished = (<Method>method).take_turn(before + min(work, limit - self.spent + 1), room)
        self.spent += (<Method>method).work - before
        self.writer.work += (<Method>method).work - before
        if (<Method>method).given_up:
            (<Method>method).release()
        return finished and self.spent <= limit

    cdef double share_of(self, Competitor competitor, int32_t kind) noexcept nogil:
        cdef double share = competitor.shares[kind], reached
        if (<Method>competitor.method).given_up:
            return 0
        if competitor.method == <void*>self.elimination:
            if not self.elimination.decomposition.attempts:
                return 8 * LEAST_SHARE
            reached = self.spent / self.elimination.decomposition.cost
            if reached < OUT_OF_REACH:
                return LEAST_SHARE / 4.0
            return fmin(LEAST_SHARE + SHARE_AT_FORECAST * reached * reached, GREATEST_SHARE)
        if kind == FLAT and share <= LEAST_SHARE:  # Where a diagram wins on a flat core, it wins early.
            share /= 1 + self.spent / <double>PATIENCE
        if competitor.method == <void*>self.frontier and self.frontier.work:
            reached = HASTE * self.spent / self.frontier.forecast()
            return fmin(share * (1 + reached * reached), GREATEST_SHARE)
        return share / self.handicap(<Apply>competitor.method) if competitor.is_obdd else share

    cdef double handicap(self, Apply method) noexcept nogil:
        """An order that has needed more work than another for the same gates rarely catches up."""
        cdef Competitor other
        cdef double lag = 1
        for other in self.competitors:
            if other.is_obdd:
                lag = fmax(lag, method.lag_behind(<Apply>other.method))
        return fmin(lag * lag * lag, GREATEST_HANDICAP)

    cdef bint is_too_wide(self) noexcept nogil:
        if self.elimination.given_up or not self.elimination.decomposition.attempts:
            return self.elimination.given_up
        return self.spent < OUT_OF_REACH * self.elimination.decomposition.cost

    cdef bint is_ordering(self) noexcept nogil:
        """Whether elimination is still at its first order."""
        return self.elimination.started and not (self.elimination.given_up or self.elimination.decomposition.attempts)

    cdef int32_t width(self) noexcept nogil:
        """Of the last core, or 0 if it was compiled before that was known."""
        return self.elimination.decomposition.width if self.elimination.decomposition.attempts else 0

    cdef int release(self) except -1 nogil:
        cdef Competitor competitor
        for competitor in self.competitors:
            if (<Method>competitor.method).size_in_bytes() > LARGE:
                (<Method>competitor.method).release()
        return 0
