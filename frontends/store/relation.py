"""What is known of a stored relation without reading its rows."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

from lineagec.compiler.caching import cached_property

Kind = Literal["integer", "float", "text", "date", "timestamp"]
Row = tuple[Any, ...]  # The stored cells as text, or None, in the order of `history.cells_of`.
SQL_TYPES: dict[Kind, str] = {
    "integer": "BIGINT",
    "float": "DOUBLE",
    "text": "VARCHAR",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
}
LARGEST_EXACT = 2**53  # A double holds every integer up to this one.
ANNOTATIONS = "tail", "epsilon"
_MOST_DIGITS_IN_64_BITS = 18

new_version = count().__next__  # It never repeats, so a version that was rolled back is not met again.


@dataclass(frozen=True)
class Column:
    """An argument. It is stored as the DuckDB `type` that its source had, and rules see it as its `kind`.

    A column that has never held a value, and whose type was not declared, is not `settled`. One that became text
    although most of its cells look like numbers or dates has a `doubt`, which says why. An `exact` column has numbers
    that neither a 64-bit integer nor a double holds, so rules see their digits, as text. An `extreme` one has an
    infinite date, or an integer that no double holds. Floats from a text file keep their `spellings`, as
    `spellings.py` explains. Text is `guessed` if its file gave it no type.
    """

    name: str
    kind: Kind
    settled: bool = True
    doubt: str | None = None
    type: str = ""
    exact: bool = False
    extreme: bool = False
    spellings: str = ""
    guessed: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "type", self.type or SQL_TYPES[self.kind])

    def as_kind(self, cell: str) -> str:
        """SQL for a stored cell as rules see it."""
        if self.type == SQL_TYPES[self.kind]:
            return cell
        if self.exact and self.type.startswith("DECIMAL"):
            # A number that a double holds is spelt as that double is, so that it equals the constant.
            double = f"{cell}::VARCHAR::DOUBLE::VARCHAR"
            digits = rf"regexp_replace({cell}::VARCHAR, '(\.\d+?)0+$', '\1')"
            return f"if(TRY_CAST({double} AS {self.type}) = {cell} AND abs({cell}) < 1e15, {double}, {digits})"
        if self.kind == "float" and decimal_width(self.type) > _MOST_DIGITS_IN_64_BITS:
            return f"{cell}::VARCHAR::DOUBLE"  # DuckDB's direct cast of a wide decimal can miss the nearest double.
        return f"{cell}::{SQL_TYPES[self.kind]}"


def decimal_width(type: str) -> int:
    """The number of digits of a DECIMAL type, and 0 for any other type."""
    return int(type[len("DECIMAL(") : type.index(",")]) if type.startswith("DECIMAL(") else 0


@dataclass(frozen=True)
class Roles:
    """The user's columns that are not arguments, as they were named when the table was added, and how to read times."""

    probability: str | None = None
    valid_from: str | None = None
    valid_to: str | None = None
    one_of: tuple[str, ...] = ()
    date_format: str | None = None
    ignored: tuple[str, ...] = ()
    inclusive: bool = False
    periods: bool = False


@dataclass(frozen=True)
class Relation:
    """`stored` has the columns id, a0, a1, ..., p, tail, epsilon, one_of, certain and learn; with `time`, also
    valid_from and valid_to. `tail` and `epsilon` are those of `tables.probabilities.Written`.

    Ids lie below `id_end` and are never reused. NULL is a missing argument, a probability still to be learned, a row
    in no group, or an open end. `uncertain`, `grouped` and `learnable` say whether any row is so, and `annotated`
    whether any has a tail or an epsilon.

    `rows_version` changes when lineage over the relation must be grounded again: rows came or went, or one stopped
    being certain. `probability_version` changes with any probability. `dropped` counts the bad rows left out.

    While `history_version` stays, `removed` lists each row that was deleted, so earlier states can be recovered.
    `update_version` changes when a row that stays gets another probability.
    """

    name: str
    number: int
    columns: tuple[Column, ...]
    roles: Roles
    time: Kind | None = None
    time_settled: bool = True
    id_end: int = 0
    row_count: int = 0
    uncertain: bool = False
    grouped: bool = False
    learnable: bool = False
    annotated: bool = False
    dropped: int = 0
    rows_version: int = field(default_factory=new_version, compare=False)
    probability_version: int = field(default_factory=new_version, compare=False)
    history_version: int = field(default_factory=new_version, compare=False)
    update_version: int = field(default_factory=new_version, compare=False)
    removed: tuple[Row, ...] = field(default=(), compare=False)

    @cached_property
    def fetched(self) -> dict[str, Any]:
        """The probabilities of a small relation, once they were read. A change makes a new `Relation`."""
        return {}

    @property
    def stored(self) -> str:
        return f"lineagec_rows_{self.number:d}"

    @property
    def table(self) -> str:
        """SQL for the stored rows with each argument as rules see it."""
        cells = [(column.as_kind(f"a{i}"), f"a{i}") for i, column in enumerate(self.columns)]
        casts = ", ".join(f"{sql} AS {name}" for sql, name in cells if sql != name)
        return f"(SELECT * REPLACE ({casts}) FROM {self.stored})" if casts else self.stored

    @property
    def types(self) -> dict[str, str]:
        """The DuckDB type of each stored column that comes from the user's cells."""
        types = {f"a{i}": column.type for i, column in enumerate(self.columns)}
        types |= dict.fromkeys(("valid_from", "valid_to"), SQL_TYPES[self.time]) if self.time else {}
        return types | {"p": "DOUBLE", "tail": "DOUBLE", "epsilon": "DOUBLE", "one_of": "VARCHAR"}

    @property
    def arity(self) -> int:
        return len(self.columns)

    def __repr__(self) -> str:
        arguments = ", ".join(f"{column.name}: {'number' if column.exact else column.kind}" for column in self.columns)
        rows = f"{self.row_count:,} rows" + (f", {self.dropped:,} dropped" if self.dropped else "")
        return f"<Relation {self.name}({arguments}){f'@{self.time}' if self.time else ''}: {rows}>"
