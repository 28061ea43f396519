"""Ground rules, recursive or not, as lineage."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import group_by
from lineagec.kernels.ground.reachability import Reachability
from lineagec.kernels.ground.recursion import solve_components
from lineagec.kernels.ground.strata import fireable, strong_components

from .errors import Error
from .model.builder import Builder
from .model.literals import FALSE, Ints, as_ints


class NegativeCycle(Error):
    """An atom depends on its own negation. Each of `atoms` depends on the next, the first through a negation."""

    def __init__(self, atoms: list[int]) -> None:
        super().__init__(f"ground atom {atoms[0]} depends on its own negation, through a cycle of {len(atoms)}")
        self.atoms = atoms


def least_model(
    builder: Builder,
    atom_count: int,
    heads: ArrayLike,
    guards: ArrayLike,
    body_offsets: ArrayLike,
    body_atoms: ArrayLike,
    body_negated: ArrayLike,
    wanted: ArrayLike,
    budget: Budget | None = None,
) -> Ints:
    """For each wanted atom, the literal that says when it is in the least model.

    Rule r derives atom `heads[r]` from the builder's literal `guards[r]` and the atoms
    `body_atoms[body_offsets[r]:body_offsets[r + 1]]`, each negated where `body_negated` says so. Only what the wanted
    atoms depend on is solved, or searched for a `NegativeCycle`. Out of budget it raises TimeoutError or MemoryError.
    """
    heads, offsets, body, wanted = map(as_ints, (heads, body_offsets, body_atoms, wanted))
    guards, negated = builder.all_of(as_ints(guards)[:, None]), np.ascontiguousarray(body_negated, bool)
    lengths = np.diff(offsets)
    if not (len(heads) == len(guards) == len(offsets) - 1 and len(body) == len(negated) == offsets[-1]):
        raise Error("each ground rule needs a head, a guard and a run of body atoms, and each of those a sign")
    if offsets[0] or (lengths < 0).any():
        raise Error("the offsets of rule bodies must start at 0 and never fall")
    if any(len(atoms) and not 0 <= atoms.min() <= atoms.max() < atom_count for atoms in (heads, body, wanted)):
        raise Error(f"ground atoms are numbered from 0 to {atom_count - 1}")
    budget = budget or Budget()

    possible, owners = guards != FALSE, np.repeat(np.arange(len(heads), dtype=np.int32), lengths)
    if negated.any():  # a rule that can never fire closes no negative cycle
        users = group_by(body[~negated], owners[~negated], atom_count)
        possible = fireable(heads, possible.view(np.uint8), *users, budget).view(bool)
    steps = possible[owners]
    tails, targets = heads[owners[steps]], body[steps]
    graph = group_by(tails, targets, atom_count)
    order, component = strong_components(*graph, wanted, budget)
    reached, inside = component[tails] >= 0, component[tails] == component[targets]
    if len(culprits := np.flatnonzero(negated[steps] & inside & reached)):
        raise NegativeCycle(_cycle_through(int(tails[culprits[0]]), int(targets[culprits[0]]), *graph))

    exported = np.zeros(atom_count, np.uint8)
    exported[wanted] = exported[targets[reached & ~inside]] = True
    rules = group_by(heads[possible], as_ints(np.flatnonzero(possible)), atom_count)
    signs = negated.view(np.uint8)
    deferred = builder.deferred = builder.deferred or Reachability(builder.graph)
    values = solve_components(deferred, order, component, exported, *rules, guards, offsets, body, signs, budget)
    return as_ints(values[wanted])


def _cycle_through(tail: int, target: int, offsets: Ints, targets: Ints) -> list[int]:
    """A shortest cycle that starts with this step."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order

    count = len(offsets) - 1
    _, before = breadth_first_order(csr_array((np.ones(len(targets)), targets, offsets), (count, count)), target)
    path = [tail]
    while path[-1] != target:
        path.append(int(before[path[-1]]))
    return [tail, *path[:0:-1]]
