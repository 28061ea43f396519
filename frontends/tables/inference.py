"""The types of the columns of a text file. A column gets a type only if that keeps different cells different."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .sql import identifier

if TYPE_CHECKING:
    from .table import Table

MOST_DECIMAL_DIGITS = 38
_ROWS_SAMPLED = 2048  # One of DuckDB's vectors, so reading fewer rows would save nothing.
_WHOLE = r"-?(0|[1-9]\d*)"
# The types in order of preference. A leading zero keeps a column text, as does an integer that a double cannot hold.
_PATTERNS = {
    "BIGINT": r"0|-?[1-9]\d*",
    "DOUBLE": rf"-?(0|[1-9]\d{{0,14}})|({_WHOLE}\.\d*|-?\.\d+)([eE][-+]?\d+)?|{_WHOLE}[eE][-+]\d+",
    "DATE": r"\d{4}-\d\d-\d\d",
}


def inferred_types(table: Table, columns: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The DuckDB types of those columns that are not text, and examples of the fractions in each.

    The first rows rule out most types, so one pass usually confirms each column's first remaining one.
    """
    pairs = [(column, kind) for column in columns for kind in _PATTERNS]
    remaining = _fitting(table, pairs, f"(FROM {table.sql} LIMIT {_ROWS_SAMPLED})", when_empty=True)
    types: dict[str, str] = {}
    while tried := list(dict(reversed(remaining)).items()):
        types |= _fitting(table, tried, table.sql, when_empty=False)
        remaining = [pair for pair in remaining if pair[0] not in types and pair not in tried]
    fractions, examples = _fraction_types(table, [column for column, kind in types.items() if kind == "DOUBLE"])
    return {column: kind for column, kind in (types | fractions).items() if kind != "VARCHAR"}, examples


def decimal_type(whole_digits: int, scale: int) -> str | None:
    """The narrowest type for this many digits before and after the point, if there is one."""
    width = max(whole_digits, 1) + max(scale, 0)
    return f"DECIMAL({width},{max(scale, 0)})" if width <= MOST_DECIMAL_DIGITS else None


def twin_spellings(table: Table, column: str) -> tuple[str, str] | None:
    """Two different cells that are the same double, such as 3.1 and 3.10."""
    cell = identifier(column)
    number = f"TRY_CAST({cell} AS DOUBLE)"
    # Hashes are grouped much faster than text, and few tables have twins to be named.
    twins = f"SELECT {number} FROM {table.sql} GROUP BY 1 HAVING min(hash({cell})) <> max(hash({cell}))"
    query = f"SELECT min({cell}), max({cell}) FROM {table.sql} WHERE {number} = ?"
    with table.reading():
        ((least,),) = table.connection.execute(f"SELECT min(twin) FROM ({twins}) t(twin)").fetchall()
        return None if least is None else table.connection.execute(query, [least]).fetchall()[0]


def _fitting(table: Table, pairs: list[tuple[str, str]], rows: str, when_empty: bool) -> list[tuple[str, str]]:
    tests = [
        f"bool_and(CASE WHEN regexp_full_match({cell}, '{_PATTERNS[kind]}') THEN TRY_CAST({cell} AS {kind})"
        f" IS NOT NULL WHEN {cell} IS NOT NULL THEN false END)"
        for cell, kind in ((identifier(column), kind) for column, kind in pairs)
    ]
    with table.reading():
        fits = table.connection.sql(f"SELECT {', '.join(tests)} FROM {rows}").fetchall()[0] if pairs else ()
    return [pair for pair, fit in zip(pairs, fits, strict=True) if (when_empty if fit is None else fit)]


def _fraction_types(table: Table, columns: list[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Numbers with more digits than a double prints are decimals. Two spellings of one number make a column text.

    The examples are a fraction with the fewest places, and one with the most among those that end in a zero.
    """
    with table.reading():
        measured = table.select(*map(_measures, map(identifier, columns))).fetchall()[0] if columns else ()
    types, examples = {}, {}
    for column, measure in zip(columns, measured, strict=True):
        whole, least_scale, scale, exponent, digits, minus_zero, bare_point, padded, examples[column] = measure
        exact = decimal_type(whole, scale) if digits > 17 and not exponent else None
        # The search for twins groups all rows, so it runs only where the spellings leave room for them.
        may_merge = exponent or minus_zero or bare_point or (padded and least_scale < scale)
        twins = (may_merge or (digits > 15 and not exact)) and twin_spellings(table, column)
        types[column] = "VARCHAR" if twins else exact or "DOUBLE"
    return types, examples


def _measures(cell: str) -> str:
    """Trimming is slow, so significant digits are counted only in long cells. The others give an upper bound."""
    point = f"coalesce(nullif(strpos({cell}, '.'), 0), strlen({cell}) + 1)"
    scale, bound = f"greatest(strlen({cell}) - {point}, 0)", f"strlen({cell}) - prefix({cell}, '0.')::INT * 2"
    exponent = f"(contains({cell}, 'e') OR contains({cell}, 'E'))"
    digits = f"if({bound} <= 17, {bound}, strlen(trim(replace({cell}, '.', ''), '-0')))"
    padded = f"(suffix({cell}, '0') AND contains({cell}, '.'))"
    places = f"if({exponent} OR {padded} AND regexp_matches({cell}, '\\.0*$'), NULL, nullif({scale}, 0))"
    return f"""(max({point}) - 1, min({scale}), max({scale}), bool_or({exponent}), max(if({exponent}, 0, {digits})),
        bool_or(prefix({cell}, '-0')), bool_or(prefix({cell}, '.') OR prefix({cell}, '-.') OR suffix({cell}, '.')),
        bool_or({padded}), concat_ws(' ', arg_min({cell}, {places}), arg_max({cell}, if({padded}, {places}, NULL))))"""
