"""Finds the groundings of flat rules in SQL, and gathers them as arrays of numbered atoms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from functools import reduce
from itertools import chain

import numpy as np

from lineagec.compiler.model.literals import Ints, as_ints
from lineagec.compiler.progress import report
from lineagec.frontends.language import (
    COMPARISONS,
    GOAL,
    Builtin,
    Coins,
    Predicate,
    Rule,
    spell_atom,
    split_atom,
    variables_in,
)
from lineagec.frontends.rewrite import RuleSet

from .arithmetic import as_float, evaluate, may_lack_value
from .assembly import GroundProgram, GroundRules
from .discovery import can_fire, discover, discover_recursion, head_sorts, levels, union_of_sorts
from .fetching import Fetch, Fetched, fetch_all, fetch_one, fetch_small, is_small
from .ladders import Ladders
from .numbering import joined_column, number_rows
from .reductions import Reducer
from .select import HOLDS, Select
from .time import add_pieces, check_pieces
from .values import Value
from .workspace import Workspace

_FACTS, _GROUND_RULES = GOAL.helper("listed", 0), GOAL.helper("listed", 1)


class Instantiator:
    """Fills a ground program. A ground atom of the listing has two numbers: from `listed` on, for what the ground
    clauses derive, and from `asked` on, for what its whole predicate does. Ground rule r has the coin `coins + r`."""

    def __init__(self, space: Workspace, ruleset: RuleSet) -> None:
        self.space, self.ruleset, listing = space, ruleset, ruleset.listing
        self.program = GroundProgram()
        self.reducer = Reducer(space, self.program)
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
            ruled = listing.predicates[listing.heads[rule]] in ruleset.definitions.ruled
            shapes[ruled, len(listing.bodies[rule])].append(rule)
        called = []
        for (ruled, length), rules in shapes.items():
            signed = list(chain.from_iterable(listing.bodies[rule] for rule in rules))
            called += [key.helper("asked") for key in dict.fromkeys(listing.predicates[each >> 1] for each in signed)]
            uncertain = [listing.probabilities[rule] is not None for rule in rules]
            coins = as_ints(np.where(uncertain, 2 * (self.coins + as_ints(rules)), int(HOLDS)))
            heads = self.listed + as_ints([listing.heads[rule] for rule in rules])
            batch = GroundRules(heads, [coins, *self.called(signed).reshape(len(rules), length).T])
            self.program.add(_GROUND_RULES if ruled else _FACTS, [batch], [])
        self.program.add(_GROUND_RULES, [], [_FACTS, _GROUND_RULES, *called])
        for key, atoms in ruleset.listed.items():
            ruled = listing.predicates[atoms[0]] in ruleset.definitions.ruled
            self.program.add(key, [], [_GROUND_RULES if ruled else _FACTS])

    def add_rules(self, rules: Mapping[Predicate, list[Rule]]) -> None:
        """Add an extent for each predicate that may have atoms, and the groundings of its rules and the lookups."""
        extents, certain = self.space.extents, self.ruleset.certain() | {key for key in rules if key.is_demand}
        unknown = set(rules)
        for level in levels(rules):
            report("grounding", len(rules) - len(unknown), len(rules))
            self._add_level([{key: rules[key] for key in group} for group in level], certain, unknown)
            unknown.difference_update(*level)
        requests: list[Fetch] = []
        for predicate, each in rules.items():
            if each and each[0].head.spread and not predicate.is_demand:
                check_pieces(each[0], extents.get(predicate), predicate in self._done)
            for rule in each:
                if can_fire(rule, extents) and not predicate.is_demand and not rule.reduction:
                    self.check_arithmetic(rule)
                    if not extents[predicate].certain and predicate not in self._done:
                        requests += self._with_heads(rule)
        for lookup in self.ruleset.lookups:
            if can_fire(lookup, extents):
                select = Select(lookup.body, extents)
                requests.append(Fetch(lookup, select, (), [f"t0.id + {self.asked}", select.signed[1]]))
        for request, (_, (heads, *body)) in zip(requests, fetch_all(self.space, requests), strict=True):
            self._add_batch(request.rule, heads, body)

    def _add_level(
        self, groups: list[dict[Predicate, list[Rule]]], certain: Set[Predicate], unknown: Set[Predicate]
    ) -> None:
        """Where possible, ground the rules and number their heads in one pass, which saves repeating each join."""
        space, plans = self.space, dict[Predicate, list[Fetch]]()
        for group in groups:
            rules = [rule for each in group.values() for rule in each]
            if reducing := next((rule for rule in rules if rule.reduction), None):
                if any(atom.predicate in unknown for atom in reducing.atoms):
                    raise reducing.head.place.error("this subquery cannot depend on the recursion that it is part of")
                self.reducer.add(reducing)
                self._done.update(group)
                continue
            if any(atom.predicate in group for rule in rules for atom in rule.positives):
                discover_recursion(space, rules, group.keys() & certain)
                continue
            (predicate,), rules = group, [rule for rule in rules if can_fire(rule, space.extents)]
            if predicate.role in ("pieces", "gaps"):
                self._done.add(predicate)
                if rules:
                    add_pieces(space, self.program, rules)
            elif requests := self._with_head_values(rules, predicate in certain, unknown):
                plans[predicate] = requests
            else:
                self._discover(predicate, rules, predicate in certain)
        small = iter(fetch_small(space, [request for requests in plans.values() for request in requests]))
        for predicate, requests in plans.items():
            found = [next(small) for _ in requests]
            if all(found) or _suits_many_rows(requests, predicate in certain):
                fetched = [each or fetch_one(space, request) for each, request in zip(found, requests, strict=True)]
                if self._number_heads(requests, fetched, predicate in certain):
                    continue
            self._discover(predicate, [request.rule for request in requests], predicate in certain)

    def _discover(self, predicate: Predicate, rules: list[Rule], certain: bool) -> None:
        discover(self.space, predicate, [(rule, self.ladders.possible(rule)) for rule in rules], certain)

    def _with_head_values(self, rules: list[Rule], certain: bool, unknown: Set[Predicate]) -> list[Fetch]:
        """Requests for the groundings with the arguments of their heads, or none if NumPy cannot number those well."""
        waits = not certain and any(atom.predicate in unknown for rule in rules for atom in rule.atoms)
        if waits or not rules or any(rule.head.spread or self.ladders.crowd_in(rule) for rule in rules):
            return []
        selects = [Select(rule.body, self.space.extents, negations=not certain) for rule in rules]
        sorts, requests = reduce(union_of_sorts, map(head_sorts, rules, selects)), []
        for rule, select in zip(rules, selects, strict=True):
            terms = zip(rule.head.arguments, sorts, strict=True)
            values = [Value(select.value(term).widened(sort), sort) for term, sort in terms]
            numbers = [] if certain else select.uncertain
            requests.append(Fetch(rule, select, values, numbers if numbers or values else [HOLDS]))
        return (
            requests
            if _suits_many_rows(requests, certain) or all(is_small(self.space, request) for request in requests)
            else []
        )

    def _number_heads(self, requests: list[Fetch], fetched: list[Fetched], certain: bool) -> bool:
        """Add the extent and the ground rules of one predicate, unless NumPy cannot number its atoms after all."""
        keys = list(zip(*(values for values, _ in fetched), strict=True))
        lengths = [len((values or body)[0]) for values, body in fetched]
        numbered = number_rows([*map(joined_column, keys)], sum(lengths))
        if numbered is None:
            return False
        (heads, columns), predicate, start = numbered, requests[0].rule.head.predicate, 0
        count = len(columns[0]) if columns else min(len(heads), 1)
        heads += self.space.add_arrays(predicate, count, columns, tuple(v.sort for v in requests[0].values), certain)
        for request, (_, body), length in zip(requests, fetched, lengths, strict=True) if not certain else ():
            self._add_batch(request.rule, heads[start : start + length], body)
            start += length
        self._done.add(predicate)
        return True

    def _with_heads(self, rule: Rule) -> Iterator[Fetch]:
        """Requests for the groundings of a rule with the numbers of their heads, which have an extent already."""
        extent = self.space.extents[rule.head.predicate]
        for select, signed in self.ladders.groundings(rule):
            select.add_source(f"{extent.sql} head")
            for term, cell in zip(rule.head.arguments, extent.values("head"), strict=True):
                select.conditions.append(f"{cell.sql} IS NOT DISTINCT FROM {select.value(term).widened(cell.sort)}")
            yield Fetch(rule, select, (), [f"head.id + {extent.first}", *signed])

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
        uses = rule.atoms[1:] if rule.head.predicate.role == "asked" else rule.atoms  # A lookup starts with its head.
        self.program.add(rule.head.predicate, [GroundRules(heads, body)], [atom.predicate for atom in uses])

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


def _suits_many_rows(requests: list[Fetch], certain: bool) -> bool:
    """NumPy numbers only integers quickly, and the groundings of a certain predicate need not leave DuckDB at all."""
    return not certain and {value.kind for value in requests[0].values} == {"integer"}
