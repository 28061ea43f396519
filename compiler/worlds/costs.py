"""The cost of a state is minus the logarithm of its probability, so the likeliest world is the cheapest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Bools, Floats
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.model.weights import own_chances


@dataclass(frozen=True)
class Costs:
    """The costs of each tuple being present and absent, and of each group being empty. In a group absence is free."""

    present: Floats
    absent: Floats
    none: Floats

    def of_world(self, tuples: Tuples, world: Bools) -> float:
        total = float(np.where(world, self.present, self.absent).sum())
        if not len(self.none):
            return total
        empty = np.ones(len(self.none), bool)
        members = tuples.members[1]
        empty[tuples.group[members[world[members]]]] = False
        return total + float(self.none[empty].sum())


def chances(tuples: Tuples) -> tuple[Floats, Floats, Floats]:
    """The tuples' own chances, which must not be negative."""
    present, absent, none = own_chances(tuples)
    if (negative := (present < 0) | (absent < 0)).any():
        raise Error(f"{tuples.names[int(negative.argmax())]!r} has a negative weight, so no world is the likeliest")
    return present, absent, none


def world_costs(tuples: Tuples) -> Costs:
    with np.errstate(divide="ignore"):
        present, absent, none = (-np.log(chance) for chance in chances(tuples))
    absent[tuples.members[1]] = 0
    return Costs(present, absent, none)
