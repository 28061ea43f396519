"""Arithmetic and comparisons in SQL, with ProbLog's meaning. An expression that has no value is NULL."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from lineagec.compiler.errors import Error
from lineagec.frontends.language import (
    ALL,
    COMPARISONS,
    DECIMALS,
    FUNCTIONS,
    POWER,
    SMALL,
    Constant,
    Expression,
    Operation,
    Variable,
    variables_in,
)

from .clocks import ON_TIMES, duration_in, on_times, shifted
from .values import (
    CLOCKS,
    FLOAT,
    INTEGER,
    MIXED,
    NUMBERS,
    TIMES,
    Sort,
    Value,
    alike,
    as_end,
    compare_numbers,
    constant,
    equal,
)

_NAMED_NUMBERS = {"pi": math.pi, "e": math.e, "inf": math.inf, "epsilon": 2.0**-52}
# Some functions repeat the SQL of their operands, so nesting them makes it grow exponentially. This many characters is
# far more than a sensible expression needs.
_MAX_SQL = 200_000
# An operand that is used twice is repeated up to this length. A longer one is bound by a lambda, which runs slower but
# keeps nested expressions from doubling in size at each level.
_MAX_REPEATED = 300
_TO_PLACES = f"CAST(printf('%.{DECIMALS}f', {{0}}) AS DOUBLE)"  # DuckDB's round() can be off in the last place.
_TO_DIGITS = f"CAST(printf('%.{DECIMALS - 1}e', {{0}}) AS DOUBLE)"
# From 8 up, doubles are too far apart for the rounding to change one.
_ROUNDED = f"CASE WHEN abs({{0}}) >= 8 THEN {{0}} WHEN abs({{0}}) >= {SMALL} THEN {_TO_PLACES} ELSE {_TO_DIGITS} END"


def rounded(expression: Expression, values: Mapping[Variable, Value]) -> Value:
    """The value that `is` gives an expression."""
    value = evaluate(expression, values, denoise=True)
    if not isinstance(expression, Operation) or value.sort.endless or value.kind not in ("float", "mixed"):
        return value
    if value.kind == "float":
        return Value(_filled(_ROUNDED, [value.sql]), value.sort)
    mixed = Value("{0}", MIXED)
    template = f"if({as_integer(mixed)} IS NULL, CAST({_ROUNDED.format(as_float(mixed))} AS VARCHAR), {{0}})"
    return Value(_filled(template, [value.sql]), MIXED)


def _filled(template: str, operands: list[str]) -> str:
    if all(len(sql) <= _MAX_REPEATED or template.count(f"{{{at}}}") < 2 for at, sql in enumerate(operands)):
        return template.format(*operands)
    fields = ", ".join(f"x{at} := {sql}" for at, sql in enumerate(operands))
    body = template.format(*(f"struct_extract(operand, 'x{at}')" for at in range(len(operands))))
    return f"list_transform([struct_pack({fields})], lambda operand: {body})[1]"


def evaluate(expression: Expression, values: Mapping[Variable, Value], denoise: bool = False) -> Value:
    """The value of an expression, given those of its variables. `denoise` rounds the sums whose terms cancel."""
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
    operands = [evaluate(operand, values, denoise) for operand in expression.operands]
    operands = [Value(each.sql, replace(each.sort, spellings=frozenset())) for each in operands]  # These are no codes.
    if sum(len(operand.sql) for operand in operands) > _MAX_SQL:
        raise Error("this expression is too large; split it with `is`")
    if expression.operator in ON_TIMES or any(operand.sort.endless for operand in operands):
        return on_times(expression.operator, operands, lambda plain: _computed(expression, plain, False))
    return _computed(expression, operands, denoise)


def _computed(expression: Operation, operands: list[Value], denoise: bool) -> Value:
    if any(operand.kind in TIMES for operand in operands):
        return _on_dates(expression.operator, operands)
    if expression.operator in ("min", "max") and (operands[0].sort | operands[1].sort) == MIXED:
        return _extreme(expression.operator, operands)
    if not any(operand.kind == "mixed" for operand in operands):
        return _apply(expression, operands, denoise)
    floats = [Value(as_float(v), FLOAT) if v.kind == "mixed" else v for v in operands]
    as_floats = _apply(expression, floats, denoise, mixed=True)
    whole = [Value(as_integer(v), INTEGER) if v.kind == "mixed" else v for v in operands]
    as_integers = _apply(expression, whole, denoise)
    if as_integers.kind == as_floats.kind:
        return (
            as_floats if as_floats.kind == "float" else Value(f"coalesce({as_integers.sql}, {as_floats.sql})", INTEGER)
        )
    refusals = (_refusal_if_wide(operand) for operand in operands if operand.kind == "mixed" and operand.sort.column)
    return Value(f"coalesce({', '.join([as_integers.widened(MIXED), *refusals, as_floats.widened(MIXED)])})", MIXED)


def _refusal_if_wide(value: Value) -> str:
    """As a double, an integer beyond 64 bits would lose its last digits. The result is NULL for any other number."""
    why = "' has too many digits for arithmetic on integers; compute it in SQL, or round it with float()'"
    is_wide = rf"regexp_full_match({value.sql}, '-?\d+') AND TRY_CAST({value.sql} AS BIGINT) IS NULL"
    return f"if({is_wide}, error({value.sql} || {why}), NULL)"


def _extreme(operator: str, operands: list[Value]) -> Value:
    """The operand that wins keeps its kind, so max(0, -0.5) is the integer 0."""
    first, second = (Value(f"{{{at}}}", operand.sort) for at, operand in enumerate(operands))
    wins = compare("<=" if operator == "min" else ">=", first, second)
    template = f"CASE {wins} WHEN true THEN {first.widened(MIXED)} WHEN false THEN {second.widened(MIXED)} END"
    return Value(_filled(template, [operand.sql for operand in operands]), MIXED)


def _apply(operation: Operation, operands: list[Value], denoise: bool, mixed: bool = False) -> Value:
    function = FUNCTIONS[operation.operator, len(operands)]
    for operand in operands:
        _require_number(operand)
    column = next((operand.sort.column for operand in operands if operand.sort.column), None)
    sql = [operand.sql for operand in operands]
    if all(operand.kind == "integer" for operand in operands):
        if function.sql == POWER:
            return _integer_power(operation.operands[1], sql, column)
        return Value(_filled(function.sql, sql), Sort(function.gives or "integer", column))
    if function.on_floats == "":
        if mixed:
            return Value("CAST(NULL AS DOUBLE)", FLOAT)
        raise Error(f"{operation.operator} takes integers, not floats")
    template = function.on_floats or function.sql
    if denoise and operation.operator in ("+", "-") and operands[1:]:
        cancels = f"abs({template}) < {SMALL} AND abs({{0}}) >= {SMALL}"
        template = f"if({cancels}, round({template}, {DECIMALS}) + 0, {template})"  # Adding 0 turns -0.0 into 0.0.
    return Value(_filled(template, sql), Sort(function.gives or "float", column))


def _integer_power(exponent: Expression, sql: list[str], column: str | None) -> Value:
    """An integer, unless the exponent is negative."""
    base, times = sql
    factors = f"[CAST(1 AS BIGINT)] || list_resize([{base}], least(greatest({times}, 0), 64 + {times} % 2), {base})"
    whole = Value(f"if({base} IS NULL, NULL, list_reduce({factors}, lambda a, b: a * b))", Sort("integer", column))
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
    if kinds <= {*NUMBERS, "mixed"}:
        return compare_numbers(sign, left, right)
    if kinds <= set(TIMES) or kinds in ({"text"}, {"end"}):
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
