"""Arithmetic and comparisons in SQL, with ProbLog's meaning. An expression that has no value is NULL."""

from __future__ import annotations

import math
from collections.abc import Mapping

from lineagec.compiler.errors import Error
from lineagec.frontends.language.functions import ALL, COMPARISONS, FUNCTIONS, POWER
from lineagec.frontends.language.syntax import Constant, Expression, Operation, Variable, variables_in

from .clocks import ON_TIMES, duration_in, on_times, shifted
from .values import CLOCKS, FLOAT, INTEGER, MIXED, NUMBERS, TIMES, Sort, Value, alike, as_end, constant, equal

_NAMED_NUMBERS = {"pi": math.pi, "e": math.e, "inf": math.inf, "epsilon": 2.0**-52}
_MAX_SQL = 200_000


def evaluate(expression: Expression, values: Mapping[Variable, Value]) -> Value:
    """The value of an expression, given those of its variables."""
    if isinstance(expression, Variable):
        return values[expression]
    if isinstance(expression, Constant):
        number = _NAMED_NUMBERS.get(expression.spelling)
        return constant(expression) if number is None else Value(f"CAST('{number!r}' AS DOUBLE)", FLOAT)
    if expression.operator == ALL:
        tests = (test for test in expression.operands if isinstance(test, Operation))
        holds = (compare(COMPARISONS[t.operator], *(evaluate(side, values) for side in t.operands)) for t in tests)
        return Value(f"CAST({' AND '.join(holds)} AS INTEGER)", INTEGER)
    if shift := duration_in(expression):
        count = as_integer(evaluate(shift[1].operands[0], values))
        return shifted(evaluate(shift[0], values), expression.operator, count, shift[1].operator)
    operands = [evaluate(operand, values) for operand in expression.operands]
    if sum(len(operand.sql) for operand in operands) > _MAX_SQL:
        raise Error("this expression is too large; split it with `is`")
    if expression.operator in ON_TIMES or any(operand.sort.endless for operand in operands):
        return on_times(expression.operator, operands, lambda plain: _computed(expression, plain))
    return _computed(expression, operands)


def _computed(expression: Operation, operands: list[Value]) -> Value:
    if any(operand.kind in TIMES for operand in operands):
        return _on_dates(expression.operator, operands)
    if not any(operand.kind == "mixed" for operand in operands):
        return _apply(expression, operands)
    as_floats = _apply(expression, [Value(as_float(v), FLOAT) if v.kind == "mixed" else v for v in operands], True)
    whole = [Value(as_integer(v), INTEGER) if v.kind == "mixed" else v for v in operands]
    as_integers = _apply(expression, whole)
    if as_integers.kind == as_floats.kind:
        return as_floats
    return Value(f"coalesce({as_integers.widened(MIXED)}, {as_floats.widened(MIXED)})", MIXED)


def _apply(operation: Operation, operands: list[Value], mixed: bool = False) -> Value:
    function = FUNCTIONS[operation.operator, len(operands)]
    for operand in operands:
        _require_number(operand)
    column = next((operand.sort.column for operand in operands if operand.sort.column), None)
    sql = [operand.sql for operand in operands]
    if all(operand.kind == "integer" for operand in operands):
        if function.sql == POWER:
            return _integer_power(operation.operands[1], sql, column)
        return Value(function.sql.format(*sql), Sort(function.gives or "integer", column))
    if function.on_floats == "":
        if mixed:
            return Value("CAST(NULL AS DOUBLE)", FLOAT)
        raise Error(f"{operation.operator} takes integers, not floats")
    return Value((function.on_floats or function.sql).format(*sql), Sort(function.gives or "float", column))


def _integer_power(exponent: Expression, sql: list[str], column: str | None) -> Value:
    """An integer, unless the exponent is negative."""
    base, times = sql
    factors = f"[CAST(1 AS BIGINT)] || list_resize([{base}], least(greatest({times}, 0), 64 + {times} % 2), {base})"
    whole = Value(f"list_reduce({factors}, lambda a, b: a * b)", Sort("integer", column))
    fraction = Value(f"pow(nullif({base}, 0), {times})", Sort("float", column))
    if isinstance(exponent, Constant):
        return fraction if exponent.spelling.startswith("-") else whole
    return Value(
        f"CASE WHEN {times} < 0 THEN {fraction.widened(MIXED)} WHEN {times} >= 0 THEN {whole.widened(MIXED)} END", MIXED
    )


def _on_dates(operator: str, operands: list[Value]) -> Value:
    """Dates count in days."""
    first, last = operands[0], operands[-1]
    if len(operands) == 2 and first.kind == "date":
        if operator in "+-" and last.kind == "integer":
            return Value(f"({first.sql} {operator} CAST({last.sql} AS INTEGER))", first.sort)
        if operator == "-" and last.kind == "date":
            return Value(f"({first.sql} - {last.sql})", INTEGER)
    if operator == "-" and len(operands) == 2 and first.kind == last.kind == "timestamp":
        return Value(f"((epoch_us({first.sql}) - epoch_us({last.sql})) / 1e6)", FLOAT)
    if operator in ("min", "max") and first.kind == last.kind:
        return Value(FUNCTIONS[operator, 2].sql.format(first.sql, last.sql), first.sort | last.sort)
    raise Error(f"{operator} does not apply here: times take DATE + DAYS, TIME + hours(N), TIME - TIME, min and max")


def may_lack_value(expression: Expression, values: Mapping[Variable, Value]) -> bool:
    """Whether the expression can be without a value although its variables have values."""
    if not isinstance(expression, Operation):
        return isinstance(expression, Variable) and values[expression].kind == "mixed"
    if expression.operator in (ALL, *ON_TIMES):
        inside = (each for each in expression.operands if isinstance(each, Operation))
        return expression.operator != ALL and any(may_lack_value(each, values) for each in inside)
    if expression.operator not in ("+", "min", "max") and any(values[v].sort.endless for v in variables_in(expression)):
        return True
    last = expression.operands[-1]
    by_constant = expression.operator in ("/", "//", "div", "mod", "rem") and isinstance(last, Constant)
    partial = FUNCTIONS[expression.operator, len(expression.operands)].partial
    safe = not partial or (by_constant and str(last) not in ("0", "0.0", "-0.0"))
    return not safe or any(may_lack_value(operand, values) for operand in expression.operands)


def as_float(value: Value) -> str:
    if value.kind not in ("mixed", "end"):
        _require_number(value)
    return f"TRY_CAST({value.sql} AS DOUBLE)"


def as_integer(value: Value) -> str:
    if value.kind == "mixed":
        return rf"if(regexp_full_match({value.sql}, '-?\d+'), TRY_CAST({value.sql} AS BIGINT), NULL)"
    if value.kind != "integer":
        raise Error(f"an integer is needed here, not {_describe(value)}")
    return value.sql


def compare(sign: str, left: Value, right: Value) -> str:
    """Numbers compare with numbers, text with text, and dates with dates. `sign` is SQL's."""
    if sign not in ("=", "<>") and (doubted := next((side for side in (left, right) if side.sort.doubt), None)):
        raise Error(f"a number or a date is needed here, not {_describe(doubted)}; @< orders text")
    if left.kind in CLOCKS or right.kind in CLOCKS:
        left, right = alike(as_end(left), as_end(right))
    kinds = {left.kind, right.kind}
    if kinds <= set(NUMBERS) or kinds <= set(TIMES) or kinds in ({"text"}, {"end"}):
        return f"{left.sql} {sign} {right.sql}"
    if kinds & set(TIMES) and not kinds & set(NUMBERS):
        if left.sort.column and right.sort.column:
            equal(left, right)
        left_time, right_time = (f"CAST({v.sql if v.kind in TIMES else v.text} AS TIMESTAMP)" for v in (left, right))
        return f"{left_time} {sign} {right_time}"
    return f"{as_float(left)} {sign} {as_float(right)}"


def compare_terms(sign: str, left: Value, right: Value) -> str:
    """Prolog's standard order: numbers by value, then text by code point."""
    if left.kind == right.kind != "mixed":
        return f"{left.sql} {sign} {right.sql}"
    one, other = left.widened(MIXED), right.widened(MIXED)
    keys = (f"(coalesce(TRY_CAST({sql} AS DOUBLE), 'inf'), {sql})" for sql in (one, other))
    return f"({one} IS NOT NULL AND {other} IS NOT NULL AND {f' {sign} '.join(keys)})"


def type_test(name: str, value: Value) -> str:
    mixed = Value(value.widened(MIXED), MIXED)
    number, integer = f"{as_float(mixed)} IS NOT NULL", f"{as_integer(mixed)} IS NOT NULL"
    tests = {"number": number, "integer": integer, "float": f"({number} AND NOT {integer})"}
    return (tests | {"atom": f"starts_with({mixed.sql}, '''')", "atomic": f"{value.sql} IS NOT NULL"})[name]


def _require_number(value: Value) -> None:
    if value.kind not in NUMBERS:
        raise Error(f"a number is needed here, not {_describe(value)}")


def _describe(value: Value) -> str:
    kind = "text" if value.kind == "text" else f"a {value.kind}"
    if value.sort.column is None:
        return kind
    why = f" ({value.sort.doubt})" if value.sort.doubt else ""
    return f"{kind} from {value.sort.column}{why}; correct that column's values, or give its type with types="
