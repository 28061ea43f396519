"""Grounds a join on an inequality in time linear in its rows, not in its pairs.

In `beaten(G, V) :- score(G, V), score(G, W), W > V` the variable W serves only the test. The body is possible if it is
for the greatest W of the group. And it holds if the first *rung* above V does, where each value of W has a rung, which
holds if a row with that value does, or the next rung.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lineagec.compiler.model.literals import as_ints
from lineagec.frontends.language.flat import Literal, Rule
from lineagec.frontends.language.functions import COMPARISONS
from lineagec.frontends.language.syntax import Atom, Builtin, Expression, Variable, variables_in

from .arithmetic import evaluate
from .assembly import Batch, GroundProgram
from .select import Extent, Select
from .values import NUMBERS, Sort
from .workspace import Workspace

# A ladder costs four more statements. With fewer rows than this, even all the pairs are grounded sooner. The value is
# an estimate.
MANY_ROWS = 200
# A join with fewer pairs for each row is quicker to ground pair by pair. The value is an estimate.
PAIRS_FOR_A_ROW = 8
_MIRRORED = {"<": ">", "=<": ">=", ">": "<", ">=": "=<", "\\=": "\\=", "=\\=": "=\\="}


@dataclass(frozen=True)
class _Crowd:
    """A body atom, at `index`, that has many rows for each value of the argument positions `keys`.

    The rest of the rule needs only those keys, and at most one test. That test compares `other` with the argument at
    `position`, and passes if any of the `signs` holds.
    """

    index: int
    keys: tuple[int, ...]
    position: int = -1
    signs: tuple[str, ...] = ()
    other: Expression | None = None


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
        extent = extents[_atom(rule, crowd).predicate].read_by(_atom(rule, crowd))
        return Select(rule.body, extents, False, {crowd.index: _extremes(extent, extent.sql, crowd, crowd.signs)})

    def groundings(self, rule: Rule) -> Iterator[tuple[Select, list[str]]]:
        """Joins whose rows together derive what the rule does, each with the signed atoms of a row."""
        extents = self._space.extents
        if (crowd := self.crowd_in(rule)) is None or crowd.other is None:
            select = Select(rule.body, extents)
            yield select, select.uncertain
            return
        extent = extents[_atom(rule, crowd).predicate].read_by(_atom(rule, crowd))
        for sign in crowd.signs:
            rungs, first = self._add_rungs(rule, crowd, sign)
            select = Select(rule.body, extents, instead={crowd.index: _extremes(extent, rungs, crowd, (sign,), "run")})
            # ASOF needs a column on each side, and `other` may come down to a constant.
            other = f"if(t{crowd.index}.id > 0, {evaluate(crowd.other, select.values).sql}, NULL)"
            passes = f"{other} {COMPARISONS[sign]} rung.a{crowd.position}"
            select.add_source(f"{rungs} rung ON t{crowd.index}.id = rung.run AND {passes}", "ASOF")
            yield select, [*select.uncertain, f"2 * (rung.rowid + {first})"]

    def _add_rungs(self, rule: Rule, crowd: _Crowd, sign: str) -> tuple[str, int]:
        """Make a table of the rungs in order, in which those of one key share a `run`.

        Return its name, and the number of the first rung's atom.
        """
        space, atom = self._space, _atom(rule, crowd)
        extent, value = space.extents[atom.predicate].read_by(atom), f"a{crowd.position}"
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
        self._program.add(unit, [Batch(first + own, [causes]), Batch(lower, [2 * lower + 2])], [atom.predicate, unit])
        self._program.add(rule.head.predicate, [], [unit])
        return name, first

    def _find_crowd(self, rule: Rule) -> _Crowd | None:
        extents = self._space.extents
        rows = max((extents[atom.predicate].count for atom in rule.positives), default=0)
        if rows < MANY_ROWS or len(rule.positives) < 2 or rule.choice or rule.head.spread:
            return None
        crowds = [crowd for index in range(len(rule.body)) if (crowd := self._as_crowd(rule, index))]
        if not crowds:
            return None
        pairs, many = Select(rule.body, extents, False).sql(["1"]), PAIRS_FOR_A_ROW * rows
        if not self._space.rows(f"{pairs} LIMIT 1 OFFSET {many}", rule.head.place):
            return None
        return max(crowds, key=lambda crowd: extents[_atom(rule, crowd).predicate].count)

    def _as_crowd(self, rule: Rule, index: int) -> _Crowd | None:
        atom, rest = rule.body[index], [*rule.body[:index], *rule.body[index + 1 :]]
        if not isinstance(atom, Atom) or atom.row or len(set(atom.arguments)) < len(atom.arguments):
            return None
        for test, other, sign, own in _comparisons(rest):
            keys = _keys(atom, variables_in(rule.head, other, *(each for each in rest if each is not test)))
            if own in atom.arguments and (position := atom.arguments.index(own)) not in keys:
                values = Select(rule.body, self._space.extents, False).values
                if _ordered_alike(values[own].sort, evaluate(other, values).sort, sign):
                    return _Crowd(index, keys, position, ("<", ">") if "\\" in sign else (sign,), other)
        keys = _keys(atom, variables_in(rule.head, *rest))
        return _Crowd(index, keys) if rule.head.predicate.is_demand and len(keys) < len(atom.arguments) else None


def _comparisons(body: list[Literal]) -> Iterator[tuple[Builtin, Expression, str, Variable]]:
    """Each test that compares a variable with others, turned so that this variable is on the right."""
    for test in body:
        if isinstance(test, Builtin) and test.operator in _MIRRORED and not test.negated:
            for (other, own), sign in (test.arguments, test.operator), (test.arguments[::-1], _MIRRORED[test.operator]):
                if isinstance(own, Variable) and variables_in(other):
                    yield test, other, sign, own


def _ordered_alike(own: Sort, other: Sort, sign: str) -> bool:
    """Whether the test is SQL's plain comparison, in the order of the variable's own values."""
    alike = own.kind == other.kind != "mixed" or (own.kind == "float" and other.kind in NUMBERS and sign != "\\=")
    return alike and not (own.endless or other.endless)


def _atom(rule: Rule, crowd: _Crowd) -> Atom:
    atom = rule.body[crowd.index]
    assert isinstance(atom, Atom)
    return atom


def _keys(atom: Atom, used: list[Variable]) -> tuple[int, ...]:
    return tuple(i for i, term in enumerate(atom.arguments) if term in used or not isinstance(term, Variable))


def _extremes(extent: Extent, rows: str, crowd: _Crowd, signs: tuple[str, ...], number: str = "0") -> Extent:
    """For each key, the rows that pass the test if any does. Arguments that nothing reads are left empty."""
    cells = {position: f"CAST(NULL AS {sort.sql_type})" for position, sort in enumerate(extent.sorts)}
    cells |= {position: f"a{position}" for position in crowd.keys}
    if signs:
        ends = ", ".join(f"{'max' if '<' in sign else 'min'}(a{crowd.position})" for sign in signs)
        cells[crowd.position] = f"unnest([{ends}])"
    columns = ", ".join(f"{cell} AS a{position}" for position, cell in cells.items())
    grouping = ", ".join(f"t.a{position}" for position in crowd.keys) or "()"
    sql = f"(SELECT min({number}) AS id, {columns} FROM {rows} t GROUP BY {grouping} HAVING count(*) > 0)"
    return replace(extent, sql=sql, certain=True)
