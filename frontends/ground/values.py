"""Values in SQL: their sorts, and how values of different sorts meet.

A column of one kind has that kind's SQL type. A `mixed` column is text: a number as it is spelt, and anything else
after a quote (an unnamed individual starts with ?). The constants of a program are Prolog's, so 1, 1.0 and '1' differ.
A constant that meets a table's column is read as that column's kind.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from lineagec.compiler.errors import Error
from lineagec.frontends import store
from lineagec.frontends.language import Constant, Kind, text_of
from lineagec.frontends.store import Spellings, constant_text, met, spelt, spelt_constant
from lineagec.frontends.tables import string

SQL_TYPES: dict[Kind, str] = {"mixed": "VARCHAR", "end": "BIGINT", "other": "ANY"}
SQL_TYPES.update(store.SQL_TYPES.items())
_KINDS_IN_SQL: dict[str, Kind] = {name: kind for kind, name in store.SQL_TYPES.items()}
_KINDS_IN_SQL.update(dict.fromkeys(("TINYINT", "SMALLINT", "INTEGER"), "integer"))
NUMBERS = ("integer", "float")
TIMES = ("date", "timestamp")
TMAX = 2**63 - 1
# tmin and tmax in each kind of time. A value of the kind `end` is one of the two, and fits every other kind.
ENDS: dict[Kind, tuple[str, str]] = {
    "end": (f"(-{TMAX})", f"{TMAX}"),
    "integer": (f"(-{TMAX})", f"{TMAX}"),
    "date": ("DATE '-infinity'", "DATE 'infinity'"),
    "timestamp": ("TIMESTAMP '-infinity'", "TIMESTAMP 'infinity'"),
}
CLOCKS = tuple(ENDS)


@dataclass(frozen=True)
class Sort:
    """`column` names the table's column that the values come from, as TABLE.COLUMN. `endless` ones may be ENDS.

    Text has the `doubt` of its column, if that may have been meant for numbers or dates. `large` integers may be
    beyond a double. A mixed sort with a `column` holds only numbers, which meet other numbers by value.
    Only SQL has values of the kind "other", of the DuckDB `type`. Floats keep the `spellings` of their columns.
    """

    kind: Kind
    column: str | None = None
    endless: bool = False
    doubt: str | None = None
    large: bool = False
    type: str | None = None
    spellings: Spellings = frozenset()

    @classmethod
    def in_sql(cls, sql_type: str) -> Sort:
        """The sort of a variable of SQL that has this DuckDB type."""
        kind = _KINDS_IN_SQL.get(sql_type, "other")
        return cls(kind, "a column of the query", type=sql_type if kind == "other" else None)

    @property
    def sql_type(self) -> str:
        return self.type or SQL_TYPES[self.kind]

    @classmethod
    def of(cls, table: store.Relation, column: store.Column) -> Sort:
        """The sort of a column, as `Relation.table` has it."""
        name, is_time = f"{table.name}.{column.name}", column.kind in TIMES
        if column.exact:
            return cls("mixed", name)
        endless, large = column.extreme and is_time, column.extreme and not is_time
        return cls(column.kind, name, endless, column.doubt, large, spellings=spelt(name, column.spellings))

    @classmethod
    def of_constants(cls, constants: Iterable[object], kind: Kind) -> Sort:
        return cls(kind, spellings=spelt_constant(*map(str, constants)) if kind == "text" else frozenset())

    @property
    def is_number(self) -> bool:
        return self.kind in NUMBERS or (self.kind == "mixed" and self.column is not None)

    def __or__(self, other: Sort) -> Sort:
        """The sort that holds the values of both."""
        if self.type:
            return self
        kinds, column = {self.kind, other.kind}, self.column or other.column
        endless = self.endless or other.endless
        large = self.large or other.large
        spellings = met(self.spellings, other.spellings) if self.is_number and other.is_number else frozenset()
        if column and self.is_number and other.is_number and not endless and (len(kinds) > 1 or "mixed" in kinds):
            return Sort("mixed" if large or "mixed" in kinds else "float", column, spellings=spellings)
        if len(kinds) == 1 and self.kind != "mixed":
            return other if other.doubt else Sort(self.kind, column, endless, self.doubt, large, None, spellings)
        if "end" in kinds and kinds <= set(CLOCKS):
            return Sort((kinds - {"end"}).pop(), column, endless)
        return Sort("timestamp", column, endless) if kinds == set(TIMES) else MIXED


INTEGER, FLOAT, MIXED = Sort("integer"), Sort("float"), Sort("mixed")


@dataclass(frozen=True)
class Value:
    sql: str
    sort: Sort

    @property
    def kind(self) -> Kind:
        return self.sort.kind

    def widened(self, sort: Sort) -> str:
        """As a value of a sort that holds this one's."""
        if sort.kind == self.kind:
            return self.sql
        if sort.type:
            return self.cast(sort.type)
        if self.sort.endless and (self.kind == "end" or sort.kind == "mixed"):
            ends = ENDS.get(sort.kind, ("'''tmin'", "'''tmax'"))
            return self.at_ends(*ends, "NULL" if self.kind == "end" else self._finite.widened(sort))
        if sort.kind == "mixed" and sort.column and self.kind == "integer":  # 2 and 2.0 of tables are one number.
            return f"if(abs({self.sql}) < 1e15, {self.sql} || '.0', CAST({self.sql} AS VARCHAR))"
        if sort.kind == "mixed" and self.kind not in NUMBERS:
            return f"('''' || {self.sql})"
        return f"CAST({self.sql} AS {SQL_TYPES[sort.kind]})"

    def cast(self, sql_type: str) -> str:
        """As a value of a DuckDB type."""
        if self.kind == "mixed":
            return f"TRY_CAST({self.text} AS {sql_type})"
        # An integer may come from a narrower column than its kind says.
        is_alike = self.sort.sql_type == sql_type and self.kind != "integer"
        return self.sql if is_alike else f"TRY_CAST({self.sql} AS {sql_type})"

    @property
    def text(self) -> str:
        """As text, without quotes."""
        if self.sort.endless:
            return self.at_ends("'tmin'", "'tmax'", self._finite.text)
        if self.kind == "mixed":
            return f"substr({self.sql}, 1 + CAST(starts_with({self.sql}, '''') AS INTEGER))"
        return self.sql if self.kind == "text" else f"CAST({self.sql} AS VARCHAR)"

    @property
    def spelling(self) -> str:
        """As a program would spell it. A missing value is `_`."""
        if self.sort.endless or self.sort.kind == "end":
            return self.at_ends("'tmin'", "'tmax'", self._finite.spelling)
        if self.sort.kind == "other":
            return constant_text(self.text, "text")
        if self.sort.kind != "mixed":
            return constant_text(self.sql, self.sort.kind)
        return f"if(starts_with({self.sql}, ''''), {constant_text(self.text, 'text')}, coalesce({self.sql}, '_'))"

    @property
    def _finite(self) -> Value:
        return Value(self.sql, Sort("integer" if self.kind == "end" else self.kind))

    def at_ends(self, low: str, high: str, otherwise: str) -> str:
        """SQL that is `low` at tmin and `high` at tmax."""
        tmin, tmax = ENDS[self.kind]
        return f"CASE {self.sql} WHEN {tmin} THEN {low} WHEN {tmax} THEN {high} ELSE {otherwise} END"


def as_end(value: Value) -> Value:
    """The constants tmin and tmax as times. They are plain text until they meet one."""
    ends = {constant(Constant(name)): end for name, end in zip(("tmin", "tmax"), ENDS["end"], strict=True)}
    return Value(f"CAST({ends[value]} AS BIGINT)", Sort("end", None, True)) if value in ends else value


def alike(left: Value, right: Value, strict: bool = True) -> tuple[Value, Value]:
    """If one may be tmin or tmax, both as times of one kind. Text that is no time is an error, or else NULL."""
    if not (left.sort.endless or right.sort.endless):
        return left, right
    left, right = as_end(left), as_end(right)
    if not left.sort.endless:
        return alike(right, left, strict)[::-1]
    if right.kind in ("text", "mixed"):
        (low, high), text = ENDS[left.kind], right.text
        refusal = f"if({text} IS NULL, NULL, error({text} || ' is not a time of the kind that it meets here'))"
        read = "0" if left.kind == "end" else f"coalesce({_read_as(text, left.kind)}, {refusal if strict else 'NULL'})"
        return left, Value(f"CASE {text} WHEN 'tmin' THEN {low} WHEN 'tmax' THEN {high} ELSE {read} END", left.sort)
    if right.kind == "float" and left.kind not in TIMES:
        return Value(left.sql, Sort("integer", left.sort.column, True)), right
    if (sort := left.sort | right.sort) == MIXED:
        raise ClocksDiffer(left.sort, right.sort)
    return Value(left.widened(sort), sort), Value(right.widened(sort), sort)


def constant(term: Constant) -> Value:
    text = text_of(term.spelling)
    return Value(f"CAST({string(text)} AS {SQL_TYPES[term.kind]})", Sort.of_constants([text], term.kind))


def spelt_atom(name: str, arguments: list[Value]) -> str:
    """SQL for the text of an atom."""
    if not arguments:
        return string(name)
    return f"{string(name + '(')} || concat_ws(',', {', '.join(value.spelling for value in arguments)}) || ')'"


def unnamed_individual(origin: list[Value]) -> Value:
    """A value that differs from every constant, and from the individual of any other origin."""
    return Value(f"({spelt_atom('?', origin)})", MIXED)


def is_named(value: Value) -> str:
    return f"starts_with({value.sql}, '?') IS NOT TRUE" if value.kind == "mixed" else "true"


def equal(left: Value, right: Value) -> str:
    """The condition that two values are the same. It is NULL if one is missing, or cannot be of the other's kind."""
    if sql_type := left.sort.type or right.sort.type:
        return f"{left.cast(sql_type)} = {right.cast(sql_type)}"
    left, right = alike(left, right, strict=False)
    if right.sort.column and not left.sort.column:
        left, right = right, left
    met(left.sort.spellings, right.sort.spellings)
    kinds = {left.kind, right.kind}
    if left.sort.column and left.sort.is_number and (right.sort.is_number or left.kind == right.kind):
        return compare_numbers("=", left, right)
    if len(kinds) == 1 or kinds == set(TIMES):
        return f"{left.sql} = {right.sql}"
    if left.sort.column and right.sort.column:
        raise KindsDiffer(left.sort, right.sort)
    if left.sort.column and left.kind == "mixed":
        return compare_numbers("=", left, Value(right.text, MIXED))
    if left.sort.column:
        return f"{left.sql} = {_read_as(right.text, left.kind)}"
    return f"{left.widened(MIXED)} = {right.widened(MIXED)}"


def compare_numbers(sign: str, left: Value, right: Value) -> str:
    """Compare integers, floats and mixed values exactly. It is NULL if one is no number. `sign` is SQL's.

    They are compared as doubles first, which DuckDB can hash and sort for a join, and by their digits if that is a tie.
    """
    if left.kind == right.kind != "mixed":
        return f"{left.sql} {sign} {right.sql}"
    one, other = (f"TRY_CAST({value.sql} AS DOUBLE)" for value in (left, right))
    digits = _digits if "mixed" in (left.kind, right.kind) else lambda value: f"TRY_CAST({value.sql} AS HUGEINT)"
    exactly = f"{digits(left)} {sign} {digits(right)}"
    if sign == "<>":
        return f"({one} <> {other} OR {one} = {other} AND {exactly})"
    return f"({one} {sign.rstrip('=')}= {other} AND ({one} <> {other} OR {exactly}))"


def _digits(value: Value) -> str:
    """SQL for a number as its whole part and its fraction, which are exact."""
    text = f"CAST({value.sql} AS VARCHAR)"
    whole = f"TRY_CAST(split_part({text}, '.', 1) AS HUGEINT)"
    fraction = rf"TRY_CAST(regexp_replace({text}, '\d+', '0') AS DECIMAL(38, 37))"
    of_double = f"(TRY_CAST(TRY_CAST({text} AS DOUBLE) AS HUGEINT), 0::DECIMAL(38, 37))"
    return f"if(contains({text}, 'e'), {of_double}, ({whole}, {fraction}))"


def _read_as(text: str, kind: Kind) -> str:
    if kind == "text":
        return text
    whole = {"integer": r"-?(0|[1-9]\d*)(\.0)?", "date": r"\d+-\d+-\d+"}.get(kind, r"-?\d.*")  # A cast would round.
    return f"if(regexp_full_match({text}, '{whole}'), TRY_CAST({text} AS {SQL_TYPES[kind]}), NULL)"


class KindsDiffer(Error):
    """Two columns of tables meet, and no value of one can equal a value of the other."""

    def __init__(self, left: Sort, right: Sort) -> None:
        holds = {"integer": "numbers", "float": "numbers", "text": "text", "date": "dates", "timestamp": "times"}
        holds["mixed"] = "numbers"
        remedy = " ".join(f"--text {sort.column}" for sort in (left, right) if sort.kind != "text")
        why = "".join(f" ({sort.doubt})" for sort in (left, right) if sort.doubt)
        super().__init__(
            f"{left.column} holds {holds[left.kind]} and {right.column} holds {holds[right.kind]}, so they never "
            f"match; read both as text with {remedy} (in Python, types=), or correct the values{why}"
        )


class ClocksDiffer(KindsDiffer):
    """A time meets one of another kind."""

    def __init__(self, left: Sort, right: Sort) -> None:
        one, other = (f"{sort.kind}s{f' ({sort.column})' if sort.column else ''}" for sort in (left, right))
        Error.__init__(self, f"times that are {one} meet {other} here; write all of them as integers, or as dates")
