"""Turns ground rules into lineage, from arrays of numbered atoms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import TRUE, Bools, Ints, as_ints
from lineagec.compiler.progress import report
from lineagec.frontends.language import Predicate, components
from lineagec.kernels.base.budget import Budget


@dataclass(frozen=True)
class GroundRules:
    """Ground rules of one length: atom `heads[r]` holds if the signed atom `column[r]` does in each column."""

    heads: Ints
    body: Sequence[Ints]

    def where(self, mask: Bools) -> GroundRules:
        return self if mask.all() else GroundRules(self.heads[mask], [column[mask] for column in self.body])

    def literals(self, solved: Slice, builder: Builder) -> Ints:
        """The lineage of each rule's body."""
        return solved.conjunctions(builder, self.body, len(self.heads))


Solver = Callable[["Slice", Builder], None]


class Unit(Protocol):
    """Atoms whose lineage is not given by ground rules."""

    def narrow(self, needed: Bools) -> Solver | None:
        """Mark what its needed atoms need in turn, and return what finds their literals."""


class GroundProgram:
    """Rules come in units, such as the rules of one predicate. All the rules for an atom are in one unit."""

    def __init__(self) -> None:
        self._batches: dict[Predicate, list[GroundRules]] = defaultdict(list)
        self._units: dict[Predicate, Unit] = {}
        self._uses: dict[Predicate, dict[Predicate, None]] = defaultdict(dict)

    def add(self, unit: Predicate, batches: Iterable[GroundRules], uses: Iterable[Predicate]) -> None:
        self._batches[unit] += batches
        self._uses[unit] |= dict.fromkeys(uses)

    def add_unit(self, predicate: Predicate, unit: Unit, uses: Iterable[Predicate]) -> None:
        self._units[predicate] = unit
        self.add(predicate, [], uses)

    def slice(self, atom_count: int, roots: Iterable[Ints]) -> Slice:
        """The atoms and ground rules on which these signed atoms depend. The rest is discarded."""
        needed = np.zeros(atom_count, bool)
        for signed in roots:
            needed[signed >> 1] = True
        strata: list[tuple[list[GroundRules], Ints | None] | Solver] = []
        for units in reversed(list(components(self._uses))):
            if units[0] in self._units:
                strata += filter(None, [self._units[units[0]].narrow(needed)])
                continue
            batches, wanted = [batch for unit in units for batch in self._batches[unit] if len(batch.heads)], None
            if batches and (units[1:] or units[0] in self._uses[units[0]]):
                wanted = _distinct(_joined([batch.heads[needed[batch.heads]] for batch in batches]))
                batches = batches if len(wanted) else []
            else:
                batches = [kept for batch in batches if len((kept := batch.where(needed[batch.heads])).heads)]
            for batch in batches:
                for signed in batch.body:
                    needed[signed >> 1] = True
            if batches:
                strata.append((batches, wanted))
        self._batches.clear()
        return Slice(needed, strata)


class Slice:
    """The needed part of a ground program.

    The caller sets the `literals` of the `needed` tuples, and `solve` then finds those of the derived atoms. An atom
    with no rule is false.
    """

    def __init__(self, needed: Bools, strata: list[tuple[list[GroundRules], Ints | None] | Solver]) -> None:
        self.needed = needed
        self.literals = np.zeros(len(needed), np.int32)
        self._strata = strata

    def needed_among(self, first: int, count: int) -> Ints:
        """The ids of the needed atoms in a range of numbers."""
        return as_ints(np.flatnonzero(self.needed[first : first + count]))

    def literals_of(self, signed: Ints) -> Ints:
        literals: Ints = self.literals[signed >> 1]
        literals ^= signed & 1
        return literals

    def conjunctions(self, builder: Builder, columns: Sequence[Ints], count: int) -> Ints:
        literals = [self.literals_of(column) for column in columns] or [np.full(count, TRUE, np.int32)]
        return builder.all_of(np.stack(literals, axis=1)) if literals[1:] else literals[0]

    def solve(self, builder: Builder, budget: Budget) -> None:
        total = len(self._strata)
        while self._strata:
            report("building lineage", total - len(self._strata), total)
            budget.check()
            if callable(stratum := self._strata.pop()):
                stratum(self, builder)
                continue
            batches, wanted = stratum
            heads = _joined([batch.heads for batch in batches])
            if wanted is not None:
                self._solve_recursion(builder, batches, heads, wanted, budget)
            else:
                self.derive(builder, heads, _joined([batch.literals(self, builder) for batch in batches]))

    def derive(self, builder: Builder, heads: Ints, bodies: Ints) -> None:
        """Give each of these atoms the disjunction of its bodies."""
        first, end = int(heads.min()), int(heads.max()) + 1
        self.literals[first:end] |= builder.any_by(heads - first, bodies, end - first)

    def _solve_recursion(
        self, builder: Builder, batches: list[GroundRules], heads: Ints, wanted: Ints, budget: Budget
    ) -> None:
        from lineagec.compiler.recursion import NegativeCycle, least_model

        local = np.zeros(len(self.literals), np.int32)  # 1 + the solver's number, for the atoms that it solves
        atoms = _distinct(heads)
        local[atoms] = np.arange(1, len(atoms) + 1)
        guards, lengths, inner = [], [], []
        for batch in batches:
            body = np.stack([*batch.body, np.full(len(batch.heads), TRUE, np.int32)], axis=1)
            inside = local[body >> 1] > 0
            guards.append(builder.all_of(self.literals_of(as_ints(np.where(inside, TRUE, body)))))
            lengths.append(inside.sum(axis=1))
            inner.append(body[inside])
        offsets, signed = as_ints(np.cumsum(np.concatenate([[0], *lengths]))), _joined(inner)
        rules = local[heads] - 1, _joined(guards), offsets, local[signed >> 1] - 1, (signed & 1).astype(bool)
        try:
            self.literals[wanted] = least_model(builder, len(atoms), *rules, local[wanted] - 1, budget)
        except NegativeCycle as cycle:
            raise CyclicNegation(atoms[as_ints(cycle.atoms)].tolist()) from None


class CyclicNegation(Exception):
    """Each of the atoms depends on the next, the first through a negation."""

    def __init__(self, atoms: list[int]) -> None:
        self.atoms = atoms


def _joined(parts: list[Ints]) -> Ints:
    return np.concatenate(parts) if parts[1:] else parts[0]


def _distinct(atoms: Ints) -> Ints:
    """The distinct atoms in rising order. Those of a stratum are dense, so counting is far quicker than np.unique."""
    first = atoms.min() if len(atoms) else 0
    return as_ints(first + np.flatnonzero(np.bincount(atoms - first)))
