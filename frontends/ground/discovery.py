"""Finds the possible atoms of every predicate: those that the rules derive when every coin and negation succeeds.

Predicates that call each other take one recursive statement together, however long the recursion runs. A superset of
the possible atoms will do wherever lineage follows, since an atom that nothing derives gets the lineage false.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import replace
from functools import reduce
from math import inf

from lineagec.compiler.limits import current
from lineagec.compiler.options import option
from lineagec.frontends.language import (
    Atom,
    GrowsTooLarge,
    Predicate,
    Rule,
    Term,
    Variable,
    components,
    missing,
    variables_in,
)
from lineagec.frontends.tables import identifier

from .fetching import slots_for, union_all
from .select import Extent, Select
from .values import Sort
from .workspace import Workspace

# Only arithmetic can make a recursion endless. Such a recursion may derive this many atoms, and more with large inputs.
MAX_COMPUTED_ATOMS = 100_000
# How much the limit grows with the largest input. Both values are estimates: a higher limit admits longer recursions,
# and takes longer to refuse an endless one.
_ATOMS_FOR_EACH_ROW = 20
# Every round of a non-linear recursion reads all its atoms, so its limit is lower by this factor.
_NON_LINEAR_SHARE = 10


class TooManyAtoms(Exception):
    """A recursion passed its limit in `Workspace.most_atoms`."""


def levels(rules: Mapping[Predicate, list[Rule]]) -> list[list[list[Predicate]]]:
    """The predicates in groups that call each other, and the groups in levels that need only earlier levels.

    Only a cycle through a negation can leave a negated predicate to the same level or a later one.
    """
    uses = {key: [atom.predicate for rule in each for atom in rule.atoms] for key, each in rules.items()}
    level_of: dict[Predicate, int] = {}
    found: list[list[list[Predicate]]] = []
    for cycle in components(uses):
        calls = {key: [atom.predicate for rule in rules[key] for atom in rule.positives] for key in cycle}
        for group in components(calls):
            level = 1 + max((level_of.get(used, -1) for key in group for used in uses[key]), default=-1)
            level_of |= dict.fromkeys(group, level)
            found += [[]] * (level == len(found))
            found[level].append(group)
    return found


def discover_recursion(space: Workspace, rules: list[Rule], certain: Set[Predicate]) -> None:
    """Add the extents of predicates that call each other."""
    _Recursion(space, rules, certain).run()


def can_fire(rule: Rule, extents: Mapping[Predicate, Extent]) -> bool:
    return all(atom.predicate in extents for atom in rule.positives)


def head_sorts(rule: Rule, select: Select) -> tuple[Sort, ...]:
    return tuple(_in_head(select.value(term).sort, term, rule.head.predicate) for term in rule.head.arguments)


def _in_head(sort: Sort, term: Term, predicate: Predicate) -> Sort:
    """The spellings of a call's arguments go into the rule that is called. They do not come back with its answers."""
    spellings = sort.spellings | getattr(term, "spellings", frozenset())
    if not spellings:
        return sort
    if doubts := [each.doubt for each in spellings if each.doubt]:  # These come from the columns behind a view.
        return replace(sort, doubt=min(doubts))
    if predicate.is_demand:
        return replace(sort, spellings=frozenset(each._replace(passed=True) for each in spellings))
    return replace(sort, spellings=frozenset(each for each in spellings if not each.passed))


def union_of_sorts(sorts: tuple[Sort, ...], others: tuple[Sort, ...]) -> tuple[Sort, ...]:
    return tuple(one | other for one, other in zip(sorts, others, strict=True))


def infer_sorts(rules: list[Rule], extents: Mapping[Predicate, Extent]) -> dict[Predicate, tuple[Sort, ...]]:
    """The sorts of the predicates that may have atoms. A rule whose call must bind its head is skipped."""
    found, known = dict[Predicate, tuple[Sort, ...]](), None
    while known != found:
        known = dict(found)
        given = {**extents, **{key: Extent("", sorts) for key, sorts in found.items()}}
        for rule in rules:
            predicate, head = rule.head.predicate, rule.head.arguments
            if predicate.role == "sql" and all(isinstance(term, Variable) and term.type for term in head):
                found[predicate] = tuple(Sort.in_sql(getattr(term, "type", "")) for term in head)
            elif can_fire(rule, given):
                select = Select(rule.body, given, False)
                if select.values.keys() >= set(variables_in(*head)):
                    sorts = head_sorts(rule, select)
                    found[predicate] = union_of_sorts(found.get(predicate, sorts), sorts)
    return found


def _head_cells(rule: Rule, select: Select, sorts: tuple[Sort, ...]) -> list[str]:
    return [select.value(term).widened(sort) for term, sort in zip(rule.head.arguments, sorts, strict=True)]


def discover(space: Workspace, predicate: Predicate, selects: list[tuple[Rule, Select]], certain: bool) -> None:
    """Add the extent of a predicate that is not recursive, given the join of each rule that can fire."""
    if not selects:
        return
    sorts = reduce(union_of_sorts, (head_sorts(*each) for each in selects))
    if not sorts and not certain:
        space.extents[predicate] = Extent("(SELECT 0 AS id)", (), space.reserve(1), 1)
        return
    branches = (
        select.sql([f"{sql} AS a{i}" for i, sql in enumerate(_head_cells(rule, select, sorts))] or ["0"])
        for rule, select in selects
    )
    sql = f"SELECT DISTINCT * FROM ({union_all(list(branches))})"
    name, count = space.create(sql if certain else f"{sql} ORDER BY ALL", selects[0][0].head.place)
    first = 0 if certain else space.reserve(count)
    space.extents[predicate] = Extent(f"(SELECT rowid AS id, * FROM {name})", sorts, first, count, certain)


class _Recursion:
    """One table holds the atoms of all the predicates: a `part` number, and slots that those of one type share."""

    def __init__(self, space: Workspace, rules: list[Rule], certain: Set[Predicate]) -> None:
        self.space, self.certain = space, certain
        self.group = {rule.head.predicate for rule in rules}
        self.sorts = infer_sorts(rules, space.extents)
        self.typed = self._extents("")
        self.rules = [rule for rule in rules if can_fire(rule, self.typed)]
        # Where new values are made, any atom of a body may be the one that ends the recursion.
        if all(key.is_demand for key in certain) and not any(rule.invented or _computes(rule) for rule in self.rules):
            self.rules = [self._loosened(rule) for rule in self.rules]

    def _slots(self, predicate: Predicate) -> list[str]:
        return slots_for(sort.sql_type for sort in self.sorts[predicate])

    def _extent(self, predicate: Predicate, part: int, table: str, number: str = "0") -> Extent:
        cells = "".join(f", {identifier(slot)} AS a{position}" for position, slot in enumerate(self._slots(predicate)))
        where = f" WHERE part = {part}" * (len(self.sorts) > 1)
        return Extent(f"(SELECT {number} AS id{cells} FROM {table}{where})", self.sorts[predicate])

    def _extents(self, table: str) -> dict[Predicate, Extent]:
        return self.space.extents | {key: self._extent(key, part, table) for part, key in enumerate(self.sorts)}

    def _inner(self, rule: Rule) -> list[int]:
        return [
            i for i, literal in enumerate(rule.body) if isinstance(literal, Atom) and literal.predicate in self.group
        ]

    def _loosened(self, rule: Rule) -> Rule:
        """A linear rule that derives at least as much, if one recursive atom is enough to bind the head."""
        inner = self._inner(rule)
        if len(inner) < 2 or any(atom.predicate.is_demand and atom.predicate in self.group for atom in rule.positives):
            return rule
        for kept in inner:
            body = [literal for index, literal in enumerate(rule.body) if index == kept or index not in inner]
            known = set(variables_in(*(literal for literal in body if isinstance(literal, Atom))))
            # The sorts were inferred from the whole rule; a variable must not take a wider one from another atom.
            if known >= set(variables_in(rule.head)):
                loose = replace(rule, body=tuple(x for x in body if isinstance(x, Atom) or not missing(x, known)))
                sorts = self.sorts[rule.head.predicate]
                if union_of_sorts(sorts, head_sorts(loose, Select(loose.body, self.typed, False))) == sorts:
                    return loose
        return rule

    def _statement(self) -> str:
        slots = list(dict.fromkeys(slot for predicate in self.sorts for slot in self._slots(predicate)))
        latest, so_far = self._extents("found"), self._extents("recurring.found")
        parts = {predicate: part for part, predicate in enumerate(self.sorts)}

        def row(rule: Rule, select: Select) -> list[str]:
            predicate = rule.head.predicate
            cells = dict(zip(self._slots(predicate), _head_cells(rule, select, self.sorts[predicate]), strict=True))
            padded = (f"CAST({cells.get(slot, 'NULL')} AS {slot.rpartition('_')[0]})" for slot in slots)
            return [str(parts[predicate]), *padded]

        def branch(rules: list[Rule], instead: dict[int, Extent]) -> str:
            select = Select(rules[0].body, so_far, False, instead)
            columns = zip(*(row(rule, select) for rule in rules), strict=True)
            return select.sql([each[0] if len(set(each)) == 1 else f"unnest([{', '.join(each)}])" for each in columns])

        # Every round pays for every branch, so the heads of an annotated disjunction share one.
        by_body = defaultdict[object, list[Rule]](list)
        for rule in self.rules:
            by_body[(rule.choice[0], rule.body) if rule.choice else rule].append(rule)
        starts = [branch(rules, {}) for rules in by_body.values() if not self._inner(rules[0])]
        steps = [
            branch(rules, {index: latest[literal.predicate]})
            for rules in by_body.values()
            for index, literal in enumerate(rules[0].body)
            if isinstance(literal, Atom) and literal.predicate in self.group
        ]
        body = f"({union_all(starts)}) UNION ({union_all(steps or ['FROM found'])})"
        return f"WITH RECURSIVE found({', '.join(['part', *map(identifier, slots)])}) AS ({body}) FROM found"

    def _default_limit(self) -> int:
        inputs = (self.space.extents.get(atom.predicate) for rule in self.rules for atom in rule.positives)
        linear = not any(self._inner(rule)[1:] for rule in self.rules)
        base = MAX_COMPUTED_ATOMS // (1 if linear else _NON_LINEAR_SHARE)
        return base + _ATOMS_FOR_EACH_ROW * max((extent.count for extent in inputs if extent), default=0)

    def run(self) -> None:
        if not self.sorts:
            return
        sql, limit = self._statement(), current().max_atoms or self._default_limit()
        computing = next((rule for rule in self.rules if self._inner(rule) and _computes(rule)), None)
        most = min((self.space.most_atoms.get(key, inf) for key in self.group), default=inf)
        if computing is None and most < inf:
            sql = f"FROM ({sql} LIMIT {most + 1})"
        if computing is not None:
            sql = f"FROM ({sql} LIMIT {limit + 1})"
        name, count = self.space.create(f"{sql} ORDER BY ALL", (computing or self.rules[0]).head.place)
        if computing is not None and count > limit:
            raise computing.head.place.error(
                f"grounding {computing.head.predicate.name} passed the limit of {limit:,} atoms and seems endless; "
                f"bound the recursion with a comparison, or raise the limit with {option('max_atoms')}",
                GrowsTooLarge,
            )
        if count > most:
            raise TooManyAtoms
        counts = {0: count}
        if len(self.sorts) > 1:
            counts = dict(self.space.rows(f"SELECT part, count(*) FROM {name} GROUP BY part"))
        start = 0
        for part, predicate in enumerate(self.sorts):
            count, certain = counts.get(part, 0), predicate in self.certain
            extent = self._extent(predicate, part, name, f"rowid - {start}")
            first = 0 if certain else self.space.reserve(count)
            self.space.extents[predicate] = replace(extent, first=first, count=count, certain=certain)
            start += count


def _computes(rule: Rule) -> bool:
    """Whether the head may have a value that is in no atom of the body."""
    return rule.computes and not set(variables_in(rule.head)) <= set(variables_in(*rule.positives))
