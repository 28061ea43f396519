"""Bounds on arithmetic with expectations that are themselves known only within bounds."""

from __future__ import annotations

from collections.abc import Mapping

from lineagec.compiler.errors import Error
from lineagec.frontends.language import Sql, Variable, variables_in

from .sheets import text_of

_MONOTONE = ("round(", "floor(", "ceil(", "sqrt(", "exp(", "least(", "greatest(", "COALESCE(", "CAST(")


def interval(
    value: Variable | Sql, cells: Mapping[Variable, str], ends: Mapping[Variable, tuple[str, str]]
) -> tuple[str, str]:
    """SQL for a lower and an upper bound. Each operation here is monotone in each operand, so a corner is extreme."""
    if ends.keys().isdisjoint(variables_in(value)):
        return text_of(value, cells), text_of(value, cells)
    if isinstance(value, Variable):
        return ends[value]
    if value.symbol not in ("+", "-", "*", "/") and not value.operator.startswith(_MONOTONE):
        message = (
            "bounds on an expectation pass only through + - * /, round, floor, ceil, sqrt, exp, least and greatest"
        )
        raise value.place.error(message) if value.place else Error(message)
    operands = [interval(operand, cells, ends) for operand in value.operands]  # type: ignore[arg-type]
    corners: list[list[str]] = [[]]
    for pair in operands:
        corners = [[*corner, f"({end})"] for corner in corners for end in dict.fromkeys(pair)]
    texts = ", ".join(value.operator.format(*corner) for corner in corners)
    if value.symbol != "/":
        return f"least({texts})", f"greatest({texts})"
    near_zero = f"0 BETWEEN {operands[1][0]} AND {operands[1][1]}"
    return f"if({near_zero}, '-inf'::DOUBLE, least({texts}))", f"if({near_zero}, 'inf'::DOUBLE, greatest({texts}))"
