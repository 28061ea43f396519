"""The answers of a question: their names, and the atoms whose lineage they have."""

from __future__ import annotations

from decimal import Decimal

import numpy as np

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import FALSE, Column, Ints, as_ints
from lineagec.compiler.model.names import Columns, Names, as_text
from lineagec.frontends.language import Rule, Target, is_number
from lineagec.frontends.store import decimal_width

from .assembly import Slice
from .clocks import ticks, time_column
from .discovery import can_fire
from .fetching import Fetch, Fetched, fetch_one, in_memory
from .instances import Instantiator
from .select import HOLDS, Select, in_order
from .values import Value, spelt_atom

_DIGITS_OF_A_DOUBLE, _DIGITS_OF_AN_INTEGER = 15, 18


class GoalAnswers:
    """The bindings of a goal's variables, in order. A goal without variables has one answer, named as it is written."""

    def __init__(self, rule: Rule, target: Target, instances: Instantiator) -> None:
        self._text, headings = target.text, target.columns
        self._columns: Columns = {heading: as_text([]) for heading in headings}
        self.signed = [as_ints([])]
        if can_fire(rule, instances.space.extents):
            select = Select(rule.body, instances.space.extents)
            values = [select.value(term) for term in rule.head.arguments]
            if target.bag:
                rows = Fetch(rule, select, [Value(output_cell(v), v.sort) for v in values], select.uncertain or [HOLDS])
                columns, signed = fetch_one(instances.space, rows)
            else:
                columns, signed = _in_order(instances, Fetch(rule, select, values, select.signed[-1:]))
            self._columns = dict(zip(headings, map(output_column, columns, values), strict=True))
            self.signed = signed

    def finish(self, solved: Slice, builder: Builder) -> tuple[Names, Ints, Columns]:
        roots = solved.conjunctions(builder, self.signed, len(self.signed[0]))
        if not self._columns:
            return Names.of("answer", [self._text]), roots if len(roots) else as_ints([FALSE]), {}
        possible = roots != FALSE
        columns = {heading: cells[possible] for heading, cells in self._columns.items()}
        return Names(columns), roots[possible], columns


class AtomAnswers:
    """Answers named as atoms. A ground query is always answered; one with variables, where it may hold."""

    def __init__(self, instances: Instantiator, rules: list[Rule]) -> None:
        space, ruleset = instances.space, instances.ruleset
        self._names = [as_text([*map(ruleset.listing.spell_literal, ruleset.ground)])]
        self._found = [instances.called(ruleset.ground)]
        self._deciding = [np.ones(len(ruleset.ground), np.int32)]
        for rule in rules:
            if can_fire(rule, space.extents):
                select = Select(rule.body, space.extents)
                values = [select.value(term) for term in rule.head.arguments]
                found, chosen = select.signed[-1], select.signed[0]
                cells = f"{spelt_atom(rule.head.predicate.name, values)} AS c0", f"{found} c1", f"{chosen} c2"
                names, *signed = space.columns(select.sql(cells) + in_order(values), rule.head.place)
                self._names.append(as_text(names))
                self._found.append(as_ints(signed[0]))
                self._deciding.append(as_ints(signed[1]))
        self.signed = self._found + self._deciding

    def finish(self, solved: Slice, builder: Builder) -> tuple[Names, Ints, Columns]:
        names, roots = np.concatenate(self._names), solved.literals_of(np.concatenate(self._found))
        kept = np.flatnonzero(solved.literals_of(np.concatenate(self._deciding)) != FALSE)
        if len(self._names) > 1 and sum(len(each) > 0 for each in self._names) > 1:
            kept = kept[np.sort(np.unique(names[kept], return_index=True)[1])]
        columns = {"answer": names[kept]}
        return Names(columns), roots[kept], columns


def _in_order(instances: Instantiator, request: Fetch) -> Fetched:
    space, (rule, select, values, (signed,)) = instances.space, request
    # A derived extent in memory has been sorted by its arguments, which is the order of the answers.
    is_sorted = rule.head.arguments == rule.atoms[0].arguments and rule.atoms[0].predicate in instances.ruleset.rules
    if (
        (is_sorted or not values)
        and all(output_cell(v) == v.sql and v.kind != "mixed" for v in values)
        and (found := in_memory(space, request))
    ):
        return found
    sql = select.sql(f"{cell} AS c{position}" for position, cell in enumerate([signed, *map(output_cell, values)]))
    numbers, *columns = space.columns(sql + in_order(list(values)), rule.head.place)
    return columns, [as_ints(numbers)]


def output_cell(value: Value) -> str:
    """Types that NumPy lacks are fetched as text, and so are numbers that a double may not hold."""
    if value.sort.type:
        is_plain = value.sort.type in ("BOOLEAN", "FLOAT") or 0 < decimal_width(value.sort.type) <= _DIGITS_OF_A_DOUBLE
        return value.sql if is_plain else value.text
    return ticks(value) if value.sort.endless and value.kind != "mixed" else value.sql


def output_column(cells: Column, value: Value) -> Column:
    """The fetched `output_cell`s. A missing value is None, or NaT."""
    if value.kind == "mixed":
        cells = _unmarked(cells)
    if cells.dtype == object and is_number(value.sort.type):
        cells = _as_numbers(cells, bool(decimal_width(value.sort.sql_type)))
    if value.sort.endless:
        times = time_column(np.ma.filled(cells, 0), value.kind)
        return _with_none(np.ma.array(times, mask=np.ma.getmask(cells)))
    if value.kind in ("date", "timestamp"):
        times = cells.astype("datetime64[D]" if value.kind == "date" else "datetime64[us]")
        return np.ma.filled(times, np.datetime64("NaT", "D"))
    if cells.dtype == object and is_number(value.sort.type):
        return cells
    return as_text(cells) if cells.dtype == object and not np.ma.is_masked(cells) else _with_none(cells)


def _unmarked(cells: Column) -> Column:
    """Mixed values mark text with a quote before it. Only text that would pass for one of the numbers stays quoted."""
    marked = as_text(np.ma.filled(cells, "") if cells.dtype == object else [""] * len(cells))
    is_text = np.strings.startswith(marked, "'")
    texts = marked.astype(object)
    texts[is_text] = np.strings.replace(marked[is_text], "'", "", 1)
    if is_text.any() and (numbers := set(texts[~is_text]) - {""}):
        twins = is_text & np.fromiter(map(numbers.__contains__, texts), bool, len(texts))
        texts[twins] = marked[twins] + "'"
    return np.ma.array(texts, mask=np.ma.getmask(cells))


def _as_numbers(cells: Column, are_decimals: bool) -> Column:
    """Numerals as doubles or 64-bit integers, unless that would lose digits."""
    texts = as_text(np.ma.filled(cells, "0"))
    digits = np.strings.str_len(np.strings.strip(np.strings.replace(texts, ".", ""), "-0" if are_decimals else "-"))
    if digits.max(initial=0) <= (_DIGITS_OF_A_DOUBLE if are_decimals else _DIGITS_OF_AN_INTEGER):
        return np.ma.array(texts.astype(float if are_decimals else np.int64), mask=np.ma.getmask(cells))
    exact = np.array([*map(Decimal if are_decimals else int, texts.tolist())], object)
    exact[np.ma.getmaskarray(cells)] = None
    return exact


def _with_none(cells: Column) -> Column:
    return np.array(cells.tolist(), object) if np.ma.is_masked(cells) else np.asarray(cells)
