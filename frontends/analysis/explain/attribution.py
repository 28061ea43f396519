"""How much each tuple matters. All three measures are gradients, so one backward pass serves every tuple."""

from __future__ import annotations

from dataclasses import replace
from math import ceil, log, sqrt

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.unfolding import as_lineage
from lineagec.compiler.limits import current
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import TRUE, Floats, as_ints
from lineagec.compiler.model.tuples import Role, Tuples
from lineagec.compiler.progress import report

from .question import Source, compiled, conjoined

# Shapley values are first computed to 32 decimal places. If one is so small that this loses digits, they are computed
# again to 340, which reaches the smallest double.
_DIGITS = 32, 340
# A batch has at most this many rows times gates. More would save little, and delay the next check of the limits.
_CELLS_AT_ONCE = 1 << 26


def is_one_pass(circuit: Circuit, measure: str) -> bool:
    """Whether `in_place` can give this measure."""
    is_game = not circuit.tuples.group_count and circuit.tuples.scale is None
    if measure == "banzhaf" and is_game:
        return circuit.condition == TRUE or not circuit.tuples.have(Role.FACTOR).any()
    return measure == "influence"


def in_place(circuit: Circuit, answer: object, halved: bool) -> tuple[Tuples, Floats]:
    """Influence or Banzhaf values from a circuit as it is. Cutting the answer out would cost more than the pass."""
    seeds = np.zeros(len(circuit.answers))
    seeds[circuit.answers.positions([answer], "answer")] = 1
    values = circuit.evaluate(np.full(len(circuit.tuples), 0.5) if halved else None).vjp(seeds)
    if values.all():
        return circuit.tuples, values
    listed = circuit.depends_on([answer])
    return circuit.tuples.take(listed), values[listed]


def influence(source: Source) -> Floats:
    return compiled(source).evaluate().vjp()


def banzhaf(source: Source) -> Floats:
    return influence(_as_game(source))


def shapley(source: Source) -> Floats:
    """The influence with every probability at t, integrated from 0 to 1 (Owen, 1972).

    That is a polynomial of a degree n below the number of tuples, so Gauss's rule with n/2 points is exact. Far fewer
    are as good: its Bernstein coefficients lie from -1 to 1, so its k-th Legendre coefficient is below
    exp(-k² / 2(n + 1)), and m points err by about exp(-2m² / (n + 1)) at most. They are chosen to keep that below the
    rounding of the smallest value.
    """
    game = _as_game(source)
    if isinstance(game, Circuit) and game.condition == game.divisors[0]:
        game = replace(game, divisors=as_ints([TRUE]), condition=TRUE)
    else:
        game = conjoined(game if isinstance(game, Lineage) else as_lineage(game, current().budget()))
    circuit, count = compiled(game), len(game.tuples)
    for digits in _DIGITS:
        enough = ceil(sqrt((count + 1) / 2 * (digits * log(10) + 2 * log(count + 2))))
        values = _along_the_diagonal(circuit, min(enough, count // 2 + 1))
        if enough > count // 2 or (np.abs(values[values != 0]) > 10.0 ** (17 - digits)).all():
            break
    return values


def _along_the_diagonal(circuit: Circuit, order: int) -> Floats:
    from scipy.special import roots_legendre

    (points, weights), count = roots_legendre(order), len(circuit.tuples)
    step = 4 * max(2, _CELLS_AT_ONCE // (4 * (circuit.evaluator.size + 8 * count + 1)))
    values = np.zeros(count)
    for start in range(0, len(points), step):
        current().check()
        report("integrating Shapley values", start, len(points))
        rows = np.repeat((1 + points[start : start + step, None]) / 2, count, axis=1)
        values += weights[start : start + step] / 2 @ circuit.evaluate(rows).vjp()
    return values


def _as_game(source: Source) -> Source:
    """A game has every set of tuples as a coalition, whatever their probabilities and groups."""
    if isinstance(source, Circuit) and source.tuples.group_count:
        raise Error(
            "Banzhaf and Shapley values range over all sets of tuples, and this circuit was compiled for tuples that "
            "exclude each other; explain its lineage instead"
        )
    return replace(source, tuples=Tuples(source.tuples.names, np.full(len(source.tuples), 0.5)))
