"""Arithmetic on ProbLog's terms, with the rounding that `language.functions` describes.

ProbLog rounds every number to 15 decimal places, which would turn a probability of 1e-20 into 0.
"""

from __future__ import annotations

from typing import Any

from problog.logic import Constant, Term, compute_function

from lineagec.frontends.language import DECIMALS, SMALL


def number(value: Any, location: object = None) -> Constant:
    """A constant with exactly this value."""
    constant = Constant(value, location=location)
    constant.functor = value
    return constant


def value_of(expression: Term, functions: dict[Any, Any] | None = None) -> Any:
    """The value of an expression, without the noise that is left when two numbers cancel."""
    if not expression.args:
        return expression.compute_value(functions)
    operands = [value_of(operand, functions) for operand in expression.args]
    value = compute_function(expression.functor, [*map(number, operands)], functions)
    if isinstance(value, float) and expression.signature in ("+/2", "-/2") and abs(value) < SMALL <= abs(operands[0]):
        return round(value, DECIMALS) + 0.0  # Adding 0 turns -0.0 into 0.0.
    return value


def rounded(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return round(value, DECIMALS) if abs(value) >= SMALL else float(f"{value:.{DECIMALS}g}")
