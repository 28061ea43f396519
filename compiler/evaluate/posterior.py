"""Each tuple's probability given the conditions C, by Bayes' rule from the gradient of log P(C)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lineagec.compiler.limits import current
from lineagec.compiler.model.literals import Floats, Ints, as_ints
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.model.weights import Weights
from lineagec.kernels.evaluate.evaluate import Tape
from lineagec.kernels.evaluate.flows import posteriors

from .evidence import Evidence
from .passes import Passes

if TYPE_CHECKING:
    from .forms import Form

_CANCELLED = 1e-3  # A sum this much smaller than its terms may have lost digits, so it is computed again exactly.
_SPARE_BITS = 36  # An exact result is trusted if it is this many bits above its worst error, which gives ten digits.
# The exact pass uses fixed-point numbers of this many 64-bit words, in turn. Few words are fast, and 19 reach the
# smallest double. Smaller posteriors get more words as long as those fit in the bytes below.
_WORDS_FOR_DOUBLES, _MORE_WORDS = (2, 6, 19), (64, 256, 1024)
_BYTES_FOR_MORE_WORDS = 1 << 29


def posterior(form: Form, passes: Passes, log_gradient: Floats, beyond_double: bool) -> Scaled:
    """A row for each probability vector. Values below the range of a double are right only with `beyond_double`."""
    present, absent, _ = passes.weights
    with np.errstate(over="ignore", invalid="ignore"):
        change = (1 - present if absent is None else absent) * log_gradient  # P(C | tuple) / P(C) - 1
        terms = 1 + np.abs(change)
        if form.tuples.group_count:
            offsets, members = form.tuples.members
            group, slope = form.tuples.group[members], log_gradient[:, members]
            shares = np.where(present[:, members] > 0, present[:, members] * slope, 0)
            change[:, members] = slope - np.add.reduceat(shares, offsets[:-1], axis=1)[:, group]
            terms[:, members] = 1 + np.abs(slope) + np.add.reduceat(np.abs(shares), offsets[:-1], axis=1)[:, group]
        mantissa = np.where(present == 0, 0, present * (1 + change))
        if form.tuples.scale is not None:
            return Scaled(mantissa)
        doubtful = ~(1 + change > _CANCELLED * terms) & (present > 0)
    np.minimum(mantissa, 1, out=mantissa)
    if not doubtful.any():
        return Scaled(mantissa)
    exponent = np.zeros_like(mantissa)
    for row in np.flatnonzero(doubtful.any(axis=1)):
        tuples, weights = as_ints(np.flatnonzero(doubtful[row])), passes.weights.rows(slice(row, row + 1))
        mantissa[row, tuples], exponent[row, tuples] = _without_subtraction(form, weights, tuples, beyond_double)
    return Scaled(mantissa, exponent)


def _without_subtraction(form: Form, weights: Weights, tuples: Ints, beyond_double: bool) -> tuple[Floats, Floats]:
    """Compute the posteriors in fixed point, with more words for as long as one is too small to trust."""
    budget, evaluator = current().budget(), form.for_flows
    tape = Tape(evaluator, *weights, budget, wide=True)
    mantissa, exponent = np.zeros(len(tuples)), np.zeros(len(tuples))
    left = np.flatnonzero(posteriors(tape, tuples, 0, budget)[0])  # The others are exactly 0.
    more = [words for words in _MORE_WORDS if beyond_double and 16 * words * evaluator.size <= _BYTES_FOR_MORE_WORDS]
    for words in (*_WORDS_FOR_DOUBLES, *more):
        if len(left):
            mantissa[left], exponent[left] = posteriors(tape, tuples[left], words, budget)
            bits = Scaled(mantissa[left], exponent[left]).log / np.log(2)
            left = left[bits < np.log2(evaluator.size) + _SPARE_BITS - 64 * words]
    for i in left if beyond_double else ():  # Each of the rest gets a forward pass of its own.
        evidence = Evidence(form.tuples, weights, {form.tuples.names[tuples[i]]: True})
        given = Passes(evaluator, evidence.weights).outputs[:, -1]
        mantissa[i], exponent[i] = np.ravel((given * evidence.probability() / Scaled(*tape.outputs())[:, -1]).parts())
    return mantissa, exponent
