"""The answers of a question with time: for each fact, the pieces into which its intervals cut each other."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import FALSE, Column, Ints, as_ints
from lineagec.compiler.model.names import Columns, Names, as_text
from lineagec.frontends.language import Atom, Kind, Rule, Target, spell_time
from lineagec.frontends.rewrite.time import TMAX as LATEST, TMIN as EARLIEST
from lineagec.frontends.tables import WITH_OPEN_ENDS

from .arithmetic import evaluate
from .assembly import Slice
from .clocks import VALID, time_column
from .discovery import can_fire
from .instances import Instantiator
from .outputs import AtomAnswers, output_cell, output_column
from .select import Select
from .time import IntervalRows, Ticks, cut, fetch
from .values import TMAX, Value, as_end, constant, spelt_atom


def has_pieces(rule: Rule) -> bool:
    last = rule.body[-1]
    return isinstance(last, Atom) and last.spread


@dataclass(frozen=True)
class _TimedPart:
    """Some of the answers. One without a time of its own holds from tmin to tmax."""

    keys: Columns
    roots: Ints
    starts: Ticks
    ends: Ticks
    kind: Kind = "end"

    @classmethod
    def timeless(cls, keys: Columns, roots: Ints) -> _TimedPart:
        return cls(keys, roots, np.full(len(roots), -TMAX), np.full(len(roots), TMAX))

    def take(self, rows: Column) -> _TimedPart:
        keys = {heading: cells[rows] for heading, cells in self.keys.items()}
        return _TimedPart(keys, self.roots[rows], self.starts[rows], self.ends[rows], self.kind)


class TimedAnswers:
    """The answers of a goal that has pieces, or of the program's queries."""

    def __init__(self, instances: Instantiator, target: Target | None) -> None:
        self._space, self._ruleset, self._target = instances.space, instances.ruleset, target
        self._ground = AtomAnswers(instances, [])
        self._rules = [(rule, self._fetch(rule)) for rule in self._ruleset.answers]
        self.signed = [*self._ground.signed, *(signed for _, rows in self._rules if rows for signed in rows.signed)]

    def _fetch(self, rule: Rule) -> IntervalRows | None:
        """The intervals of the rule's answers. Where the query states an interval, that is part of the answer's key."""
        if not can_fire(rule, self._space.extents):
            return None
        select, last = Select(rule.body, self._space.extents), rule.body[-1]
        values = [evaluate(end, select.values) for end in rule.head.interval or ()]
        if isinstance(last, Atom) and last.spread:
            values += map(select.value, last.arguments[-2:])
        else:
            values += (as_end(constant(end)) for end in (EARLIEST, LATEST))
        signed = [select.signed[-1], *select.signed[: len(rule.body) > 1]]
        return fetch(self._space, rule.head, [(select, [*map(select.value, rule.head.arguments), *values], signed)])

    def finish(self, solved: Slice, builder: Builder) -> tuple[Names, Ints, Columns]:
        parts = [part for rule, rows in self._rules for part in self._parts(rule, rows, solved, builder)]
        if not self._target:
            _, roots, keys = self._ground.finish(solved, builder)
            parts = _without_repeats([_TimedPart.timeless(keys, roots), *parts])
        parts = [part for part in parts if len(part.roots)] or parts[:1]
        columns = {heading: _joined([part.keys[heading] for part in parts]) for heading in parts[0].keys}
        if any(has_pieces(rule) for rule, _ in self._rules):
            columns[VALID[0]] = _joined([time_column(part.starts, part.kind) for part in parts], timed=True)
            columns[VALID[1]] = _joined([time_column(part.ends, part.kind) for part in parts], timed=True)
        return Names(columns), _joined([part.roots for part in parts]), columns

    def _parts(self, rule: Rule, rows: IntervalRows | None, solved: Slice, builder: Builder) -> list[_TimedPart]:
        """The answers of one rule. A question without variables that cannot hold is answered too."""
        headings = self._target.columns if self._target else ("answer",)
        asked = self._ruleset.numbered.get(rule.head.predicate.owner)
        found = _TimedPart.timeless({heading: as_text([]) for heading in headings}, as_ints([]))
        if rows is not None:
            literals = [solved.literals_of(signed) for signed in rows.signed]
            kept = np.flatnonzero(literals[-1] != FALSE)
            if has_pieces(rule):
                kept = kept[literals[0][kept] != FALSE]
            cuts = cut(rows.facts[kept], rows.starts[kept], rows.ends[kept])
            pieces = np.flatnonzero(cuts.covered())
            roots = cuts.lineage(literals[0][kept][cuts.order], builder)[pieces]
            keys = zip(headings, self._keys(rule, rows, asked is not None), strict=True)
            cells = {heading: column[cuts.facts[pieces]] for heading, column in keys}
            found = _TimedPart(cells, roots, cuts.points[pieces], cuts.points[pieces + 1], rows.clock.kind)
        if asked is None:
            return [found if headings or len(found.roots) else _TimedPart.timeless({}, as_ints([FALSE]))]
        numbers = found.keys["answer"].astype(np.int64)
        distinct = np.unique(asked)
        names = as_text([*map(self._ruleset.listing.spell_literal, distinct.tolist())])
        never = names[~np.isin(distinct, numbers)]
        return [
            replace(found, keys={"answer": names[np.searchsorted(distinct, numbers)]}),
            _TimedPart.timeless({"answer": never}, np.full(len(never), FALSE, np.int32)),
        ]

    def _keys(self, rule: Rule, rows: IntervalRows, numbered: bool) -> list[Column]:
        head, values = rule.head, rows.keys.values("k")
        cells = [*map(output_cell, values)]
        if not (self._target or numbered):
            arity = len(head.arguments)
            name = spelt_atom(head.predicate.name, values[:arity])
            if head.interval:
                name += (
                    " || '" + spell_time([f"' || {value.spelling} || '" for value in values[arity:]], head.when) + "'"
                )
            cells, values = [name], [Value(name, constant(EARLIEST).sort)]
        if not cells:
            return []
        named = ", ".join(f"{cell} AS c{position}" for position, cell in enumerate(cells))
        columns = self._space.columns(f"SELECT {named} FROM {rows.keys.sql} k ORDER BY id", head.place)
        return [*map(output_column, columns, values)]


def _without_repeats(parts: list[_TimedPart]) -> list[_TimedPart]:
    """An atom that several queries ask for is answered by the first."""
    if sum(len(part.roots) > 0 for part in parts) < 2:
        return parts
    seen, kept = set[str](), []
    for part in parts:
        distinct, places = np.unique(part.keys["answer"], return_inverse=True)
        names = distinct.tolist()
        kept.append(part.take(np.array([name not in seen for name in names], bool)[places]))
        seen.update(names)
    return kept


def _joined(columns: list[Column], *, timed: bool = False) -> Column:
    """Columns of different types become text."""
    if len({column.dtype for column in columns}) > 1:
        columns = [as_text(column).astype(WITH_OPEN_ENDS) if timed else as_text(column) for column in columns]
    return np.concatenate(columns) if columns[1:] else columns[0]
