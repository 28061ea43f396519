"""The values that some variables of a goal may take, each with a bound on every answer that has them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lineagec.compiler.model.literals import Bools, Column, Floats, Ints, as_ints
from lineagec.frontends.ground import Workspace, equal
from lineagec.frontends.language import Variable, variables_in

from .ceilings import Ceilings, rows_of
from .relaxation import Leaf, LeafSet, Node, expansions, leaves_of, restricted

# Bounds are raised by these relative and absolute margins, so that rounding in SQL never prunes a wanted answer.
_ROUNDING, _UNDERFLOW = 1e-9, 1e-300
# Even certain rows lower the bounds, by ruling out the candidates that they do not join with. The value is an estimate.
_LEAST_EFFECT = 0.05
# The cost of a row that is a candidate by itself, relative to one that must be grouped with others. The value is an
# estimate.
_SHARE_FOR_A_LIST = 0.05
# Pruning starts only if it reads at most this share of the rows that grounding would. Bounding a row was measured to
# take about a third as long as grounding it.
_SHARE_TO_BOUND = 0.5


class Start(NamedTuple):
    """The leaves that give the first bounds on the values of the variables `key`.

    If it is `in_order`, each row of one table is a candidate, and its probability is its bound.
    """

    key: tuple[Variable, ...]
    leaves: LeafSet
    in_order: bool


def start_of(relaxed: Node, shown: Sequence[Variable], ceilings: Ceilings, recursive: bool) -> Start | None:
    """None if bounding the candidates would take a large share of the time that grounding them all does."""
    keys = dict.fromkeys(tuple(v for v in shown if v in leaf.atom.arguments) for leaf in leaves_of(relaxed))
    allowed = np.inf if recursive else _SHARE_TO_BOUND * _rows_to_ground(relaxed, ceilings)
    starts = []
    for key in filter(None, keys):
        for leaves in _covers(relaxed, key, ceilings):
            start = Start(key, leaves, len(leaves) == 1 and all(_is_list(leaf, key) for leaf in leaves))
            if _rows(leaves, ceilings, start.in_order) <= allowed:
                starts.append(start)
    return min(starts, key=lambda s: (-len(s.key), _cost(s.leaves, ceilings, s.in_order)), default=None)


def _covers(relaxed: Node, key: tuple[Variable, ...], ceilings: Ceilings) -> list[LeafSet]:
    """The sets of leaves that bind the key, whichever way the goal holds."""
    return expansions(
        relaxed, frozenset(), lambda leaf: set(key) <= set(leaf.atom.arguments), lambda leaves: _cost(leaves, ceilings)
    )


def _is_list(leaf: Leaf, key: tuple[Variable, ...]) -> bool:
    return leaf.weighed and set(variables_in(leaf.atom)) == set(key)


def _rows(leaves: LeafSet, ceilings: Ceilings, in_order: bool = False) -> float:
    return sum(ceilings.sampled(leaf)[0] for leaf in leaves) * (_SHARE_FOR_A_LIST if in_order else 1)


def _cost(leaves: LeafSet, ceilings: Ceilings, in_order: bool = False) -> float:
    """Estimated rows for each unit of effect on the bounds."""
    effect = 1 - max(ceilings.sampled(leaf)[1] for leaf in leaves)
    return _rows(leaves, ceilings, in_order) / max(effect, _LEAST_EFFECT)


def _rows_to_ground(node: Node, ceilings: Ceilings) -> float:
    """An estimate, in which a filter on one table thins out all that it joins with."""
    if isinstance(node, Leaf):
        return ceilings.sampled(node)[0]
    if not node.conjunction:
        return sum(_rows_to_ground(part, ceilings) for part in node.parts)
    sizes = [max(sum(leaf.table.row_count for leaf in leaves_of(part)), 1) for part in node.parts]
    shares = (_rows_to_ground(part, ceilings) / size for part, size in zip(node.parts, sizes, strict=True))
    return sum(sizes) * min(shares, default=1)


class Candidates:
    """No answer of candidate i is likelier than `most[i]`. `incomplete` marks the candidates with a missing value."""

    def __init__(self, space: Workspace, relaxed: Node, start: Start, ceilings: Ceilings) -> None:
        self._space, self._relaxed, self._ceilings = space, relaxed, ceilings
        self._start, self._expanded = start, start.leaves
        if start.in_order:
            self._all = rows_of(next(iter(start.leaves)))
        else:
            first = ceilings.of(restricted(relaxed, start.leaves), start.key)
            name, _ = space.create(f"FROM {first.sql}", None)
            self._all = replace(first, sql=f"(SELECT rowid AS id, * FROM {name})")
        self._cells = ", ".join(f"a{position}" for position in range(len(start.key)))
        missing = self._cells.replace(",", " IS NULL OR") + " IS NULL"
        sql = f"SELECT id, most, {missing} AS missing, hash({self._cells}) AS hashed FROM {self._all.sql}"
        self._ids, most, self.incomplete, hashes = space.columns(sql)
        self._first_bounds = _padded(_with_repeats_added(most, hashes) if start.in_order else most)
        self.most = self._first_bounds.copy()

    def rows_read(self, bar: float) -> int:
        """The number of uncertain rows that went into bounds. Of an ordered table, only those above the bar count."""
        read = dict(self._ceilings.read)
        if self._start.in_order:
            read |= dict.fromkeys(self._start.leaves, int((self._first_bounds >= bar).sum()))
        return sum(rows for leaf, rows in read.items() if leaf.table.uncertain)

    def expand(self, alive: Bools) -> bool:
        """Tighten the bounds of the candidates that are `alive`, with the sub-goal that has the most effect for its
        rows. Return False if no sub-goal is left.
        """
        known = set(variables_in(*(leaf.atom for leaf in self._expanded)))
        cost = partial(_cost, ceilings=self._ceilings)
        choices = expansions(self._relaxed, self._expanded, lambda leaf: bool(known & {*leaf.atom.arguments}), cost)
        if not (choices := choices or expansions(self._relaxed, self._expanded, lambda _: True, cost)):
            return False
        self._expanded |= min(choices, key=cost)
        positions = as_ints(np.flatnonzero(alive & ~self.incomplete))
        chosen = replace(self._all, sql=self._space.create(self._chosen(positions), None)[0])
        tighter = self._ceilings.of(restricted(self._relaxed, self._expanded), chosen.variables, [chosen])
        same = " AND ".join(map(equal, chosen.values("c").values(), tighter.values("t").values()))
        found, most = self._space.columns(f"SELECT c.place, t.most FROM {chosen.sql} c JOIN {tighter.sql} t ON {same}")
        earlier = self.most[found]
        self.most[positions] = -1  # those that join with nothing are no answers at all
        self.most[found] = np.minimum(earlier, _padded(most))
        return True

    def values(self, positions: Ints) -> dict[Variable, Column]:
        return self._all.fetched(self._space, f"SELECT DISTINCT {self._cells} FROM ({self._chosen(positions)})")

    def _chosen(self, positions: Ints) -> str:
        chosen = self._space.bindings([np.append(self._ids[positions], [-1]), np.append(positions, [-1])])
        return f"SELECT c.a1 AS place, t.* FROM {self._all.sql} t JOIN {chosen.sql} c ON id = c.a0"


def _with_repeats_added(probability: Floats, hashes: Column) -> Floats:
    """Add up the probabilities of equal rows, since either makes the answer hold.

    Rows that only share a hash get a looser bound, which is harmless.
    """
    ordered = np.sort(hashes)
    if not (ordered[1:] == ordered[:-1]).any():
        return probability
    same = np.unique(hashes, return_inverse=True)[1]
    return np.asarray(np.bincount(same, probability)[same])


def _padded(bounds: Column) -> Floats:
    return np.asarray(bounds * (1 + _ROUNDING) + _UNDERFLOW, float)
