"""The lineage of atoms that are no answers, for front-ends that build on it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import Ints
from lineagec.frontends.language import Rule

from .assembly import Slice
from .discovery import can_fire
from .select import Select
from .workspace import Workspace


class Probes:
    """A *probe* is a conjunction of atoms, whose groundings are wanted with the lineage of each atom.

    `signed` has those atoms.
    """

    def __init__(self, rules: Sequence[Rule], space: Workspace) -> None:
        def groundings(rule: Rule) -> Ints:
            if not can_fire(rule, space.extents):
                return np.empty((len(rule.body), 0), np.int32)
            select = Select(rule.body, space.extents)
            return np.stack(space.numbers(select, select.signed, rule.head.place))

        self._atoms = [groundings(rule) for rule in rules]
        self.signed = [atoms.ravel() for atoms in self._atoms]

    def finish(self, solved: Slice, builder: Builder) -> list[tuple[Ints, Ints]]:
        """For each probe the signed atoms and their literals, both as [atoms of the body, groundings]."""
        return [(atoms, builder.final(solved.literals_of(atoms.ravel())).reshape(atoms.shape)) for atoms in self._atoms]
