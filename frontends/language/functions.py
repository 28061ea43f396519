"""The operators and functions of arithmetic, each with its meaning in SQL."""

from __future__ import annotations

from typing import NamedTuple

from .constants import Kind

COMPARISONS = {"<": "<", ">": ">", "=<": "<=", ">=": ">=", "=:=": "=", "=\\=": "<>"}
UNITS = "years", "months", "weeks", "days", "hours", "minutes", "seconds"

# `is` rounds a float to DECIMALS places, as ProbLog does, so that 0.1 + 0.2 is 0.3. Below SMALL that would leave fewer
# than twelve digits, so such a result keeps DECIMALS significant digits. A sum that falls below SMALL because its terms
# cancel, such as 1 - 0.8 - 0.2, has no more digits than they had, and is rounded to DECIMALS places at once.
DECIMALS, SMALL = 15, 1e-4

# Only rewritings use these operators. No program can spell them.
ALL = "#all"  # 1 if all its operands hold, which are comparisons, and otherwise 0
START, END = "#start", "#end"  # one end of an interval, as a time of the kind that fits both ends
LATEST, EARLIEST = "#latest", "#earliest"


class Function(NamedTuple):
    """`gives` None is an integer for integers and otherwise a float. A `partial` function may have no value.

    `on_floats` replaces `sql` if an operand is a float, and is empty if that is an error.
    """

    sql: str
    gives: Kind | None = None
    partial: bool = False
    on_floats: str | None = None


_REMAINDER = "({0} % nullif({1}, 0))"
_MODULO = f"({_REMAINDER} + if(sign({_REMAINDER}) = -sign({{1}}), {{1}}, 0))"  # It has the sign of the divisor.
_MULTIPLE = f"({{0}} - {_MODULO})"
_FLOOR_DIVISION = Function(f"({_MULTIPLE} // {{1}})", None, True, f"round({_MULTIPLE} / {{1}})")
POWER = "if(isfinite(pow({0}, {1})), pow({0}, {1}), NULL)"
_TO_INTEGER = {"integer": "trunc", "truncate": "trunc", "floor": "floor", "ceiling": "ceil", "round": "round_even"}
FUNCTIONS = {
    **{(sign, 2): Function(f"({{0}} {sign} {{1}})") for sign in "+-*"},
    ("-", 1): Function("(- {0})"),
    ("+", 1): Function("{0}"),
    ("/", 2): Function("({0} / nullif({1}, 0))", "float", True),
    ("//", 2): _FLOOR_DIVISION,
    ("div", 2): _FLOOR_DIVISION._replace(on_floats=str(_FLOOR_DIVISION.on_floats).format(_MULTIPLE, "{1}")),
    ("mod", 2): Function(_MODULO, None, True),
    ("rem", 2): Function(_MODULO, None, True),
    ("**", 2): Function(POWER, "float", True),
    ("^", 2): Function(POWER, "float", True),
    ("min", 2): Function("CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END"),
    ("max", 2): Function("CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END"),
    ("abs", 1): Function("abs({0})"),
    ("sign", 1): Function("CAST(sign({0}) AS BIGINT)", "integer"),
    ("float", 1): Function("CAST({0} AS DOUBLE)", "float"),
    **{
        (name, 1): Function("{0}", "integer", on_floats=f"CAST({sql}({{0}}{', 0' * (name == 'round')}) AS BIGINT)")
        for name, sql in _TO_INTEGER.items()
    },
    **{(name, 1): Function(f"{name}({{0}})", "float") for name in ["sin", "cos", "tan", "atan", "tanh"]},
    **{
        (name, 1): Function(f"if(isfinite({name}({{0}})), {name}({{0}}), NULL)", "float", True)
        for name in ["exp", "sinh", "cosh"]
    },
    **{(name, 1): Function(f"TRY({name}({{0}}))", "float", True) for name in ["sqrt", "log2", "log10", "asin", "acos"]},
    ("log", 1): Function("TRY(ln({0}))", "float", True),
    ("atan2", 2): Function("atan2({0}, {1})", "float"),
    **{
        (sign, 2): Function(f"({{0}} {sql} {{1}})", on_floats="")
        for sign, sql in {"/\\": "&", "\\/": "|", ">>": ">>"}.items()
    },
    ("<<", 2): Function("({0} * (CAST(1 AS BIGINT) << {1}))", on_floats=""),  # DuckDB shifts no negative number.
    ("xor", 2): Function("xor({0}, {1})", on_floats=""),
    **{(unit, 1): Function("") for unit in UNITS},
}
