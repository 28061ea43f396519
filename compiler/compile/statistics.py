"""A circuit in figures."""

import numpy as np

from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.literals import AND, DECISION, PRODUCT, SUM, TRUE

from .schedule import METHODS

_KINDS = {"conjunctions": AND, "decisions": DECISION, "sums": SUM, "products": PRODUCT}


def statistics(circuit: Circuit) -> dict[str, int]:
    """Its size, and then the compiler's notes: the width, and how many parts each method compiled."""
    kinds, offsets, inputs = circuit.graph.arrays()
    counts = np.bincount(kinds, minlength=len(_KINDS))
    return {
        "answers": len(circuit.answers),
        "conditioned answers": int(np.count_nonzero(circuit.divisors != TRUE)),
        "tuples": len(circuit.tuples),
        "tuples used": len(circuit.depends_on()),
        "exclusive groups": circuit.tuples.group_count,
        "gates": len(kinds),
        **{name: int(counts[kind]) for name, kind in _KINDS.items()},
        "edges": len(inputs),
        "bytes of gates": kinds.nbytes + offsets.nbytes + inputs.nbytes,
        **{f"parts by {note}" if note in METHODS else note: count for note, count in circuit.notes.items()},
    }
