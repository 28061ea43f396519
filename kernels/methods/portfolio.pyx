"""The choice of a method for a core: they take turns, under growing limits of counted work, until one finishes.

No method wins everywhere. Elimination can forecast its work, and its share grows as the work done comes near that
forecast, so it runs almost alone on a narrow core and hardly at all on a wide one. The others have shares by whether
the core is flat, and the frontier's grows while its states stay few. The outcome depends on the core alone.
"""

cimport cython
from libc.math cimport fmax, fmin

from .apply cimport Apply
from .coverage cimport Coverage
from .method cimport Method
from .search cimport Search
from .variable_orders cimport HEAVIEST_FIRST, LATEST_FIRST

cdef enum:
    FIRST_TURN = 1 << 9  # the work of one share
    HEAD_START = 24  # for each edge: to elimination, or on a dense core to an OBDD
    DENSE = 32  # edges for each variable
    LEAST_SHARE = 2
    GREATEST_SHARE = 512
    UNRIVALLED = 1 << 30  # the share of a method that either declines at once or is nearly linear
    SHARE_AT_FORECAST = 8192
    HASTE = 12  # the frontier's share doubles once the work done is one part in this many of its forecast
    GREATEST_HASTE = 85
    LARGE = 1 << 22  # bytes worth giving back


@cython.final
cdef class Turns:
    def __init__(self, Core core, Draft draft, allowed):
        self.core, self.draft, self.elimination = core, draft, Elimination(core, draft.budget)
        self.frontier, self.names, self.methods = Frontier(core, draft.budget), [], []
        for name, method, flat_share, deep_share, dense_start in [
            ("coverage", Coverage(core, draft.budget), UNRIVALLED, UNRIVALLED, False),
            ("elimination", self.elimination, 0, 0, False),
            ("search", Search(core, draft.budget, self.elimination.decomposition), 32, 8, False),
            ("obdd", Apply(core, draft.budget, HEAVIEST_FIRST), 1, 16, False),
            ("obdd", Apply(core, draft.budget, LATEST_FIRST), 2, 4, True),
            ("frontier", self.frontier, 1, 6, False),
        ]:
            if name in allowed:
                self.names.append(name)
                self.methods.append(method)
                self.entrants.push_back(Entrant(<void*>method, flat_share, deep_share, dense_start, name == "search"))

    cdef int32_t find_winner(self, int64_t limit) except -2 nogil:
        """The entrant that finishes, or -1 if work or memory runs out. The draft is charged for the work of all."""
        cdef int64_t spent = 0, before, work, room
        cdef double turn = FIRST_TURN, share
        cdef int32_t i, literal
        cdef bint finished, alive = True, flat = True
        cdef bint dense = self.core.graph.inputs.size() > DENSE * <size_t>self.core.variable_count()
        cdef Entrant entrant, other
        for literal in self.core.graph.inputs:
            flat &= not self.core.graph.is_gate(literal)
        self.elimination.decomposition.attempts = 0
        for entrant in self.entrants:
            (<Method>entrant.method).reset()
        while alive:
            alive = False
            for i in range(<int32_t>self.entrants.size()):
                entrant = self.entrants[i]
                if (<Method>entrant.method).given_up:
                    continue
                alive, before = True, (<Method>entrant.method).work
                if entrant.follows_order and self.is_ordering():
                    continue
                share = entrant.flat_share if flat else entrant.deep_share
                if entrant.method == <void*>self.frontier and before:
                    share *= fmin(1 + (HASTE * spent / self.frontier.forecast()) ** 2, GREATEST_HASTE)
                work = <int64_t>(turn * (share or self.share_of_elimination(spent)))
                if not before and (entrant.dense_start if dense else not share):
                    work += 16 * FIRST_TURN + HEAD_START * self.core.graph.inputs.size()
                room = self.draft.allowance - self.draft.graph.size_in_bytes()
                for other in self.entrants:
                    if other.method != entrant.method:
                        room -= (<Method>other.method).size_in_bytes()
                finished = (<Method>entrant.method).take_turn(before + min(work, limit - spent + 1), room)
                spent += (<Method>entrant.method).work - before
                self.draft.work += (<Method>entrant.method).work - before
                if spent > limit:
                    return -1
                if finished:
                    return i
                if (<Method>entrant.method).given_up:
                    (<Method>entrant.method).release()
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
        cdef Entrant entrant
        for entrant in self.entrants:
            if (<Method>entrant.method).size_in_bytes() > LARGE:
                (<Method>entrant.method).release()
        return 0
