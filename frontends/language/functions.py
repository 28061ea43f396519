"""The operators and functions of arithmetic, each with its meaning in SQL."""

from __future__ import annotations

from typing import NamedTuple

from .constants import Kind

COMPARISONS = {"<": "<", ">": ">", "=<": "<=", ">=": ">=", "=:=": "=", "=\\=": "<>"}
UNITS = "years", "months", "weeks", "days", "hours", "minutes", "seconds"

# Only rewritings use these operators. No program can spell them.
ALL = "#all"  # 1 if all its operands hold, which are comparisons, and otherwise 0
START, END = "#start", "#end"  # one end of an interval, as a time of the kind that fits both ends
LATEST, EARLIEST = "#latest", "#earliest"


class Function(NamedTuple):
    """`gives` None is an integer for integers and otherwise a float. A `partial` function may have no value."""

    sql: str
    gives: Kind | None = None
    partial: bool = False
    on_floats: str | None = None


_MODULO = "((({0} % nullif({1}, 0)) + {1}) % nullif({1}, 0))"
_FLOOR_DIVISION = Function(f"(({{0}} - {_MODULO}) // {{1}})", None, True, "floor({0} / nullif({1}, 0))")
POWER = "nullif(pow({0}, {1}), 'nan')"
_ROUND = Function("CAST(round_even({0}, 0) AS BIGINT)", "integer")
_TRUNCATE = Function("CAST(trunc({0}) AS BIGINT)", "integer")
FUNCTIONS = {
    **{(sign, 2): Function(f"({{0}} {sign} {{1}})") for sign in "+-*"},
    ("-", 1): Function("(- {0})"),
    ("+", 1): Function("{0}"),
    ("/", 2): Function("({0} / nullif({1}, 0))", "float", True),
    ("//", 2): _FLOOR_DIVISION,
    ("div", 2): _FLOOR_DIVISION,
    ("mod", 2): Function(_MODULO, None, True),
    ("rem", 2): Function(_MODULO, None, True),
    ("**", 2): Function(POWER, "float", True),
    ("^", 2): Function(POWER, "float", True),
    ("min", 2): Function("CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END"),
    ("max", 2): Function("CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END"),
    ("abs", 1): Function("abs({0})"),
    ("sign", 1): Function("CAST(sign({0}) AS BIGINT)", "integer"),
    ("float", 1): Function("CAST({0} AS DOUBLE)", "float"),
    ("integer", 1): _TRUNCATE,
    ("truncate", 1): _TRUNCATE,
    ("round", 1): _ROUND,
    ("floor", 1): Function("CAST(floor({0}) AS BIGINT)", "integer"),
    ("ceiling", 1): Function("CAST(ceil({0}) AS BIGINT)", "integer"),
    **{
        (name, 1): Function(f"{name}({{0}})", "float")
        for name in ["exp", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh"]
    },
    **{(name, 1): Function(f"TRY({name}({{0}}))", "float", True) for name in ["sqrt", "log2", "log10", "asin", "acos"]},
    ("log", 1): Function("TRY(ln({0}))", "float", True),
    ("atan2", 2): Function("atan2({0}, {1})", "float"),
    **{
        (sign, 2): Function(f"({{0}} {sql} {{1}})", on_floats="")
        for sign, sql in {"/\\": "&", "\\/": "|", "<<": "<<", ">>": ">>"}.items()
    },
    ("xor", 2): Function("xor({0}, {1})", on_floats=""),
    **{(unit, 1): Function("") for unit in UNITS},
}
