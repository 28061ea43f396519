"""A circuit in figures."""

from typing import Unpack

import numpy as np

from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.forms import SIZE
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.literals import AND, DECISION, PRODUCT, SUM, TRUE

from .schedule import METHODS

_KINDS = {"conjunctions": AND, "decisions": DECISION, "sums": SUM, "products": PRODUCT}


def statistics(circuit: Circuit, **limits: Unpack[LimitOptions]) -> dict[str, int]:
    """Its size, and then the compiler's notes: the width, and how many parts each method compiled."""
    with limited("measuring the circuit", **limits):
        form, used = circuit.form_for(None), circuit.depends_on()
    kinds, offsets, inputs = form.graph.arrays()
    steps = None if form.contractions is None else form.contractions.steps
    counts = np.bincount(kinds, minlength=len(_KINDS))
    return {
        "answers": len(circuit.answers),
        "conditioned answers": int(np.count_nonzero(form.divisors != TRUE)),
        "tuples": len(circuit.tuples),
        "tuples used": len(used),
        "exclusive groups": circuit.tuples.group_count,
        "gates": len(kinds),
        **{name: int(counts[kind]) for name, kind in _KINDS.items()},
        "edges": len(inputs),
        "bytes of gates": kinds.nbytes + offsets.nbytes + inputs.nbytes,
        **({} if steps is None else {"arrays": len(steps), "cells of arrays": int(steps[:, SIZE].sum())}),
        **{f"parts by {note}" if note in METHODS else note: count for note, count in circuit.notes.items()},
    }
