"""The temporary tables of one grounding, and the numbers of its atoms."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import interrupting
from lineagec.compiler.model.literals import Column, Ints, as_ints
from lineagec.frontends.language import GrowsTooLarge, Kind, Place, Predicate, Sql, argument_columns, kind_of, text_of
from lineagec.frontends.store import Relation
from lineagec.frontends.tables import plain_message, scannable, string

from .select import Extent, Select
from .values import ENDS, INTEGER, MIXED, NUMBERS, SQL_TYPES, Sort, spelt_atom

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_KINDS: dict[str, Kind] = {"i": "integer", "u": "integer", "f": "float", "M": "timestamp"}
_MAX_ATOMS = 1 << 30  # so that a signed atom fits in 32 bits
# With inputs of up to this many rows, a statement spends most of its time on planning and not on the rows.
FEW_ROWS = 10_000
# Up to this many rows are written into each statement that reads them, which is quicker than making a table of them.
_INLINE_ROWS = 200
_DTYPES = {"BIGINT": np.int64, "DOUBLE": np.float64, "VARCHAR": object}


class Workspace:
    """Works on a cursor of its own, so its tables go when it does. `extents` lacks the predicates that have no atom."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self.extents: dict[Predicate, Extent] = {}
        self.arrays: dict[str, Sequence[Column]] = {}  # the ids and the arguments of some extents, by their SQL
        self.most_atoms: dict[Predicate, int] = {}  # Past these, a recursion raises TooManyAtoms.
        self.atom_count = 1
        self._cursor = connection.cursor()
        self._tables = self._most_rows = 0

    def reserve(self, count: int) -> int:
        """The first of `count` new numbers for atoms."""
        first, self.atom_count = self.atom_count, self.atom_count + count
        if self.atom_count > _MAX_ATOMS:
            raise Error(f"a question may involve at most {_MAX_ATOMS:,} rows and atoms; split the data")
        return first

    def create(self, sql: str, place: Place | None) -> tuple[str, int]:
        """The name and the length of a new table."""
        self._tables += 1
        name = f"ground_{self._tables}"
        ((count,),) = self.rows(f"CREATE TEMP TABLE {name} AS {sql}", place)
        self._most_rows = max(self._most_rows, count)
        return name, count

    def rows(self, sql: str, place: Place | None = None) -> list[tuple[Any, ...]]:
        with _translated(place):
            return self._cursor.execute(sql).fetchall()

    def columns(self, sql: str, place: Place | None = None) -> list[Column]:
        # `execute` starts sooner, and `sql` delivers many rows faster.
        run: Any = self._cursor.execute if self.extents and self._most_rows <= FEW_ROWS else self._cursor.sql
        with _translated(place):
            return list(run(sql).fetchnumpy().values())

    def numbers(self, select: Select, expressions: Sequence[str], place: Place) -> list[Ints]:
        named = (f"CAST({sql} AS INTEGER) AS n{position}" for position, sql in enumerate(expressions))
        return [as_ints(column) for column in self.columns(select.sql(named), place)]

    def within_limits(self) -> AbstractContextManager[None]:
        """In the block, a statement that passes the limits of the call is stopped."""
        return interrupting(self._cursor)

    def add_table(self, predicate: Predicate, table: Relation, numbered: bool = True) -> None:
        """A column that has never held a value has no kind yet, and meets any other."""
        sorts = tuple(Sort.of(table, c) if c.settled else MIXED for c in table.columns)
        untyped = [f"CAST(NULL AS VARCHAR) AS a{i}" for i, column in enumerate(table.columns) if not column.settled]
        sql = f"(SELECT * REPLACE ({', '.join(untyped)}) FROM {table.table})" if untyped else table.table
        self._most_rows = max(self._most_rows, table.row_count)
        first = self.reserve(table.id_end) if table.uncertain and numbered else 0

        def extent(sql: str, sorts: tuple[Sort, ...]) -> Extent:
            if table.time:
                kind: Kind = table.time if table.time_settled else "end"
                ends = enumerate(zip(("valid_from", "valid_to"), ENDS[kind], strict=True), table.arity)
                cells = ", ".join(f"coalesce({column}, {end}) AS a{position}" for position, (column, end) in ends)
                sql = f"(SELECT *, {cells} FROM {sql})"
                sorts = (*sorts, *[Sort(kind, f"the time of {table.name}", True)] * 2)
            return Extent(sql, sorts, first, table.id_end, not table.uncertain, stored=True)

        as_stored = extent(table.stored, tuple(Sort.in_sql(column.type) for column in table.columns))
        self.extents[predicate] = replace(extent(sql, sorts), as_stored=as_stored)

    def add_atoms(self, predicate: Predicate, atoms: list[str], ids: list[int], first: int, certain: bool) -> None:
        """Make an extent of ground atoms, which are given as text."""
        encoded = [_encode(column) for column in argument_columns(atoms)]
        sql = _literal_rows(ids, encoded)
        sql = sql if len(ids) <= _INLINE_ROWS else self.create(f"FROM {sql}", None)[0]
        sorts = tuple(Sort.of_constants(texts, kind) for texts, kind in encoded)
        self.extents[predicate] = Extent(sql, sorts, first, len(ids), certain)
        if len(ids) <= FEW_ROWS and all(SQL_TYPES[kind] in _DTYPES for _, kind in encoded):
            self.arrays[sql] = [as_ints(ids), *(np.array(texts, _DTYPES[SQL_TYPES[kind]]) for texts, kind in encoded)]

    def add_arrays(
        self,
        predicate: Predicate,
        count: int,
        columns: Sequence[Column],
        sorts: tuple[Sort, ...],
        certain: bool = False,
    ) -> int:
        """Make an extent of atoms whose arguments are in arrays, and return the number of the first."""
        ids, gaps = np.arange(count), [at for at, cells in enumerate(columns) if np.ma.is_masked(cells)]
        # A column with NULLs is followed by one that marks them.
        plain = [np.ma.filled(cells, "" if cells.dtype == object else 0) for cells in columns]
        plain += [np.ma.getmaskarray(columns[at]).view(np.int8) for at in gaps]
        if count <= _INLINE_ROWS:
            kinds: list[Kind] = [*(sort.kind for sort in sorts), *(INTEGER.kind for _ in gaps)]
            texts = [([*map(str, cells.tolist())], kind) for cells, kind in zip(plain, kinds, strict=True)]
            sql = _literal_rows(range(count), texts)
        else:
            sql = self._registered(ids, plain)
        if gaps:
            cells = (f"CASE WHEN a{mark} = 0 THEN a{at} END AS a{at}" for mark, at in enumerate(gaps, len(columns)))
            sql = f"(SELECT * REPLACE ({', '.join(cells)}) FROM {sql})"
        self.arrays[sql] = [ids, *columns]
        self.extents[predicate] = Extent(sql, sorts, 0 if certain else self.reserve(count), count, certain)
        return self.extents[predicate].first

    def bindings(self, columns: Sequence[Column]) -> Extent:
        """Make a certain extent of values that meet tables as a program's constants do."""
        if len({cells.shape for cells in columns}) > 1 or columns[0].ndim != 1:
            raise Error("the values of the variables must be columns of one length")
        kinds: list[Kind] = [
            "date" if c.dtype == "datetime64[D]" else _KINDS.get(c.dtype.kind, "text") for c in columns
        ]
        cells = ", ".join(f"CAST(a{i} AS {SQL_TYPES[kind]}) AS a{i}" for i, kind in enumerate(kinds))
        sql = f"(SELECT {cells} FROM {self._registered(np.arange(len(columns[0])), columns)})"
        return Extent(sql, tuple(map(Sort.of_constants, columns, kinds)), count=len(columns[0]), certain=True)

    def among(self, extent: Extent, ids: Column) -> str:
        """SQL for the rows of an extent that have these distinct ids."""
        if len(ids) == extent.count:
            return extent.sql
        if extent.count <= _INLINE_ROWS:
            return f"(FROM {extent.sql} WHERE list_contains('{ids.tolist()}'::BIGINT[], id))"
        return f"(FROM {extent.sql} SEMI JOIN {self.registered({'id': ids})} USING (id))"

    def _registered(self, ids: Column, columns: Sequence[Column]) -> str:
        return self.registered({"id": ids} | {f"a{i}": cells for i, cells in enumerate(columns)})

    def registered(self, columns: Mapping[str, Column]) -> str:
        """The name of a table of these arrays. Unless they have an `id`, it numbers their rows."""
        count, self._tables = len(next(iter(columns.values()))), self._tables + 1
        self._most_rows, name = max(self._most_rows, count), f"ground_{self._tables}"
        self._cursor.register(name, scannable(columns if "id" in columns else {"id": np.arange(count), **columns}))
        return name

    def spell(self, number: int) -> tuple[Predicate, str]:
        """The predicate and the text of the derived atom that has this number."""
        for predicate, extent in self.extents.items():
            if not extent.certain and extent.first <= number < extent.first + extent.count:
                text = spelt_atom(predicate.name, extent.values("t"))
                ((spelt,),) = self.rows(f"SELECT {text} FROM {extent.sql} t WHERE id = {number - extent.first}")
                return predicate, spelt
        raise KeyError(number)


def _encode(spellings: Sequence[str]) -> tuple[Sequence[str], Kind]:
    if "".join(spellings).isdecimal():
        return spellings, "integer"
    kinds = set(map(kind_of, set(spellings)))
    if len(kinds) > 1:
        return [s if kind_of(s) in ("integer", "float") else "'" + text_of(s) for s in spellings], MIXED.kind
    return list(map(text_of, spellings)) if kinds == {"text"} else spellings, kinds.pop()


def _literal_rows(ids: Sequence[int], columns: Sequence[tuple[Sequence[str], Kind]]) -> str:
    """SQL for the rows of an extent. Each column is one string, which DuckDB reads far faster than VALUES."""
    cells = [f"{_unnested([*map(str, ids)], 'integer')} AS id"]
    cells += [f"{_unnested(texts, kind)} AS a{position}" for position, (texts, kind) in enumerate(columns)]
    return f"(SELECT {', '.join(cells)})"


def _unnested(texts: Sequence[str], kind: Kind) -> str:
    if kind in NUMBERS or not texts:
        return f"unnest('[{','.join(texts)}]'::{SQL_TYPES[kind]}[])"
    joined = "".join(texts)
    separator = next(chr(code) for code in range(1, 0xD800) if chr(code) not in joined)
    return f"CAST(unnest(string_split({string(separator.join(texts))}, {string(separator)})) AS {SQL_TYPES[kind]})"


@contextmanager
def _translated(place: Place | None) -> Iterator[None]:
    import duckdb

    try:
        yield
    except RuntimeError as error:
        if "interrupted" in str(error):  # how DuckDB reports Ctrl-C
            raise KeyboardInterrupt from None
        raise
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except duckdb.ConnectionException:
        raise Error("the database is closed; read the names of tuples before closing it") from None
    except (duckdb.DataError, duckdb.InvalidInputException) as error:
        message = plain_message(error)
        kind = Error
        if isinstance(error, duckdb.OutOfRangeException):
            kind = GrowsTooLarge
            message += " Integers have a limit of 63 bits; is a recursion endless?" * ("INT64" in message)
        raise (Sql.place_of(error, place).error(message, kind) if place else kind(message)) from None
