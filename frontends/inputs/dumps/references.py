"""Lets an answer use others by name."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.expressions import NODE_BASE, Expressions
from lineagec.compiler.model.literals import FIRST_LEAF, Ints
from lineagec.compiler.model.names import Names
from lineagec.frontends.tables import Table
from lineagec.kernels.base.graph import Graph
from lineagec.kernels.text.expressions import CycleError

from .answers import positions_among

_NAMES_IN_A_CYCLE = 8


def link_answers(
    dump: Table,
    probabilities: Table,
    count: int,
    unknown: list[str],
    expressions: Expressions,
    answers: Names,
    roots: Ints,
    first_use: Callable[[int, str], int],
) -> tuple[Graph, Ints]:
    """Build expressions whose leaves are `count` tuples and then the `unknown` ids, which must be answers.

    `first_use(position, id)` finds the row to blame for one that is not.
    """
    if unknown:
        positions = positions_among(answers, unknown)
        if positions[at := int(np.argmax(positions < 0))] < 0:
            problem = f"{unknown[at]!r} is neither an id in {probabilities.label} nor an answer; add it to one"
            dump.refuse(first_use(count + at, unknown[at]), problem)
        nodes = expressions.operands >> 1
        uses = np.flatnonzero((nodes >= FIRST_LEAF + count) & (nodes < NODE_BASE))
        negated = expressions.operands[uses] & 1
        expressions.operands[uses] = roots[positions[nodes[uses] - FIRST_LEAF - count]] ^ negated
    try:
        return expressions.build(count, roots)
    except CycleError as error:
        on_cycle = np.array(error.args[0]) + NODE_BASE - (roots[0] >> 1)  # the answers' nodes come last, in order
        names = answers.take(on_cycle[on_cycle >= 0])
        chain = [*names[:_NAMES_IN_A_CYCLE], *["..."] * (len(names) > _NAMES_IN_A_CYCLE), names[0]]
        raise Error(f"{dump.label}: an answer is defined by itself: {' uses '.join(chain)}; break the cycle") from None
