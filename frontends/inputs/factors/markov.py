"""Markov logic (Richardson and Domingos, 2006) as rules."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping

from lineagec.compiler.errors import Error

_HEAVIEST = 700  # exp of more leaves the range of a double
_IMPLICATION = re.compile(r"""((?:[^'"]|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")*?)=>(.*)""", re.DOTALL)


def markov_logic(
    formulas: Mapping[str, float] | Iterable[tuple[str, float]], unknown: Mapping[str, str] | None = None
) -> str:
    """The rules in which each true grounding of a formula multiplies a world's weight by exp(weight).

    A formula is the body of a rule, or `BODY => BODY`. An infinite weight makes an implication hard, and a weight of
    minus infinity forbids a body. `unknown` maps each open atom to the body that lists its groundings, as in
    `{"smokes(X)": "person(X)"}`; those start out as likely true as false.
    """
    rules = [f"0.5::{atom} :- {domain}." for atom, domain in (unknown or {}).items()]
    for formula, written in formulas.items() if isinstance(formulas, Mapping) else formulas:
        weight, body = _number(formula, written), formula.strip().removesuffix(".")
        if implication := _IMPLICATION.fullmatch(body):
            if implication[1].endswith("<") or _IMPLICATION.fullmatch(implication[2]):
                raise Error(f"{formula} is not BODY => BODY; write A <=> B as two implications")
            # Weighing down the groundings that fail gives the same distribution, and those are the ones with a body.
            weight, body = -weight, f"({implication[1].strip()}), \\+ ({implication[2].strip()})"
        if weight == -math.inf:
            rules.append(f":- {body}.")
        elif abs(weight) <= _HEAVIEST:
            rules.append(f"world_weight(exp({weight!r})) :- {body}.")
        else:
            raise Error(
                f"{formula} has the weight {written}; give one from -{_HEAVIEST} to {_HEAVIEST}, "
                "or for a hard formula write BODY => BODY with the weight math.inf"
            )
    return "\n".join(rules)


def _number(formula: str, weight: float) -> float:
    try:
        return float(weight)
    except (TypeError, ValueError):
        raise Error(f"the weight of {formula} must be a number, not {weight!r}") from None
