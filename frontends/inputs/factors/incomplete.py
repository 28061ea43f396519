"""Missing values under factors that rows share: the first-order factors of BayesStore (Wang et al., 2008)."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from math import prod
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error, ImpossibleError
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.literals import Bools, Column, Floats, Ints
from lineagec.compiler.model.names import as_text
from lineagec.compiler.model.weights import GROUP_TOLERANCE
from lineagec.frontends.store import check_plain, plain
from lineagec.frontends.tables import PROBABILITY_COLUMNS, ResultTable, Source, connect, open_table

from .columns import MISSING, codes_of, distinct_texts, numbers_of, refuse_repeats, typed, values_of
from .template import ImpossibleRow, Template

if TYPE_CHECKING:
    from lineagec.frontends.store import Store

MOST_CELLS = 10_000_000
# The codes of this many columns are kept for `where`, as the factors of one network usually share their condition.
_SELECTIONS_KEPT = 4


@dataclass(frozen=True)
class _Factor:
    """`cells` has a column of codes for each column of `scope`, and a row for each weight."""

    label: str
    scope: list[str]
    cells: Ints
    weights: Floats
    rows: Bools
    child: str | None


class Incomplete:
    """A table with missing values. Those of a row have probabilities in proportion to the factors that apply to it.

    `key` is the column that names the rows; by default they are numbered from 0.
    """

    def __init__(self, rows: Source, key: str | None = None) -> None:
        given = open_table(rows, connect(), label="the rows")
        with given.reading():
            given.connection.execute(f"CREATE TABLE copied AS FROM {given.sql}")
        self._table = replace(given, sql="copied")
        given.close()
        self._count = self._table.select("count(*)").fetchall()[0][0]
        self._key, self._keys = "row", np.arange(self._count)
        if key is not None:
            if not isinstance(key, str):
                raise Error(f"the key is the name of one column, not {key!r}; leave it out to number the rows")
            self._key = self._table.require(key)
            if self._key in ("column", "value", "probability"):
                raise Error(f"the marginals have a column {self._key} of their own; rename the key")
            self._keys = values_of(self._table.typed(set(given.columns) - {self._key}), self._key)
            refuse_repeats(self._table, self._keys, self._key)
        self._values: dict[str, list[str]] = {}  # of each column, those that the factors name
        self._factors: list[_Factor] = []
        self._codes = lru_cache(_SELECTIONS_KEPT)(partial(codes_of, self._table))

    def add_factor(
        self, table: Source, *, of: str | None = None, where: Mapping[str, Any] | ArrayLike | None = None
    ) -> None:
        """Add a table of weights: some of the rows' columns, and then `p` or `weight`. What it lacks weighs 0.

        With `of`, it is the distribution of that column given its others, which is checked. It applies to the rows
        `where` columns have a value, or one of a list of values; or to those of a Boolean mask; by default, to all.
        """
        factor = open_table(table, self._table.connection, label=f"factor {len(self._factors) + 1}")
        last = factor.columns[-1].lower() in (*PROBABILITY_COLUMNS, "weight")
        weight = factor.columns[-1] if last else factor.require(*PROBABILITY_COLUMNS, "weight")
        own = [column for column in factor.columns if column != weight]
        weights = numbers_of(factor, weight, "{} >= 0 AND isfinite({})", "a number from 0 up")
        if not own or not weights.any():
            raise Error(f"{factor.label} needs a column of values, and a row whose {weight} is above 0")
        scope, values, codes = list(map(self._table.require, own)), dict(self._values), []
        for column, name in zip(scope, own, strict=True):
            values_of(factor, name)
            values[column] = list(dict.fromkeys([*values.get(column, ()), *distinct_texts(factor, name)]))
            codes.append(codes_of(factor, name, values[column]))
        for each in [scope, *(other.scope for other in self._factors)]:
            if prod(len(values[column]) for column in each) > MOST_CELLS:
                raise Error(f"a factor has at most {MOST_CELLS:,} combinations of values; split that of {each}")
        cells, rows, child = np.column_stack(codes), self._selected(where), of and self._table.require(of)
        refuse_repeats(factor, _numbered(cells), ", ".join(own))
        if of is not None:
            context = _numbered(np.delete(cells, own.index(factor.require(of)), axis=1))
            totals = np.bincount(context, weights)[context]
            for row in np.flatnonzero(abs(totals - 1) > GROUP_TOLERANCE)[:1].tolist():
                factor.refuse(
                    row, f"the probabilities of {of} given the rest of this row sum to {totals[row]:.7g}, not 1"
                )
            for other in self._factors:
                if other.child == child and (both := other.rows & rows).any():
                    self._table.refuse(int(both.argmax()), f"{other.label} gives {of} too; part them with where=")
        self._values = values
        self._factors.append(_Factor(factor.label, scope, cells, weights, rows, child))
        factor.close()

    def marginals(self, **limits: Unpack[LimitOptions]) -> ResultTable:
        """For each missing cell of a column that a factor names: rows of key, column, value (as text), probability."""
        codes, applies = self._encoded()
        columns = list(self._values)
        sizes = np.array([len(values) for values in self._values.values()], np.int64)
        ends = np.append([0], sizes.cumsum())  # of each column's values, among all
        counts = (codes == MISSING) @ sizes
        starts = counts.cumsum() - counts
        value, probability = np.empty(counts.sum(), np.intp), np.empty(counts.sum())
        tables = [self._dense(factor) for factor in self._factors]
        scope_of = [list(map(columns.index, factor.scope)) for factor in self._factors]
        template_of = cache(_template)
        with limited("computing marginals", **limits):
            for rows, missing, chosen in _clusters(codes == MISSING, applies, scope_of):
                scopes = [scope_of[i] for i in chosen]
                unknown = tuple(tuple(i for i, column in enumerate(missing) if column in scope) for scope in scopes)
                template = template_of(tuple(sizes[missing].tolist()), unknown)
                # Rows that agree in what these factors read are evaluated once.
                read = codes[rows][:, sorted({column for scope in scopes for column in scope})]
                _, first, same = np.unique(_numbered(read), return_index=True, return_inverse=True)
                shares = np.empty((len(first), template.states))
                for batch in template.batches(len(first)):
                    known = codes[rows[first[batch]]]
                    uniform = np.tile(1 / sizes[missing].repeat(sizes[missing]), (len(known), 1))
                    try:
                        parts = [_sliced(tables[i], scope, known) for i, scope in zip(chosen, scopes, strict=True)]
                        shares[batch] = template.marginals(np.hstack([uniform, *parts]))
                    except ImpossibleRow as error:
                        place = self._table.place(int(rows[first[batch]][error.row]))
                        raise ImpossibleError(f"{place}: the factors give every way to fill it the weight 0") from None
                widths = (codes[rows] == MISSING) * sizes
                firsts = (starts[rows, None] + widths.cumsum(axis=1) - widths)[:, missing]
                places = firsts.repeat(sizes[missing], axis=1) + np.concatenate(list(map(np.arange, sizes[missing])))
                value[places] = np.concatenate([np.arange(ends[column], ends[column + 1]) for column in missing])
                probability[places] = shares[same]
        texts = as_text([text for values in self._values.values() for text in values])
        cells = {"column": as_text(columns).repeat(sizes)[value], "value": texts[value], "probability": probability}
        return ResultTable({self._key: self._keys.repeat(counts), **cells})

    def add_to(self, database: Store, prefix: str, **limits: Unpack[LimitOptions]) -> None:
        """Add a relation PREFIX_COLUMN(Key, Value) for each column that a factor names, and the factors' rules."""
        check_plain(prefix)
        with database.transaction(), limited(f"adding {prefix}", **limits):
            (codes, applies), domains, rules = self._encoded(), {}, []
            for (column, texts), missing in zip(self._values.items(), (codes == MISSING).T, strict=True):
                seen = list(dict.fromkeys([*texts, *distinct_texts(self._table, column)]))
                domains[column], value = typed(seen, self._table), codes_of(self._table, column, seen)
                rows = np.arange(self._count).repeat(np.where(missing, len(texts), 1))
                value, open_ = value[rows], missing[rows]
                value[open_] = np.tile(np.arange(len(texts)), missing.sum())
                cells = {"key": self._keys[rows], "value": domains[column][value]}
                choice = {"p": np.where(open_, 1 / len(texts), 1), "one_of": np.where(open_, rows, np.nan)}
                database.add_table(f"{prefix}_{plain(column)}", cells | choice)
            for number, (factor, selected) in enumerate(zip(self._factors, applies.T, strict=True), 1):
                name, weights = f"{prefix}_factor{number}", self._dense(factor)
                every = zip(factor.scope, np.indices(weights.shape), strict=True)
                cells = {f"value{i}": domains[column][cell.ravel()] for i, (column, cell) in enumerate(every)}
                database.add_table(name, cells | {"weight": weights.ravel()})
                database.add_table(f"{name}_rows", {"key": self._keys[selected]})
                atoms = "".join(f"{prefix}_{plain(column)}(K, V{i}), " for i, column in enumerate(factor.scope))
                arguments = "".join(f"V{i}, " for i in range(len(factor.scope)))
                rules.append(f"world_weight(W) :- {name}_rows(K), {atoms}{name}({arguments}W).")
            database.add_rules("\n".join(rules), f"the rules of {prefix}")

    def _selected(self, where: Mapping[str, Any] | ArrayLike | None) -> Bools:
        rows = np.ones(self._count, bool)
        if where is not None and not isinstance(where, Mapping):
            if (mask := np.array(where)).dtype != bool or mask.shape != rows.shape:
                raise Error(f"where maps columns to values, or is a Boolean mask with {self._count:,} entries")
            return mask
        for name, values in (where or {}).items():
            listed = list(values) if np.iterable(values) and not isinstance(values, str) else [values]
            texts = distinct_texts(open_table({"value": listed}, self._table.connection), "value")
            codes = self._codes(self._table.require(name), tuple(texts))
            if (codes == MISSING).any():
                self._table.refuse(int(codes.argmin()), f"{name} is missing, so it cannot select; put it in the factor")
            rows &= codes < len(texts)
        return rows

    def _encoded(self) -> tuple[Ints, Bools]:
        """[rows, columns]: each cell's code; [rows, factors]: whether the factor bears on a missing cell of the row."""
        if not self._factors:
            raise Error("there are no factors yet; call add_factor first")
        codes = {column: codes_of(self._table, column, texts) for column, texts in self._values.items()}
        applies = [f.rows & np.any([codes[column] == MISSING for column in f.scope], axis=0) for f in self._factors]
        for column, cells in codes.items():
            used = np.any([factor.rows for factor in self._factors if column in factor.scope], axis=0)
            for row in np.flatnonzero(~used & (cells == MISSING))[:1].tolist():
                self._table.refuse(row, f"{column} is missing, and no factor that applies to this row names it")
            for row in np.flatnonzero(used & (cells == len(self._values[column])))[:1].tolist():
                known = ", ".join(self._values[column][:10])
                problem = f"no factor has this row's value of {column}; they have {known}, and a missing cell is empty"
                self._table.refuse(row, problem)
        return np.column_stack(list(codes.values())), np.column_stack(applies)

    def _dense(self, factor: _Factor) -> Floats:
        weights = np.zeros([len(self._values[column]) for column in factor.scope])
        weights[tuple(factor.cells.T)] = factor.weights
        return weights

    def __repr__(self) -> str:
        return f"<Incomplete: {self._count:,} rows, {len(self._factors):,} factors>"


def _template(sizes: tuple[int, ...], scopes: tuple[tuple[int, ...], ...]) -> Template:
    """Every row brings its own tables, so no entry may be left out as 0."""
    return Template(sizes, scopes, np.ones(sum(prod(sizes[variable] for variable in scope) for scope in scopes)))


def _numbered(rows: Column) -> Column:
    """A number for each row of small integers, which equal rows share."""
    numbers = np.zeros(len(rows), np.int64)
    for column in rows.T:
        if numbers.max(initial=0) >= 1 << 31:
            numbers = np.unique(numbers, return_inverse=True)[1]
        numbers = numbers * (int(column.max(initial=0)) + 2) + column + 1
    return np.unique(numbers, return_inverse=True)[1]


def _clusters(
    missing: Bools, applies: Bools, scopes: Sequence[Sequence[int]]
) -> Iterator[tuple[Column, Column, Column]]:
    """(rows, columns, factors): in each of these rows, just these factors link these missing cells and no others."""
    _, first, pattern = np.unique(_numbered(np.hstack([missing, applies])), return_index=True, return_inverse=True)
    missing, applies, count = missing[first], applies[first], missing.shape[1]
    leader = np.where(missing, np.arange(count), count)  # the first column of each cell's cluster
    before = leader + 1
    while (leader != before).any():
        before = leader.copy()
        for scope, applied in zip(scopes, applies.T, strict=True):
            linked, leaders = missing[:, scope] & applied[:, None], leader[:, scope]
            leader[:, scope] = np.where(linked, leaders.min(axis=1, keepdims=True), leaders)
    for column in range(count):
        members = leader == column
        factors = applies & np.column_stack([members[:, scope].any(axis=1) for scope in scopes])
        kind, rows = _numbered(np.hstack([members, factors])), np.flatnonzero(members[pattern, column])
        rows = rows[np.argsort(kind[pattern[rows]], kind="stable")]
        for alike in np.split(rows, np.flatnonzero(np.diff(kind[pattern[rows]], prepend=-1)))[1:]:
            yield alike, np.flatnonzero(members[pattern[alike[0]]]), np.flatnonzero(factors[pattern[alike[0]]])


def _sliced(table: Floats, scope: Sequence[int], codes: Ints) -> Floats:
    """For each row, the part of a table that agrees with its known cells, as a distribution over the missing ones."""
    known = [column for column in scope if codes[0, column] != MISSING]
    axes = [scope.index(column) for column in known + sorted(set(scope) - set(known))]
    parts = table.transpose(axes)[None][np.zeros(len(codes), np.intp), *codes[:, known].T].reshape(len(codes), -1)
    if not (largest := parts.max(axis=1, keepdims=True)).all():
        raise ImpossibleRow(int(largest.argmin()))
    parts /= largest  # Dividing in two steps keeps the sums in the range of a double.
    return np.asarray(parts / parts.sum(axis=1, keepdims=True))
