"""Turns any weights of literals into tuples whose two weights sum to 1, and one scale for the whole count.

A variable's weights are divided by their sum. Where that would lose digits, because they nearly cancel or one is beyond
a double beside the other, the variable becomes a fair coin instead, and its lighter literal implies fresh tuples whose
product is the ratio of the weights. Fresh tuples are otherwise free, and so contribute a factor of 1.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext

import numpy as np

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import Column, Ints, as_ints, tuple_literals
from lineagec.compiler.model.names import Names, as_text
from lineagec.compiler.model.tuples import Role, Tuples

ARITHMETIC = Context(prec=60, Emin=MIN_EMIN, Emax=MAX_EMAX)

# A smaller ratio of weights is split into factors, which keeps each well above the least double, near 1e-308.
_LEAST_RATIO = Decimal("1e-280")
# Above this ratio, dividing two weights by their sum at most doubles them, so cancellation costs about one bit.
_NEARLY_CANCELLING = Decimal("-0.5")


def weighted_builder(count: int, weights: Mapping[int, Decimal], default: Decimal) -> tuple[Builder, Ints]:
    """A builder whose first tuples are the variables, and the literals that must be conjoined with the formula.

    A literal with no weight has the complement of its opposite's. If neither has one, both weigh `default`, which is 1
    or 1/2.
    """
    present, absent = np.full(count, 0.5), np.full(count, 0.5)
    weighted = sorted(set(map(abs, weights)))
    fresh: list[Decimal] = []
    lighter: list[int] = []  # This has the DIMACS literal that implies each fresh tuple.
    with localcontext(ARITHMETIC):
        scale = Decimal(1)
        for variable in weighted:
            positive = weights[variable] if variable in weights else 1 - weights[-variable]
            negative = weights[-variable] if -variable in weights else 1 - positive
            light, heavy = sorted((positive, negative), key=abs)
            ratio = light / heavy if heavy else heavy
            if not heavy:
                scale = heavy
            elif ratio > _NEARLY_CANCELLING and not 0 < abs(ratio) < _LEAST_RATIO:
                total = positive + negative
                present[variable - 1], absent[variable - 1] = positive / total, negative / total
                scale *= total
            else:
                scale *= 2 * heavy
                factors = _factors(ratio)
                fresh += factors
                lighter += [variable if light == positive else -variable] * len(factors)
        mantissa, exponent = _binary(scale)
        complements = [float(1 - weight) for weight in fresh]
    builder = Builder()
    names = Names(lambda: {"id": _names(count, lighter)}, count + len(fresh))
    present, absent = np.append(present, list(map(float, fresh))), np.append(absent, complements)
    whole_scale = mantissa, exponent + (count - len(weighted) if default == 1 else 0)
    role = np.repeat(np.array([Role.FACT, Role.LITERAL_WEIGHT], np.uint8), [count, len(fresh)]) if fresh else None
    literals = builder.add_tuples(Tuples(names, present, complement=absent, scale=whole_scale, role=role))
    signed = as_ints(lighter)
    opposite = tuple_literals(np.abs(signed) - 1) | (signed > 0)
    return builder, builder.any_of(np.column_stack([opposite, literals[count:]]))


def _factors(ratio: Decimal) -> list[Decimal]:
    """Numbers that doubles hold, with this product."""
    factors = []
    while abs(ratio) < _LEAST_RATIO:
        factors.append(_LEAST_RATIO)
        ratio /= _LEAST_RATIO
    return [*factors, ratio]


def _binary(value: Decimal) -> tuple[float, int]:
    """A mantissa and a power of two."""
    power = int(value.adjusted() * math.log2(10)) if value else 0
    mantissa, rest = math.frexp(value / Decimal(2) ** power)
    return mantissa, power + rest


def _names(count: int, lighter: list[int]) -> Column:
    variables = np.arange(1, count + 1)
    if not lighter:
        return variables
    return np.append(as_text(variables), as_text([f"_weight{i}({literal})" for i, literal in enumerate(lighter, 1)]))
