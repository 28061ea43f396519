"""Arithmetic on points in time, in SQL. tmin and tmax stay what they are when a duration is added."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column
from lineagec.compiler.model.names import as_text
from lineagec.frontends.language import EARLIEST, END, LATEST, START, UNITS, Expression, Kind, Operation
from lineagec.frontends.tables import WITH_OPEN_ENDS

from .values import CLOCKS, ENDS, FLOAT, INTEGER, TIMES, TMAX, Sort, Value, alike, as_end

VALID = "valid_from", "valid_to"
ON_TIMES = START, END, LATEST, EARLIEST, *UNITS
_DTYPES = {"date": "datetime64[D]", "timestamp": "datetime64[us]"}


def duration_in(expression: Operation) -> tuple[Expression, Operation] | None:
    """The time and the duration of TIME + days(N) and the like."""
    if expression.operator not in ("+", "-") or len(expression.operands) != 2:
        return None
    orders = [expression.operands, expression.operands[::-1]][: 1 + (expression.operator == "+")]
    return next(((time, by) for time, by in orders if isinstance(by, Operation) and by.operator in UNITS), None)


def shifted(time: Value, sign: str, count: str, unit: str) -> Value:
    """A date stays a date unless the unit is less than a day."""
    if time.kind == "end":
        return time
    if time.kind not in TIMES:
        raise Error(f"{unit}(...) is added to a date or a timestamp; to an integer, add a plain number")
    sql = f"({time.sql} {sign} to_{unit}(CAST({count} AS INTEGER)))"
    if time.kind == "date" and unit in UNITS[:4]:
        return Value(f"CAST({sql} AS DATE)", time.sort)
    return Value(sql, Sort("timestamp", time.sort.column, time.sort.endless))


def on_times(operator: str, operands: list[Value], plainly: Callable[[list[Value]], Value]) -> Value:
    """Apply an operator of ON_TIMES, or any operator to a value that may be tmin or tmax.

    `plainly` applies the operator to finite values.
    """
    if operator in UNITS:
        raise Error(f"{operator}(...) is a duration, and can only be added to a time or taken from one")
    if operator in (START, END):
        return _interval(*operands)[operator == END]
    if operator in (LATEST, EARLIEST):
        return reduce(lambda a, b: _extreme("greatest" if operator == LATEST else "least", a, b), operands)
    if operator in ("max", "min"):
        left, right = alike(operands[0], operands[1])
        if left.kind in CLOCKS and right.kind in CLOCKS:
            extreme = _extreme("greatest" if operator == "max" else "least", left, right)
            return Value(f"if({left.sql} IS NULL OR {right.sql} IS NULL, NULL, {extreme.sql})", extreme.sort)
    if operator in "+-" and len(operands) == 2:
        return _sum(operator, operands[0], operands[1], plainly)
    return plainly([Value(f"if({_side(v)} = 0, {v.sql}, NULL)", Sort(_counted(v), v.sort.column)) for v in operands])


def _counted(value: Value) -> Kind:
    return "integer" if value.kind == "end" else value.kind


def _side(value: Value) -> str:
    """SQL for -1 at tmin, 1 at tmax, and otherwise 0."""
    return value.at_ends("-1", "1", "0") if value.sort.endless else "0"


def _sum(sign: str, left: Value, right: Value, plainly: Callable[[list[Value]], Value]) -> Value:
    """Add or subtract times that may be open ends. tmax - S is tmax, and tmax - tmax has no value."""
    if sign == "-" and right.kind in ("end", *TIMES):
        left, right = alike(left, right)
    if left.kind == "end" and sign == "+":
        return left
    if right.kind == "mixed":
        right = Value(f"CAST({right.text} AS BIGINT)", Sort("integer"))
    finite = plainly([Value(value.sql, Sort(_counted(value), value.sort.column)) for value in (left, right)])
    sides = f"{_side(left)} {sign} {_side(right)}"
    low, high = ("'-inf'::DOUBLE", "'inf'::DOUBLE") if finite.kind == FLOAT.kind else ENDS[finite.kind]
    sql = f"CASE WHEN {sides} > 0 THEN {high} WHEN {sides} < 0 THEN {low} WHEN {_side(left)} = 0 THEN {finite.sql} END"
    kind = left.kind if left.kind == "end" else finite.kind
    return Value(sql, Sort(kind, finite.sort.column, kind in CLOCKS))


def _interval(start: Value, end: Value) -> tuple[Value, Value]:
    """The two ends of an interval, as times of one kind."""
    ends = [as_end(start), as_end(end)]
    known = [value for value in ends if value.kind in CLOCKS]
    if "float" in (start.kind, end.kind) or (len(known) < 2 and all(value.kind == "end" for value in known)):
        raise Error("the ends of an interval are integers, dates, timestamps, tmin or tmax")
    start, end = (Value(value.sql, Sort(value.kind, value.sort.column, value in known)) for value in ends)
    return alike(start, end)


def _extreme(function: str, left: Value, right: Value) -> Value:
    left, right = alike(left, right)
    sort = left.sort | right.sort
    return Value(f"{function}({left.widened(sort)}, {right.widened(sort)})", sort)


def ticks(value: Value) -> str:
    """SQL for a time as an integer: itself, or days or microseconds since 1970. The open ends are -TMAX and TMAX."""
    if value.kind not in TIMES:
        return value.sql
    count = f"{value.sql} - DATE '1970-01-01'" if value.kind == "date" else f"epoch_us({value.sql})"
    return value.at_ends(*ENDS["end"], count)


def from_ticks(sql: str, kind: Kind) -> str:
    if kind not in TIMES:
        return sql
    time = f"DATE '1970-01-01' + CAST({sql} AS INTEGER)" if kind == "date" else f"make_timestamp({sql})"
    return Value(sql, INTEGER).at_ends(*ENDS[kind], time)


def time_column(counts: Column, kind: Kind) -> Column:
    """Ticks as a column of results. If it has an open end, it is text, with tmin and tmax."""
    dtype = _DTYPES.get(kind, "int64")
    if not len(counts) or (counts.min() > -TMAX and counts.max() < TMAX):
        return counts.view(dtype)
    distinct, places = np.unique(counts, return_inverse=True)
    texts = as_text(np.where(np.abs(distinct) == TMAX, 0, distinct).view(dtype))
    texts[distinct == -TMAX], texts[distinct == TMAX] = "tmin", "tmax"
    return texts.astype(WITH_OPEN_ENDS)[places]
