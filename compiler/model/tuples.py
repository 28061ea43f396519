"""The uncertain rows that lineage and circuits speak of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.caching import cached_property
from lineagec.compiler.errors import Error
from lineagec.compiler.options import option
from lineagec.kernels.base.graph import group_by

from .literals import Bools, Column, Floats, Ints, as_ints
from .names import Names
from .precision import DOUBLE, closed, precision_of

INDEPENDENT = -1


class Role(IntEnum):
    """What a tuple stands for. Only facts are the user's data; the others encode weights."""

    FACT = 0
    FACTOR = 1  # a cell of a factor, present just where that cell applies
    LITERAL_WEIGHT = 2  # carries part of the weight of a DIMACS literal, which implies it
    INDICATOR = 3  # allows one state of a network's variable, until evidence rules that state out


@dataclass(frozen=True, eq=False)
class Tuples:
    """Names and probabilities. Tuples are independent, except that those of one group exclude each other.

    `group` numbers the groups from 0 without gaps, with INDEPENDENT for a tuple in none; it is empty when there are
    no groups. `complement` is 1 - probability where that is known better than subtraction gives it. Likewise
    `remainder` has for each group the probability that none of its tuples is present, or NaN.

    With a `scale` (mantissa, power of two), results are weighted counts: `probability` and `complement` are any real
    weights that sum to 1, and every answer is multiplied by the scale. With `may_lack_variables`, the formula may
    have more variables than are known, so it has no count.

    `role` has a `Role` for each tuple, or is None if all are facts. `complete` says for each group whether exactly one
    of its tuples is present whatever the probabilities, which must then sum to 1; None means that no group is.
    """

    names: Names
    probability: Floats
    group: Ints = field(default_factory=lambda: as_ints([]))
    complement: Floats | None = None
    scale: tuple[float, int] | None = None
    role: Column | None = None
    complete: Bools | None = None
    remainder: Floats | None = None
    may_lack_variables: bool = False

    def __post_init__(self) -> None:
        precision, probability = precision_of(self.probability), np.asarray(self.probability, np.float64)
        object.__setattr__(self, "group", as_ints(self.group))
        if precision > DOUBLE and self.scale is None and len(self.group) == len(probability):
            probability = closed(probability, self.group, precision)
        object.__setattr__(self, "probability", probability)

    def __len__(self) -> int:
        return len(self.probability)

    @cached_property
    def group_count(self) -> int:
        return int(np.max(self.group, initial=INDEPENDENT)) + 1

    @cached_property
    def members(self) -> tuple[Ints, Ints]:
        """(offsets, tuples), where run g holds the tuples of group g."""
        grouped = as_ints(np.flatnonzero(self.group != INDEPENDENT))
        return group_by(as_ints(self.group[grouped]), grouped, self.group_count)

    def require_countable(self) -> None:
        if self.may_lack_variables and self.scale is not None:
            raise Error(
                "d4's .nnf files do not record how many variables there were, so the count could be too small; pass the"
                f" DIMACS file that was compiled, or a table of probabilities, with {option('probs')}"
            )

    def have(self, role: Role) -> Bools:
        """Which tuples have this role."""
        return np.full(len(self), role == Role.FACT) if self.role is None else np.asarray(self.role == role)

    def take(self, positions: ArrayLike) -> Tuples:
        """These tuples, which must be whole groups. The groups that are left keep their order."""
        chosen = as_ints(positions)
        group = self.group[chosen] if len(self.group) else self.group
        kept = np.bincount(group + 1, minlength=self.group_count + 1)[1:] > 0
        group = np.append(np.cumsum(kept) - 1, [INDEPENDENT])[group] if kept.any() else group[:0]
        complete = None if self.complete is None else self.complete[kept]
        remainder = None if self.remainder is None else self.remainder[kept]
        complement, role = (None if column is None else column[chosen] for column in (self.complement, self.role))
        names, probability = self.names.take(chosen), self.probability[chosen]
        return Tuples(
            names, probability, group, complement, self.scale, role, complete, remainder, self.may_lack_variables
        )


def join_tuples(parts: Sequence[Tuples]) -> Tuples:
    """The parts end to end, with their groups kept apart."""
    if len(parts) == 1:
        return parts[0]

    def joined(name: str, default: Callable[[Tuples], Column]) -> Column | None:
        columns = [getattr(part, name) for part in parts]
        if all(column is None for column in columns):
            return None
        return np.concatenate([default(part) if own is None else own for part, own in zip(parts, columns, strict=True)])

    return Tuples(
        Names.joined("id", [part.names for part in parts]),
        np.concatenate([np.empty(0), *(part.probability for part in parts)]),
        join_groups(parts) if any(len(part.group) for part in parts) else as_ints([]),
        joined("complement", lambda part: 1 - part.probability),
        role=joined("role", lambda part: np.zeros(len(part), np.uint8)),
        complete=joined("complete", lambda part: np.zeros(part.group_count, bool)),
        remainder=joined("remainder", lambda part: np.full(part.group_count, np.nan)),
    )


def join_groups(parts: Sequence[Tuples]) -> Ints:
    """The group of each tuple of the parts, or INDEPENDENT, with the groups of different parts kept apart."""
    groups, first = [as_ints([])], 0
    for part in parts:
        group = part.group if len(part.group) else np.full(len(part), INDEPENDENT, np.int32)
        groups.append(as_ints(np.where(group == INDEPENDENT, INDEPENDENT, group + first)))
        first += part.group_count
    return np.concatenate(groups)
