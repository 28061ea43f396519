"""Writes lineage as weighted DIMACS, in the format of the model counting competitions."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable

import numpy as np

from lineagec.compiler.atomic import replacing
from lineagec.compiler.errors import Error
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import as_ints
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.model.weights import own_chances
from lineagec.compiler.sat.solver import Cnf, clauses_of
from lineagec.kernels.text.number_lines import format_lines

_LINES_AT_ONCE = 1 << 16  # Lines are formatted in blocks, which bounds their memory.


def write_dimacs(lineage: Lineage, path: str | os.PathLike[str], answers: Iterable[object] | None = None) -> None:
    """Assert the conditions and these answers, by default the only one. Comments name the tuples."""
    if answers is None:
        chosen = as_ints(np.flatnonzero(~lineage.helper))
        if len(chosen) > 1:
            raise Error(f"a DIMACS file holds one formula; choose an answer from {lineage.answers.take(chosen)!r}")
    else:
        chosen = lineage.answers.positions(answers, "answer")
    clauses = clauses_of(lineage, np.concatenate([lineage.roots[chosen], lineage.conditions]))
    literals = np.concatenate([clauses.literals, clauses.roots])
    ends = np.concatenate([clauses.offsets[1:], clauses.offsets[-1] + 1 + np.arange(len(clauses.roots))])
    offsets = as_ints(np.append([0], ends + 1 + np.arange(len(ends))))
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(f"c t wmc\np cnf {clauses.count} {len(ends)}\n".encode())
        file.writelines(block.encode() for block in _comments(clauses))
        file.write(format_lines(np.zeros(len(ends), np.uint8), offsets, np.insert(literals, ends, 0)).data)


def _comments(clauses: Cnf) -> Iterable[str]:
    """Write both weights of every variable, since counters disagree on what a missing weight means.

    An absent tuple of a group weighs 1, and the variable that says whether any is present carries the rest.
    """
    tuples = clauses.tuples
    present, absent, none = own_chances(tuples)
    weights = np.ones((clauses.count, 2))
    weights[: len(tuples)] = np.column_stack([present, absent])
    weights[tuples.members[1], 1] = 1
    weights[clauses.chosen - 1, 1] = none
    for start in range(0, len(tuples), _LINES_AT_ONCE):
        names = enumerate(tuples.names.text[start : start + _LINES_AT_ONCE].tolist(), start + 1)
        yield "".join(f"c tuple {variable} {json.dumps(name)}\n" for variable, name in names)
    for start in range(0, clauses.count, _LINES_AT_ONCE):
        rows = weights[start : start + _LINES_AT_ONCE].tolist()
        if tuples.scale is not None and start < clauses.false <= start + len(rows):
            rows[clauses.false - 1 - start][1] = Scaled(*np.array(tuples.scale, float)[:, None]).text()[0]
        yield "".join(
            f"c p weight {v} {yes} 0\nc p weight -{v} {no} 0\n" for v, (yes, no) in enumerate(rows, start + 1)
        )
