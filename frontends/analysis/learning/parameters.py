"""What is learned: parameters, each the probability of one tuple or of many."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lineagec.compiler.caching import cached_property
from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Bools, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples

FIXED = -1
_GREATEST_LOGIT = 34  # Not far above this, 1 - p rounds to 0.
# At 0 and 1 logits are infinite and a product has no slope, so a start within _EDGE of them is moved in by _MARGIN.
_EDGE, _MARGIN = 1e-12, 1e-3


@dataclass(frozen=True, eq=False)
class Parameters:
    """`of_tuple` has each tuple's parameter, or FIXED. `start` is NaN where there is none.

    Parameters that exclude each other have the same `family`, numbered from 0 without gaps; any other has one to
    itself. A family's values sum to at most its `room`, which is what the fixed tuples of its groups leave. Those of a
    `complete` family sum to exactly that.
    """

    names: Names
    start: Floats
    of_tuple: Ints
    family: Ints
    room: Floats
    complete: Bools

    @classmethod
    def of(cls, tuples: Tuples, names: Names, start: Floats, of_tuple: Ints, family: Ints | None = None) -> Parameters:
        """Without `family`, the parameters that meet in a group form one family."""
        if family is None:
            family = _families(tuples, names, of_tuple)
        room = np.ones(family.max(initial=-1) + 1)
        complete = np.zeros(len(room), bool)
        if tuples.group_count:
            members = tuples.members[1]
            fixed, free = members[of_tuple[members] == FIXED], members[of_tuple[members] != FIXED]
            taken = np.bincount(tuples.group[fixed], tuples.probability[fixed], tuples.group_count)
            np.minimum.at(room, family[of_tuple[free]], (1 - taken[tuples.group[free]]).clip(min=0))
            if tuples.complete is not None:
                complete[family[of_tuple[free[tuples.complete[tuples.group[free]]]]]] = True
        return cls(names, start, of_tuple, family, room, complete)

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def tuples(self) -> Ints:
        """The positions of the tuples that are learned."""
        return as_ints(np.flatnonzero(self.of_tuple != FIXED))

    @cached_property
    def owners(self) -> Ints:
        """The parameter of each of `tuples`."""
        return self.of_tuple[self.tuples]

    def spread(self, values: Floats, p: Floats) -> Floats:
        """A copy of the tuples' probabilities with these values in it."""
        p = p.copy()
        p[self.tuples] = values[self.owners]
        return p

    def gather(self, gradient: Floats) -> Floats:
        """Turn a gradient by tuples into one by parameters."""
        return np.asarray(np.bincount(self.owners, gradient[self.tuples], len(self)), float)

    def family_sums(self, values: Floats | Bools) -> Floats:
        return np.asarray(np.bincount(self.family, values, len(self.room)), float)

    def touched(self, tuples: Ints) -> Bools:
        """The parameters of these tuples, and the others of their families, unless they have no room to move."""
        owners, reached = self.of_tuple[tuples], np.zeros(len(self.room), bool)
        reached[self.family[owners[owners != FIXED]]] = True
        return np.asarray((reached & (self.room > _EDGE))[self.family])

    def only(self, kept: Bools) -> Parameters:
        """Keep only these parameters, which must be whole families. The tuples of the others become fixed."""
        if kept.all():
            return self
        families = self.family_sums(kept) > 0
        number = np.append(np.where(kept, np.cumsum(kept) - 1, FIXED), [FIXED])
        names, family = self.names.take(np.flatnonzero(kept)), as_ints((np.cumsum(families) - 1)[self.family[kept]])
        of_tuple = as_ints(number[self.of_tuple])
        return Parameters(names, self.start[kept], of_tuple, family, self.room[families], self.complete[families])

    def filled(self, random: np.random.Generator | None = None) -> Floats:
        """The start values. Parameters without one share the unused room with "none of them", evenly or at random."""
        missing = np.isnan(self.start)
        if not missing.any():
            return self.start
        shares = missing * (1.0 if random is None else random.uniform(0.25, 1, len(self)))
        none = 1.0 if random is None else random.uniform(0.25, 1, len(self.room))
        left = (self.room - self.family_sums(np.nan_to_num(self.start))).clip(min=0)
        total = np.maximum(self.family_sums(shares) + none * ~self.complete, _EDGE)
        return np.where(missing, shares * (left / total)[self.family], self.start)

    def inside(self, values: Floats) -> tuple[Floats, Floats]:
        """Move the values away from 0 and 1. Also return how much of its room each family then leaves unused."""
        least = _MARGIN * self.room / np.bincount(self.family, minlength=len(self.room))
        rest = self.room - self.family_sums(values)
        rest, values = np.where(rest < _EDGE, least, rest), np.where(values < _EDGE, least[self.family], values)
        rest[self.complete] = 0
        scale = self.room / (self.family_sums(values) + rest)
        return values * scale[self.family], rest * scale

    def logits(self, values: Floats) -> Floats:
        """A family's values are its room times a softmax, in which any unused room has the logit 0."""
        values, rest = self.inside(values)
        return np.log(values / np.where(self.complete, self.room, rest)[self.family])

    def from_logits(self, logits: Floats) -> Floats:
        odds = np.exp(logits.clip(-10 * _GREATEST_LOGIT, _GREATEST_LOGIT))
        return np.asarray(odds * (self.room / (~self.complete + self.family_sums(odds)))[self.family]).clip(max=1)

    def starting_at(self, start: Mapping[Any, float] | float) -> Parameters:
        return replace(self, start=self.values_from(start, "start"))

    def values_from(self, given: Mapping[Any, float] | float, what: str) -> Floats:
        """The start values with some replaced by name, or all by one number."""
        values = self.start.copy()
        by_name = hasattr(given, "keys")
        items: Any = given
        positions = self.names.positions(items.keys(), "parameter") if by_name else np.arange(len(self))
        try:
            values[positions] = [value for _, value in items.items()] if by_name else items
        except (TypeError, ValueError):
            raise Error(f"{what} must be a probability, or a mapping from parameters to probabilities") from None
        if len(wrong := np.flatnonzero((values < 0) | (values > 1))):
            raise Error(f"the {what} of {self.names[wrong[0]]!r} is {values[wrong[0]]}; it must lie from 0 to 1")
        if len(wrong := np.flatnonzero(self.family_sums(np.nan_to_num(values)) > self.room + 1e-6)):
            rivals = self.names.take(np.flatnonzero(self.family == wrong[0]))
            raise Error(f"{rivals!r} exclude each other, so their {what} may sum to {self.room[wrong[0]]:.6g} at most")
        return values


def chosen_parameters(tuples: Tuples, learn: Any, shared: Mapping[str, Iterable[object]] | None) -> Parameters:
    """A parameter for each tuple in `learn` (names, or a mask), and one for each entry of `shared`.

    With neither, every tuple is learned.
    """
    own = np.full(len(tuples), learn is None and shared is None)
    if isinstance(learn, np.ndarray) and learn.dtype == bool:
        if learn.shape != own.shape:
            raise Error(f"a mask of the tuples to learn needs the shape {own.shape}, not {learn.shape}")
        own |= learn
    elif learn is not None:
        own[tuples.names.positions([learn] if isinstance(learn, str) else learn, "tuple")] = True
    of_tuple, start = np.full(len(tuples), FIXED, np.int32), []
    for number, (name, members) in enumerate((shared or {}).items()):
        positions = tuples.names.positions([members] if isinstance(members, str) else members, "tuple")
        if len(twice := positions[of_tuple[positions] != FIXED]):
            raise Error(f"{tuples.names[twice[0]]!r} is listed under {name!r} and under another shared parameter")
        of_tuple[positions], own[positions] = number, False
        start.append(tuples.probability[positions].mean() if len(positions) else np.nan)
    singles = np.flatnonzero(own)
    of_tuple[singles] = np.arange(len(start), len(start) + len(singles))
    names = tuples.names if len(singles) == len(tuples) else tuples.names.take(singles)
    if shared:
        names = Names.joined("id", [Names.of("id", shared), names])
    return Parameters.of(tuples, names, np.concatenate([start, tuples.probability[singles]]), of_tuple)


def _families(tuples: Tuples, names: Names, of_tuple: Ints) -> Ints:
    leader = np.arange(len(names), dtype=np.int32)
    if not tuples.group_count:
        return leader
    members = np.flatnonzero((tuples.group != INDEPENDENT) & (of_tuple != FIXED))
    group, parameter = tuples.group[members], of_tuple[members]
    pairs = np.sort(group.astype(np.int64) * len(names) + parameter)
    if len(twice := pairs[1:][pairs[1:] == pairs[:-1]]):
        raise Error(f"two tuples that exclude each other share {names[twice[0] % len(names)]!r}; give each its own")
    first = np.full(tuples.group_count, len(names), np.int32)
    np.minimum.at(first, group, parameter)
    np.minimum.at(leader, parameter, first[group])
    sizes = np.bincount(leader, minlength=len(names))
    if len(odd := parameter[(leader[parameter] != first[group]) | (np.bincount(group)[group] != sizes[first[group]])]):
        raise Error(f"the exclusive groups that share {names[odd[0]]!r} must share all their learned parameters")
    return as_ints((np.cumsum(sizes > 0) - 1)[leader])
