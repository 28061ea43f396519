"""Grounds a join on an inequality in time linear in its rows, not in its pairs.

In `beaten(G, V) :- score(G, V), score(G, W), W > V` the variable W serves only the test. The body is possible if it is
for the greatest W of the group. And it holds if the first *rung* above V does, where each value of W has a rung, which
holds if a row with that value does, or the next rung.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lineagec.compiler.model.literals import as_ints
from lineagec.frontends.language import (
    COMPARISONS,
    DIFFERS,
    Atom,
    Expression,
    Inequality,
    Literal,
    Rule,
    Variable,
    inequalities_in,
    is_symmetric,
    variables_in,
)
from lineagec.frontends.rewrite import MANY_RIVALS

from .arithmetic import evaluate
from .assembly import GroundProgram, GroundRules
from .select import Extent, Select
from .values import NUMBERS, Value
from .workspace import Workspace

# A join with fewer pairs for each row is quicker to ground pair by pair. The value is an estimate.
PAIRS_FOR_A_ROW = 8


@dataclass(frozen=True)
class _Crowd:
    """The atom at `index` of `body` has many rows in its `extent` for each value of the argument positions `keys`.

    The rest of the rule needs only those keys, and at most one test. That test compares `other` with the argument at
    `position`, and passes if any of the `signs` holds. The body lacks the tests that change nothing.
    """

    body: tuple[Literal, ...]
    index: int
    extent: Extent
    keys: tuple[int, ...]
    position: int = -1
    signs: tuple[str, ...] = ()
    other: Expression | None = None

    @property
    def atom(self) -> Atom:
        atom = self.body[self.index]
        assert isinstance(atom, Atom)
        return atom


class Ladders:
    def __init__(self, space: Workspace, program: GroundProgram) -> None:
        self._space, self._program = space, program
        self._crowds: dict[Rule, _Crowd | None] = {}

    def crowd_in(self, rule: Rule) -> _Crowd | None:
        if rule not in self._crowds:
            self._crowds[rule] = self._find_crowd(rule)
        return self._crowds[rule]

    def possible(self, rule: Rule) -> Select:
        """A join that gives at least one grounding for each possible head, without listing all the pairs."""
        extents = self._space.extents
        if (crowd := self.crowd_in(rule)) is None:
            return Select(rule.body, extents, False)
        return Select(crowd.body, extents, False, {crowd.index: _extremes(crowd, crowd.extent.sql, crowd.signs)})

    def groundings(self, rule: Rule) -> Iterator[tuple[Select, list[str]]]:
        """Joins whose rows together derive what the rule does, each with the signed atoms of a row.

        A row stands for all the values of the variables that its join lacks.
        """
        extents = self._space.extents
        if (crowd := self.crowd_in(rule)) is None or crowd.other is None:
            select = Select(rule.body, extents)
            yield select, select.uncertain
            return
        for sign in crowd.signs:
            rungs, first = self._add_rungs(rule, crowd, sign)
            select = Select(crowd.body, extents, instead={crowd.index: _extremes(crowd, rungs, (sign,), "run")})
            # ASOF needs a column on each side, and `other` may come down to a constant.
            other = f"if(t{crowd.index}.id > 0, {_value(crowd.other, select).sql}, NULL)"
            passes = f"{other} {sign} rung.a{crowd.position}"
            select.add_source(f"{rungs} rung ON t{crowd.index}.id = rung.run AND {passes}", "ASOF")
            hidden = [term for at, term in enumerate(crowd.atom.arguments) if at not in crowd.keys]
            select.values = {variable: value for variable, value in select.values.items() if variable not in hidden}
            yield select, [*select.uncertain, f"2 * (rung.rowid + {first})"]

    def _add_rungs(self, rule: Rule, crowd: _Crowd, sign: str) -> tuple[str, int]:
        """Make a table of the rungs in order, in which those of one key share a `run`.

        Return its name, and the number of the first rung's atom.
        """
        space, atom, extent, value = self._space, crowd.atom, crowd.extent, f"a{crowd.position}"
        keys = "".join(f"a{position}, " for position in crowd.keys)
        sql = f"""SELECT {keys}{value}, dense_rank() OVER (ORDER BY {keys}true) AS run,
            list({extent.signed("t")}) AS causes FROM {extent.sql} t WHERE {value} IS NOT NULL
            GROUP BY {keys}{value} ORDER BY run, {value} {"ASC" if "<" in sign else "DESC"}"""
        name, count = space.create(sql, atom.place)
        first, unit = space.reserve(count), atom.predicate.helper("rungs", len(space.extents))
        space.extents[unit] = Extent(f"(SELECT rowid AS id FROM {name})", (), first, count)
        own, causes = map(as_ints, space.columns(f"FROM (SELECT rowid, unnest(causes) FROM {name}) ORDER BY ALL"))
        (run,) = space.columns(f"SELECT run FROM {name}")
        lower = as_ints(first + np.flatnonzero(run[1:] == run[:-1]))
        self._program.add(
            unit, [GroundRules(first + own, [causes]), GroundRules(lower, [2 * lower + 2])], [atom.predicate, unit]
        )
        self._program.add(rule.head.predicate, [], [unit])
        return name, first

    def _find_crowd(self, rule: Rule) -> _Crowd | None:
        extents = self._space.extents
        rows = max((extents[atom.predicate].count for atom in rule.positives), default=0)
        if rows < MANY_RIVALS or len(rule.positives) < 2 or rule.choice or rule.head.spread:
            return None
        crowds = [crowd for index in range(len(rule.body)) for crowd in self._as_crowds(rule, index)]
        if not crowds:
            return None
        return self._if_worthwhile(rule, max(crowds, key=lambda crowd: (crowd.extent.count, -len(crowd.keys))), rows)

    def _if_worthwhile(self, rule: Rule, crowd: _Crowd, rows: int) -> _Crowd | None:
        """The crowd, if the join has many pairs for each row: in all, or for some key."""
        space, select, many = self._space, Select(rule.body, self._space.extents, False), PAIRS_FOR_A_ROW * rows
        keys = [f"a{position}" for position in crowd.keys]
        cells = [f"t{crowd.index}.{key}" for key in keys]
        if crowd.other is not None:
            cells += [f"t{crowd.index}.a{crowd.position} AS own", f"{_value(crowd.other, select).sql} AS other"]
        pairs, by_key = f"({select.sql(cells or ['1'])} LIMIT {many + 1})", f"GROUP BY {', '.join(keys) or '()'}"
        counts = f"SELECT coalesce(sum(n), 0), coalesce(max(n), 0) FROM (SELECT count(*) n FROM {pairs} {by_key})"
        ((total, most),) = space.rows(counts, rule.head.place)
        if total > many:
            return crowd
        if crowd.other is None or most <= MANY_RIVALS * PAIRS_FOR_A_ROW:
            return None
        values = "greatest(count(DISTINCT own), count(DISTINCT other))"
        if not space.rows(f"SELECT 1 FROM {pairs} {by_key} HAVING count(*) > {PAIRS_FOR_A_ROW} * {values} LIMIT 1"):
            return None
        # Most keys may have no pair at all, and those need no rungs.
        same = " AND ".join(f"t.{key} IS NOT DISTINCT FROM met.{key}" for key in keys) or "true"
        met, _ = space.create(f"SELECT DISTINCT {', '.join(keys) or 1} FROM {pairs}", rule.head.place)
        return replace(
            crowd, extent=replace(crowd.extent, sql=f"(FROM {crowd.extent.sql} t SEMI JOIN {met} met ON {same})")
        )

    def _as_crowds(self, rule: Rule, index: int) -> Iterator[_Crowd]:
        atom = rule.body[index]
        if not isinstance(atom, Atom) or atom.row or len(set(atom.arguments)) < len(atom.arguments):
            return
        extent, rest = self._space.extents[atom.predicate].read_by(atom), [*rule.body[:index], *rule.body[index + 1 :]]
        found = [each for each in inequalities_in(rest) if each.own in atom.arguments]
        read = variables_in(rule.head, *(each for each in rest if all(each is not f.test for f in found)))
        found = [each for each in found if each.own not in read]
        for chosen in found:
            others = [each for each in found if each.test is not chosen.test]
            idle = [each.test for each in others] if self._add_nothing(rule, chosen, others) else []
            body = tuple(literal for literal in rule.body if literal not in idle)
            untested = [literal for literal in body if literal is not chosen.test]
            keys = _keys(atom, variables_in(rule.head, chosen.other, *(each for each in untested if each is not atom)))
            if (position := atom.arguments.index(chosen.own)) not in keys and self._is_plain_order(rule, chosen):
                signs = (chosen.sign,) if chosen.sign != DIFFERS else ("<", ">")
                signs = signs[:1] if _goes_both_ways(rule, untested, chosen) else signs
                yield _Crowd(body, body.index(atom), extent, keys, position, signs, chosen.other)
        keys = _keys(atom, variables_in(rule.head, *rest))
        if rule.head.predicate.is_demand and len(keys) < len(atom.arguments):
            yield _Crowd(rule.body, index, extent, keys)

    def _add_nothing(self, rule: Rule, chosen: Inequality, others: Sequence[Inequality]) -> bool:
        """Whether all pairs that pass the chosen test pass the others, as rows with different values differ in id.

        An order between two rows that can trade places only says that they differ.
        """
        if not others or not all(self._is_plain_order(rule, each) and self._is_filled(rule, each) for each in others):
            return False
        body = [literal for literal in rule.body if all(literal is not each.test for each in others)]
        for each in others:
            if each.sign != DIFFERS and (others[1:] or "=" in each.sign or not _goes_both_ways(rule, body, each)):
                return False
            select = Select(body, self._space.extents, False)
            select.conditions.append(f"{_value(each.other, select).sql} = {select.values[each.own].sql}")
            if self._space.rows(f"{select.sql(['1'])} LIMIT 1", rule.head.place):
                return False
        return True

    def _is_filled(self, rule: Rule, inequality: Inequality) -> bool:
        """Whether the test compares two variables that never lack a value."""
        sides = inequality.own, inequality.other
        cells = [
            (side, f"FROM {self._space.extents[atom.predicate].sql} WHERE a{atom.arguments.index(side)} IS NULL")
            for atom in rule.positives
            for side in sides
            if isinstance(side, Variable) and side in atom.arguments
        ]
        if len(dict(cells)) < len(sides):
            return False
        return not self._space.rows(f"SELECT 1 WHERE {' OR '.join(f'EXISTS ({sql})' for _, sql in cells)}")

    def _is_plain_order(self, rule: Rule, inequality: Inequality) -> bool:
        """Whether the test is SQL's plain comparison, in the order of the variable's own values."""
        select, test = Select(rule.body, self._space.extents, False), inequality.test
        own, other = select.values[inequality.own].sort, _value(inequality.other, select).sort
        if inequality.own.type:
            same_type = isinstance(inequality.other, Variable) and inequality.other.type == inequality.own.type
            alike = same_type and own.sql_type == other.sql_type and own.kind != "mixed"
        elif own.kind == other.kind:
            alike = own.kind != "mixed" or test.operator == "\\="
        else:
            alike = own.kind == "float" and other.kind in NUMBERS and test.operator in COMPARISONS
        return alike and not (own.endless or other.endless) and (not test.negated or self._is_filled(rule, inequality))


def _value(expression: Expression, select: Select) -> Value:
    return select.values[expression] if isinstance(expression, Variable) else evaluate(expression, select.values)


def _goes_both_ways(rule: Rule, body: Sequence[Literal], inequality: Inequality) -> bool:
    """Whether the body, which lacks the test, has each pair that it compares in both orders."""
    other = inequality.other
    return isinstance(other, Variable) and is_symmetric(body, inequality.own, other, variables_in(rule.head))


def _keys(atom: Atom, used: list[Variable]) -> tuple[int, ...]:
    return tuple(i for i, term in enumerate(atom.arguments) if term in used or not isinstance(term, Variable))


def _extremes(crowd: _Crowd, rows: str, signs: tuple[str, ...], number: str = "0") -> Extent:
    """For each key, the rows that pass the test if any does. Arguments that nothing reads are left empty."""
    extent = crowd.extent
    cells = {position: f"CAST(NULL AS {sort.sql_type})" for position, sort in enumerate(extent.sorts)}
    cells |= {position: f"a{position}" for position in crowd.keys}
    if signs:
        ends = ", ".join(f"{'max' if '<' in sign else 'min'}(a{crowd.position})" for sign in signs)
        cells[crowd.position] = f"unnest([{ends}])"
    columns = ", ".join(f"{cell} AS a{position}" for position, cell in cells.items())
    grouping = ", ".join(f"t.a{position}" for position in crowd.keys) or "()"
    sql = f"(SELECT min({number}) AS id, {columns} FROM {rows} t GROUP BY {grouping} HAVING count(*) > 0)"
    return replace(extent, sql=sql, certain=True)
