"""Ground rules for the helper predicates that cut intervals into pieces."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import TRUE, Bools, Ints, as_ints
from lineagec.frontends.ground.assembly import Batch, Slice
from lineagec.frontends.ground.discovery import can_fire
from lineagec.frontends.ground.instances import Instantiator
from lineagec.frontends.ground.select import HOLDS, Select
from lineagec.frontends.ground.times import from_ticks
from lineagec.frontends.ground.values import INTEGER
from lineagec.frontends.ground.workspace import Workspace
from lineagec.frontends.language.constants import spell_atom, split_atom
from lineagec.frontends.language.flat import Rule
from lineagec.frontends.language.syntax import name_of
from lineagec.frontends.rewrite.time.ruleset import TimedRuleSet
from lineagec.kernels.base.budget import Budget

from .pieces import Cuts, cut
from .rows import clock_of, fetch

_CROWDED = 500  # a join by time compares a piece with one of each fact, and one by arguments with all of its own


@dataclass(frozen=True)
class _Cover(Batch):
    """Atom `heads[r]` says that some interval covers `pieces[r]`, or that none does. `body` has the intervals."""

    pieces: Ints
    cuts: Cuts
    negated: bool
    budget: Budget

    def where(self, mask: Bools) -> Batch:
        pieces = self.pieces[mask]
        cuts = replace(self.cuts, order=as_ints(np.arange(len(self.body[0])))).covering(pieces)
        return replace(self, heads=self.heads[mask], body=[self.body[0][cuts.order]], pieces=pieces, cuts=cuts)

    def literals(self, solved: Slice, builder: Builder) -> Ints:
        return as_ints(
            self.cuts.lineage(solved.literals_of(self.body[0]), builder, self.budget)[self.pieces] ^ self.negated
        )


class TimedInstantiator(Instantiator):
    ruleset: TimedRuleSet

    def __init__(self, space: Workspace, ruleset: TimedRuleSet) -> None:
        super().__init__(space, ruleset)

    def add_at_once(self, predicate: str, rules: list[Rule]) -> bool:
        if predicate in self.ruleset.cuts | self.ruleset.gaps:
            if rules := [rule for rule in rules if can_fire(rule, self.space.extents)]:
                self._add_pieces(predicate, rules, predicate in self.ruleset.gaps)
            self._done.add(predicate)
            return True
        # Open ends keep NumPy from numbering intervals, which shows only after they are fetched.
        return not any(rule.head.spread for rule in rules) and super().add_at_once(predicate, rules)

    def add_rules(self, rules: Mapping[str, list[Rule]]) -> None:
        extents = self.space.extents
        for predicate, each in rules.items():
            if each and each[0].head.spread and predicate in extents:
                clock_of(each[0].head, extents[predicate].sorts)
            if each and predicate not in self._done and self._must_be_cut(each[0]):
                raise each[0].head.place.error(
                    f"the calls of {name_of(predicate)} get their arguments from its own pieces of time; "
                    "bind those arguments by other atoms"
                )
        super().add_rules(rules)

    def _must_be_cut(self, rule: Rule) -> bool:
        """Calls may tie a predicate into a recursion, which leaves it uncut. That harms no plain join."""
        ruleset, predicate = self.ruleset, rule.head.predicate
        return predicate in ruleset.gaps or (predicate in ruleset.cuts and rule.positives[0].predicate in ruleset.keys)

    def _spell_derived(self, predicate: str, text: str) -> str | None:
        if predicate.endswith("#now"):
            name, *arguments, instant = split_atom(text)
            predicate, text = predicate.removesuffix("#now"), f"{spell_atom(name, arguments)}@{instant}"
        return super()._spell_derived(predicate, text)

    def _add_batch(self, rule: Rule, heads: Ints, body: list[Ints]) -> None:
        super()._add_batch(rule, heads, [] if rule.head.predicate in self.ruleset.possible else body)

    def _add_pieces(self, predicate: str, rules: list[Rule], negated: bool) -> None:
        space, head = self.space, rules[0].head
        selects = [Select(rule.body, space.extents) for rule in rules]
        rows = fetch(
            space,
            head,
            [
                (select, [*map(select.value, rule.head.arguments)], select.uncertain or [HOLDS])
                for rule, select in zip(rules, selects, strict=True)
            ],
        )
        cuts = cut(rows.facts, rows.starts, rows.ends, rows.keys.count * negated)
        signed = rows.signed[0][cuts.order]
        possible = (
            ~cuts.covered(signed == TRUE)[:-1] & (cuts.facts[1:] == cuts.facts[:-1]) if negated else cuts.covered()
        )
        pieces = as_ints(np.flatnonzero(possible))
        first = space.add_arrays(
            predicate, [cuts.facts[pieces], cuts.points[pieces], cuts.points[pieces + 1]], (INTEGER,) * 3
        )
        arity, numbers = len(rows.keys.sorts), space.extents[predicate]
        cells = ["p.id", *(f"k.a{i}" for i in range(arity))]
        cells += [f"{from_ticks(f'p.a{i + 1}', rows.clock.kind)} AS a{arity + i}" for i in range(2)]
        table, _ = space.create(
            f"SELECT {', '.join(cells)} FROM {numbers.sql} p JOIN {rows.keys.sql} k ON k.id = p.a0", head.place
        )
        crowded = len(pieces) > _CROWDED * rows.keys.count**2
        space.extents[predicate] = replace(
            numbers, sql=table, sorts=(*rows.keys.sorts, rows.clock, rows.clock), crowded=crowded
        )
        batch = _Cover(as_ints(first + np.arange(len(pieces))), [signed], pieces, cuts, negated, space.budget)
        self.program.add(predicate, [batch], [atom.predicate for rule in rules for atom in rule.atoms])
