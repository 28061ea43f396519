"""Builds lineage in bulk, from arrays of literals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.kernels.base.graph import Graph, group_by

from .lineage import Lineage
from .literals import FIRST_LEAF, Ints, as_ints
from .names import Names
from .tuples import Tuples, join_tuples

if TYPE_CHECKING:
    from lineagec.kernels.ground.reachability import Reachability

# Gates are numbered from here until `finish`, so that tuples can be added at any time.
_FIRST_GATE = 1 << 29


class Builder:
    """Hands out literals for tuples and gates. Equal gates get equal literals, and constants fold at once.

    0 is false, 1 is true, and `literal ^ 1` is the negation.
    """

    def __init__(self) -> None:
        self.graph = Graph(_FIRST_GATE)
        self.deferred: Reachability | None = None  # Recursions leave placeholders here, which `finish` replaces.
        self._parts: list[Tuples] = []
        self._count = 0

    def add_tuples(self, tuples: Tuples) -> Ints:
        """Add tuples, whose groups are apart from all earlier ones, and return their literals."""
        if len(tuples.names) != len(tuples) or len(tuples.group) not in (0, len(tuples)):
            raise Error(f"{len(tuples):,} probabilities need as many names, and as many groups or none")
        first, self._count = self._count, self._count + len(tuples)
        if FIRST_LEAF + self._count > _FIRST_GATE:
            raise Error(f"lineage holds at most {_FIRST_GATE - FIRST_LEAF:,} tuples; split the input")
        self._parts.append(tuples)
        return np.arange(2 * (FIRST_LEAF + first), 2 * (FIRST_LEAF + self._count), 2, dtype=np.int32)

    def all_of(self, rows: ArrayLike) -> Ints:
        """The conjunction of each row of a matrix."""
        return conjoin_rows(self.graph, self._checked(rows))

    def any_of(self, rows: ArrayLike) -> Ints:
        """The disjunction of each row of a matrix."""
        return conjoin_rows(self.graph, self._checked(rows), negated=True)

    def all_by(self, keys: ArrayLike, literals: ArrayLike, count: int) -> Ints:
        """For each key in range(count), the conjunction of the literals that have it."""
        return self._by_key(keys, literals, count, negated=False)

    def any_by(self, keys: ArrayLike, literals: ArrayLike, count: int) -> Ints:
        """For each key in range(count), the disjunction of the literals that have it."""
        return self._by_key(keys, literals, count, negated=True)

    def include(self, lineage: Lineage, literals: ArrayLike, tuples: ArrayLike | None = None) -> Ints:
        """Copy formulas of other lineage. Its tuples are added, unless `tuples` has a literal for each."""
        leaves = self.add_tuples(lineage.tuples) if tuples is None else self._checked(tuples)
        return self.graph.copy_from(lineage.graph, literals, as_ints(np.concatenate([[0, 2], leaves])))

    def final(self, literals: ArrayLike) -> Ints:
        """What these literals will be in the finished lineage, provided that no further tuple is added."""
        return self._final(literals, ())[0]

    def finish(
        self, answers: Names, roots: ArrayLike, conditions: ArrayLike = (), helper: ArrayLike | None = None
    ) -> Lineage:
        """Make the lineage. The builder cannot be used afterwards."""
        roots, conditions, counted = self._final(roots, conditions)
        if len(roots) != len(answers):
            raise Error(f"{len(answers)} answers need as many roots, not {len(roots)}")
        self.graph.renumber(FIRST_LEAF + self._count)
        hidden = np.zeros(len(roots), bool) if helper is None else np.asarray(helper, bool)
        equinumerous = None if np.array_equal(roots, counted) else (self.graph, roots, counted)
        return Lineage(join_tuples(self._parts), self.graph, answers, roots, hidden, conditions, equinumerous)

    def _final(self, roots: ArrayLike, conditions: ArrayLike) -> list[Ints]:
        """The roots, the conditions, and literals that are as good as the roots for counting."""
        known, shift = [self._checked(roots), self._checked(conditions)], 2 * (_FIRST_GATE - FIRST_LEAF - self._count)
        if self.deferred is not None:
            known = list(self.deferred.resolve(*known))
        known = [as_ints(np.where(each >= 2 * _FIRST_GATE, each - shift, each)) for each in known]
        return [*known, known[0]][:3]

    def _by_key(self, keys: ArrayLike, literals: ArrayLike, count: int, negated: bool) -> Ints:
        keys, literals = as_ints(keys), self._checked(literals)
        if keys.shape != literals.shape or (len(keys) and not 0 <= keys.min() <= keys.max() < count):
            raise Error(f"each literal needs one key from 0 to {count - 1}")
        return self.graph.conjoin_runs(*group_by(keys, literals, count), negated)

    def _checked(self, literals: ArrayLike) -> Ints:
        array = as_ints(literals)
        if self.graph.first_gate != _FIRST_GATE:
            raise Error("this builder is finished; start another")
        if not self.graph.knows(array.ravel(), FIRST_LEAF + self._count):
            raise Error("a literal was not handed out by this builder")
        return array


def conjoin_rows(graph: Graph, matrix: Ints, negated: bool = False) -> Ints:
    """The conjunction of each row of literals. With `negated`, the disjunction."""
    offsets = np.arange(len(matrix) + 1, dtype=np.int32) * np.int32(matrix.shape[1])
    return graph.conjoin_runs(offsets, matrix.ravel(), negated)


def copied(lineage: Lineage, literals: Ints) -> tuple[Builder, Ints, Ints]:
    """A new builder that holds the lineage, its copies of these literals, and its copies of the conditions."""
    builder = Builder()
    copies = builder.include(lineage, np.append(literals, lineage.conditions))
    return builder, copies[: len(literals)], copies[len(literals) :]
