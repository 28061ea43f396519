"""Turns key constraints among the conditions into exclusive groups, which every method takes for one variable."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.keys import Keys
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import as_ints
from lineagec.compiler.model.weights import own_weights
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import group_by
from lineagec.kernels.base.overlap import conjuncts
from lineagec.kernels.compile.chained_keys import find_chained_keys
from lineagec.kernels.compile.keys import find_keys

_LEAST_RIVALS = 3  # Two rivals have three outcomes as a group, and four as they are.
MANY_RIVALS = 256  # A larger key is a group at once, since even its chain of conditions takes several times as long.
# A few small keys among many other conditions do not repay a second compilation. The values are estimates.
_MANY_CONDITIONS, _LARGE_KEY, _LEAST_SHARE = 1000, 16, 0.25


def with_keys_as_groups(lineage: Lineage, budget: Budget) -> tuple[Lineage, Keys] | None:
    """The lineage with a group in place of each key's conditions, or None if it has no key."""
    tuples = lineage.tuples
    if not len(lineage.conditions) or tuples.scale is not None:
        return None
    conditions = conjuncts(lineage.graph, as_ints(lineage.conditions))
    found = find_keys(lineage.graph, tuples.group, conditions, _LEAST_RIVALS, budget)
    if found is None and len(conditions) >= MANY_RIVALS:
        found = find_chained_keys(lineage.graph, tuples.group, conditions, budget)
        found = found if found and np.bincount(found[0] + 1)[1:].max() > MANY_RIVALS else None
    if found is None:
        return None
    key, implied = found
    members = as_ints(np.flatnonzero(key >= 0))
    keys = Keys(*group_by(key[members], members, int(key.max()) + 1))
    if (
        len(conditions) > _MANY_CONDITIONS
        and np.diff(keys.offsets).max() < _LARGE_KEY
        and implied.mean() < _LEAST_SHARE
    ):
        return None
    try:
        given = keys.given(own_weights(tuples))
    except Error:  # Probabilities may be missing until the circuit is evaluated.
        return None
    if given is None:
        return None
    return replace(lineage, tuples=keys.regrouped(tuples, given[0]), conditions=conditions[~implied]), keys
