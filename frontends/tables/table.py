"""An open table: a query over the user's rows, with what is needed to name a row in an error."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import interrupting

from .delimited import Delimited, trimmed
from .header import plain_name
from .inference import inferred_types
from .scratch import ScratchFile
from .sql import identifier, is_interrupt

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

PROBABILITY_COLUMNS = "p", "prob", "probability"


@dataclass(frozen=True)
class Table:
    """`sql` is a parenthesised query on `connection`, and `types` has the DuckDB type of each of its columns.

    Nothing is read until the query runs: run it inside `reading()`. Every column of a text file is VARCHAR, trimmed,
    and NULL where empty, until `typed()`.
    """

    connection: DuckDBPyConnection
    sql: str
    types: dict[str, str]
    label: str
    untyped: bool = False
    layout: Delimited | None = None
    copy: ScratchFile | None = None  # The query reads this file, which lasts as long as the table.
    lacking: dict[str, Path] = field(default_factory=dict)  # For each column that a Parquet part lacks, that part.
    release: str | None = None
    origin: tuple[Table, str] | None = None  # of a subset: the whole table, and the condition
    half_precision: frozenset[str] = frozenset()  # the columns that came as 16-bit floats
    strings: frozenset[str] = frozenset()  # the columns of a JSON file that hold quoted strings
    rows: int | None = None  # their number, where a file states it
    examples: dict[str, str] = field(default_factory=dict)  # of each style of fraction, in floats that were text

    @property
    def columns(self) -> list[str]:
        return list(self.types)

    @property
    def relation(self) -> DuckDBPyRelation:
        return self.select("*")

    def select(self, *expressions: str) -> DuckDBPyRelation:
        return self.connection.sql(f"SELECT {', '.join(expressions)} FROM {self.sql}")

    def size_hint(self) -> int:
        """The number of rows, or 0 where counting them means reading a text file."""
        if self.untyped or self.rows is not None:
            return self.rows or 0
        with self.reading():
            return int(self.select("count(*)").fetchall()[0][0])

    def subset(self, condition: str) -> Table:
        """The rows that meet a condition. Errors name their rows in the whole table."""
        return replace(self, sql=f"(FROM {self.sql} WHERE {condition})", origin=(self, condition), rows=None)

    def find(self, *names: str) -> str | None:
        """The column with one of these names, in any letter case, and with spaces or hyphens for underscores."""
        if len(names) == 1 and names[0] in self.types:
            return names[0]
        found = [column for column in self.types if plain_name(column) in map(plain_name, names)]
        if len(found) > 1:
            raise Error(f"{self.label} has both {found[0]!r} and {found[1]!r}; keep one, or rename the other")
        return found[0] if found else None

    def require(self, *names: str, remedy: str = "") -> str:
        if (column := self.find(*names)) is None:
            wanted, present = " or ".join(map(repr, names)), ", ".join(map(repr, self.types))
            raise Error(f"{self.label} has no column {wanted}; its columns are {present}{remedy and '; ' + remedy}")
        return column

    def typed(self, text: Collection[str] = ()) -> Table:
        """The table with the columns in `text` as text. Other columns of a text file become whole numbers, numbers or
        ISO dates where every cell is one."""
        casts = {column: self.text(column) for column in map(self.require, text)}
        types = self.types | dict.fromkeys(casts, "VARCHAR")
        untyped = [name for name in self.types if self.untyped and name not in casts and name not in self.strings]
        found, examples = inferred_types(self, untyped)
        for column, kind in found.items():
            types[column], casts[column] = kind, f"{identifier(column)}::{kind}"
        cells = ", ".join(f"{casts.get(column, identifier(column))} AS {identifier(column)}" for column in types)
        return replace(self, sql=f"(SELECT {cells} FROM {self.sql})", types=types, untyped=False, examples=examples)

    def text(self, column: str) -> str:
        """SQL for a column as trimmed text, NULL where empty. Data frames hold 7 as 7.0 beside a gap: that is "7"."""
        cell, kind = identifier(column), self.types[column]
        if kind in ("FLOAT", "DOUBLE"):
            whole = f"{cell} = trunc({cell}) AND abs({cell}) < {2**53}"  # A larger one may have been rounded.
            return f"CASE WHEN {whole} THEN {cell}::BIGINT::VARCHAR WHEN NOT isnan({cell}) THEN {cell}::VARCHAR END"
        return cell if self.untyped and column not in self.strings else trimmed(f"{cell}::VARCHAR")

    def verbatim(self, column: str) -> str:
        """As `text`, but a string of a typed source keeps its spaces, and may be empty."""
        is_string = self.types[column].startswith(("VARCHAR", "ENUM"))
        return f"{identifier(column)}::VARCHAR" if is_string else self.text(column)

    def number(self, column: str, kind: str = "DOUBLE") -> str:
        """SQL for a column as a number, NULL where it is none. A decimal comma is a decimal point."""
        cell = identifier(column)
        if self.types[column].startswith(("VARCHAR", "ENUM")):
            cell = f"replace({cell}::VARCHAR, ',', '.')"
        return f"TRY_CAST({cell} AS {kind})"

    def probability(self, column: str, *, allow_empty: bool = False) -> str:
        """SQL for a column as probabilities, once every row is checked to hold one."""
        number = self.number(column)
        empty = f"{self.text(column)} IS NULL" if allow_empty else "false"
        written = trimmed(f"{identifier(column)}::VARCHAR")
        if found := self.first(f"NOT coalesce({number} BETWEEN 0 AND 1, {empty})", written):
            row, cell = found
            problem = "is empty" if cell is None else f"is {cell!r}, which is not a probability"
            self.refuse(row, f"{column} {problem}; write a number from 0 to 1")
        return number

    def first(self, condition: str, *expressions: str) -> tuple[Any, ...] | None:
        """The position of the first row that meets a condition, followed by these expressions' values in it."""
        values = "".join(f", {expression}" for expression in expressions)
        numbered = f"SELECT ({condition}) AS met, row_number() OVER () - 1 {values} FROM {self.sql}"
        with self.reading():
            if not self.connection.sql(f"SELECT 1 FROM {self.sql} WHERE {condition} LIMIT 1").fetchall():
                return None
            return self.connection.sql(f"FROM ({numbered}) WHERE met LIMIT 1").fetchall()[0][1:]

    def place(self, row: int) -> str:
        """Where the row at a position, counted from 0, is for the user."""
        if self.origin is not None:
            whole, condition = self.origin
            numbered = f"SELECT row_number() OVER () - 1, ({condition}) AS met FROM {whole.sql}"
            with self.connection.cursor() as cursor:  # the connection may be in the middle of a query
                row = cursor.sql(f"FROM ({numbered}) WHERE met LIMIT 1 OFFSET {row}").fetchall()[0][0]
        line = self.layout.line_of(row) if self.layout else None
        return f"{self.label}, " + (f"row {row + 1}" if line is None else f"line {line}")

    def refuse(self, row: int, problem: str) -> NoReturn:
        raise Error(f"{self.place(row)}: {problem}")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn a failure to read the table into an error that names it."""
        with reading(self.label), interrupting(self.connection, reused=True):
            yield

    def close(self) -> None:
        """Let go of a data frame that the connection holds for this table."""
        if self.release is not None:
            self.connection.execute(self.release)


@contextmanager
def reading(label: str) -> Iterator[None]:
    import duckdb

    try:
        yield
    except TimeoutError:  # The caller's time ran out, which is no fault of the file.
        raise
    except (duckdb.Error, OSError, RuntimeError, UnicodeError) as error:
        if is_interrupt(error):
            raise KeyboardInterrupt from None
        cause = (getattr(error, "strerror", None) or str(error) or type(error).__name__).splitlines()[0]
        if "Out of Memory" in cause:
            raise MemoryError(cause) from None
        if "Could not write" in cause:
            raise Error(f"cannot store {label}: {cause}") from None
        raise Error(f"cannot read {label}: {cause}") from None
