"""Evidence and constraints as conditions: one literal for each ground one."""

from __future__ import annotations

from copy import copy
from typing import NamedTuple

import numpy as np

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import TRUE, Ints, as_ints
from lineagec.frontends.language import Place, Rule, variables_in

from .assembly import Slice
from .discovery import can_fire
from .instances import Instantiator
from .select import HOLDS, Select


class _Violations(NamedTuple):
    """The groundings of a constraint: a join, its expressions for the signed atoms, and a column for each of those."""

    rule: Rule
    select: Select
    signed: list[str]
    body: list[Ints]


class Conditions:
    """`signed` has the atoms whose lineage the conditions need. After `finish`, `describe` puts one into words."""

    def __init__(self, instances: Instantiator) -> None:
        self._space, self._listing = instances.space, instances.ruleset.listing
        self._evidence = instances.called([signed for signed, _ in self._listing.evidence])
        self._violations: list[_Violations] = []
        for rule in instances.ruleset.violations:
            if can_fire(rule, self._space.extents):
                for select, signed in instances.ladders.groundings(rule):
                    body = self._space.numbers(select, signed or [HOLDS], rule.head.place)
                    if len(body) == 2 and any(atom.predicate.role == "pieces" for atom in rule.atoms):
                        by_time = np.lexsort(body[::-1])  # In this order, the compiler can sweep over two stacks.
                        body = [column[by_time] for column in body]
                    self._violations.append(_Violations(rule, select, signed or [HOLDS], body))
        self.signed = [self._evidence, *(column for *_, body in self._violations for column in body)]
        self._kept = as_ints([])

    def finish(self, solved: Slice, builder: Builder) -> Ints:
        """The literals that must hold, each once."""
        broken = (solved.conjunctions(builder, body, len(body[0])) for *_, body in self._violations)
        literals = np.concatenate([solved.literals_of(self._evidence), *(each ^ 1 for each in broken)])
        distinct, first = np.unique(literals, return_index=True)
        self._kept = as_ints(np.sort(first[distinct != TRUE]))
        return as_ints(literals[self._kept])

    def describe(self, position: int) -> str:
        index = int(self._kept[position])
        if index < len(self._evidence):
            signed, place = self._listing.evidence[index]
            return f"{Place(*place)}: evidence({self._listing.atoms[signed >> 1]}, {('true', 'false')[signed & 1]})"
        index -= len(self._evidence)
        for violations in self._violations:
            if index < len(violations.body[0]):
                return self._describe_violation(violations, index)
            index -= len(violations.body[0])
        raise IndexError(position)

    def _describe_violation(self, violations: _Violations, index: int) -> str:
        rule, select, signed, body = violations
        select = copy(select)
        select.conditions = [*select.conditions, *map("{} = {}".format, signed, (column[index] for column in body))]
        shown = [v for v in variables_in(*rule.body) if v in select.values and not v.name.startswith("_")]
        sql = select.sql(["1", *(select.values[variable].spelling for variable in shown)])
        _, *row = self._space.rows(f"{sql} ORDER BY ALL LIMIT 1")[0]
        bindings = ", ".join(f"{variable} = {cell}" for variable, cell in zip(shown, row, strict=True))
        return f"{rule.head.place}: the constraint{' with ' + bindings if bindings else ''}"
