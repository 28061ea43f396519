"""Ground rules: one statement for each flat rule gives all its groundings, as arrays of numbered atoms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import reduce
from itertools import chain

import numpy as np

from lineagec.compiler.model.literals import Ints, as_ints
from lineagec.frontends.language.constants import spell_atom, split_atom
from lineagec.frontends.language.flat import Coins, Rule
from lineagec.frontends.language.functions import COMPARISONS
from lineagec.frontends.language.predicates import GOAL, Predicate
from lineagec.frontends.language.syntax import Builtin, variables_in
from lineagec.frontends.rewrite.ruleset import RuleSet

from .arithmetic import as_float, evaluate, may_lack_value
from .assembly import Batch, GroundProgram
from .discovery import can_fire, head_sorts, union_of_sorts
from .ladders import Ladders
from .numbering import number_rows
from .select import HOLDS, Select
from .time.covers import add_pieces, check_pieces
from .workspace import Workspace

_FACTS, _GROUND_RULES = GOAL.helper("listed", 0), GOAL.helper("listed", 1)


class Instantiator:
    """Fills a ground program. A ground atom of the listing has two numbers: from `listed` on, for what the ground
    clauses derive, and from `asked` on, for what its whole predicate does. Ground rule r has the coin `coins + r`."""

    def __init__(self, space: Workspace, ruleset: RuleSet) -> None:
        self.space, self.ruleset, listing = space, ruleset, ruleset.listing
        self.program = GroundProgram()
        self.ladders = Ladders(space, self.program)
        self.listed, self.asked = space.reserve(len(listing.atoms)), space.reserve(len(listing.atoms))
        self.coins = space.reserve(len(listing.heads))
        self.first_coin: dict[Coins, int] = {}
        self._done: set[Predicate] = set()
        self._numbers = np.arange(self.listed, self.asked, dtype=np.int32)
        for atoms in ruleset.asked.values():
            self._numbers[atoms] += self.asked - self.listed

    def called(self, signed: list[int]) -> Ints:
        """Signed atoms of the listing, as signed atoms of the ground program."""
        array = as_ints(signed)
        return as_ints(2 * self._numbers[array >> 1] + (array & 1))

    def spell(self, number: int) -> str | None:
        """An atom of the ground program as the user would write it, unless it is a helper."""
        texts = self.ruleset.listing.atoms
        if self.listed <= number < self.coins:
            return texts[(number - self.listed) % len(texts)]
        predicate, text = self.space.spell(number)
        if predicate.role == "instant":
            name, *arguments, instant = split_atom(text)
            predicate, text = predicate.owner, f"{spell_atom(name, arguments)}@{instant}"
        return None if predicate.role else text

    def add_listing(self) -> None:
        ruleset, listing = self.ruleset, self.ruleset.listing
        shapes: dict[tuple[bool, int], list[int]] = defaultdict(list)
        for rule in sorted(ruleset.reached):
            ruled = listing.predicates[listing.heads[rule]] in ruleset.definitions.ground_rules
            shapes[ruled, len(listing.bodies[rule])].append(rule)
        called = []
        for (ruled, length), rules in shapes.items():
            signed = list(chain.from_iterable(listing.bodies[rule] for rule in rules))
            called += [key.helper("asked") for key in dict.fromkeys(listing.predicates[each >> 1] for each in signed)]
            uncertain = [listing.probabilities[rule] is not None for rule in rules]
            coins = as_ints(np.where(uncertain, 2 * (self.coins + as_ints(rules)), int(HOLDS)))
            heads = self.listed + as_ints([listing.heads[rule] for rule in rules])
            batch = Batch(heads, [coins, *self.called(signed).reshape(len(rules), length).T])
            self.program.add(_GROUND_RULES if ruled else _FACTS, [batch], [])
        self.program.add(_GROUND_RULES, [], [_FACTS, _GROUND_RULES, *called])
        for key, atoms in ruleset.listed.items():
            ruled = listing.predicates[atoms[0]] in ruleset.definitions.ground_rules
            self.program.add(key, [], [_GROUND_RULES if ruled else _FACTS])

    def add_lookup(self, lookup: Rule) -> None:
        """The body is the asked atoms of a predicate, then the predicate itself."""
        if can_fire(lookup, self.space.extents):
            select = Select(lookup.body, self.space.extents)
            asked, found = self.space.numbers(select, select.signed, lookup.head.place)
            self.program.add(lookup.atoms[0].predicate, [Batch(asked >> 1, [found])], [lookup.atoms[1].predicate])

    def add_rules(self, rules: Mapping[Predicate, list[Rule]]) -> None:
        extents = self.space.extents
        for predicate, each in rules.items():
            if each and each[0].head.spread:
                check_pieces(each[0], extents.get(predicate), predicate in self._done)
            for rule in each:
                if can_fire(rule, extents):
                    self.check_arithmetic(rule)
                    if not extents[predicate].certain and predicate not in self._done:
                        self._add_rule(rule)

    def add_at_once(self, predicate: Predicate, rules: list[Rule]) -> bool:
        """Ground the rules and number their heads in one pass, which saves both a join and a repeat of every join.

        This needs heads of integers, which NumPy numbers quickly, and the atoms of the negated predicates.
        """
        space = self.space
        rules = [rule for rule in rules if can_fire(rule, space.extents)]
        if predicate.role in ("pieces", "gaps"):
            if rules:
                add_pieces(space, self.program, rules)
            self._done.add(predicate)
            return True
        if any(rule.head.spread for rule in rules):  # NumPy cannot number intervals that have open ends
            return False
        if not rules or not all(atom.predicate in space.extents for rule in rules for atom in rule.atoms):
            return False
        selects = [Select(rule.body, space.extents) for rule in rules]
        each_sorts = list(map(head_sorts, rules, selects))
        if {sort.kind for sorts in each_sorts for sort in sorts} != {"integer"} or any(
            map(self.ladders.crowd_in, rules)
        ):
            return False
        sorts, fetched = reduce(union_of_sorts, each_sorts), []
        for rule, select in zip(rules, selects, strict=True):
            cells = [select.value(term).sql for term in rule.head.arguments]
            cells += [f"CAST({signed} AS INTEGER)" for signed in select.uncertain]
            fetched.append(space.columns(select.sql(f"{cell} c{i}" for i, cell in enumerate(cells)), rule.head.place))
        keys = [[each[position] for each in fetched] for position in range(len(sorts))]
        if any(np.ma.is_masked(part) for parts in keys for part in parts):  # a missing value
            return False
        if (numbered := number_rows([np.concatenate(parts) if parts[1:] else parts[0] for parts in keys])) is None:
            return False
        heads, start = numbered[0], 0
        heads += space.add_arrays(predicate, numbered[1], sorts)
        for rule, columns in zip(rules, fetched, strict=True):
            end = start + len(columns[0])
            self._add_batch(rule, heads[start:end], list(map(as_ints, columns[len(sorts) :])))
            start = end
        self._done.add(predicate)
        return True

    def _add_rule(self, rule: Rule) -> None:
        extent = self.space.extents[rule.head.predicate]
        for select, signed in self.ladders.groundings(rule):
            select.add_source(f"{extent.sql} head")
            for term, cell in zip(rule.head.arguments, extent.values("head"), strict=True):
                select.conditions.append(f"{cell.sql} IS NOT DISTINCT FROM {select.value(term).widened(cell.sort)}")
            heads, *body = self.space.numbers(select, [f"head.id + {extent.first}", *signed], rule.head.place)
            self._add_batch(rule, heads, body)

    def _add_batch(self, rule: Rule, heads: Ints, body: list[Ints]) -> None:
        if rule.head.predicate in self.ruleset.possible:
            body = []
        if rule.choice is not None:
            coins, alternative = rule.choice
            groundings, width = self.space.extents[coins.groundings.predicate], len(coins.clause.heads)
            if coins not in self.first_coin:
                self.first_coin[coins] = self.space.reserve(groundings.count * width)
            grounding = (body[0] >> 1) - groundings.first
            body.append(as_ints(2 * (self.first_coin[coins] + grounding * width + alternative)))
        self.program.add(rule.head.predicate, [Batch(heads, body)], [atom.predicate for atom in rule.atoms])

    def check_arithmetic(self, rule: Rule) -> None:
        """Refuse an expression that has no value in a grounding for which the rest of the body may hold."""
        for test in rule.body:
            if not isinstance(test, Builtin) or test.operator not in (*COMPARISONS, "is", "between"):
                continue
            select = Select([literal for literal in rule.body if literal is not test], self.space.extents)
            inputs = test.arguments if test.operator in COMPARISONS else test.arguments[1:]
            known = {variable: select.values.get(variable) for variable in variables_in(*inputs)}
            values = {variable: value for variable, value in known.items() if value is not None}
            if len(values) < len(known) or not any(may_lack_value(each, values) for each in inputs):
                continue
            with test.place.blamed():
                results = [evaluate(each, values) for each in inputs]
            if any(result.kind in ("text", "date", "timestamp") for result in results):
                continue
            select.conditions += [f"{value.sql} IS NOT NULL" for value in values.values()]
            select.conditions.append(f"({' OR '.join(f'{as_float(result)} IS NULL' for result in results)})")
            select.conditions += [f"{signed} = {HOLDS}" for signed in select.negations]
            shown = select.sql(["1", *(value.spelling for value in values.values())])
            for _, *row in self.space.rows(f"{shown} LIMIT 1", test.place):
                where = ", ".join(f"{variable} = {cell}" for variable, cell in zip(values, row, strict=True))
                raise test.place.error(
                    f"this arithmetic has no value{' for ' + where if where else ''}: it divides by zero, overflows, "
                    "leaves a function's domain, or computes with text or an open end; exclude the case with a test"
                )
