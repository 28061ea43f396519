"""Reads DIMACS .cnf and .dnf files as lineage with one answer, whose value is the weighted model count."""

from __future__ import annotations

import re
import warnings
from pathlib import Path

import numpy as np

from lineagec.compiler.compression import uncompressed_name
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Ints, as_ints, tuple_literals
from lineagec.compiler.model.names import Names

from .declarations import read_declarations
from .literal_weights import weighted_builder
from .text import WORD_LINE, DimacsText

DIMACS_SUFFIXES = ".cnf", ".dnf", ".wcnf", ".dimacs"

_NO_LITERAL = re.compile(rb"(?<!\S)(?!-?\d{1,18}(?!\S))\S+|-0\d*")
_MISPLACED_MINUS = re.compile(rb"-(?:(?<=\S-)|(?![1-9]))")


def read_dimacs(path: Path) -> Lineage:
    file = DimacsText.read(path)
    is_cnf, variable_count, clause_count, weights, default = read_declarations(file)
    numbers = _read_clauses(file, variable_count, clause_count)

    builder, conditions = weighted_builder(variable_count, weights, default)
    ends = numbers == 0
    clause_count = int(ends.sum())
    clause_of, numbers = np.cumsum(ends, dtype=np.int32)[~ends], numbers[~ends]
    literals = tuple_literals(np.abs(numbers) - 1) | (numbers < 0)
    if is_cnf:
        parts = builder.any_by(clause_of, literals, clause_count)
    else:
        parts = builder.any_of(builder.all_by(clause_of, literals, clause_count)[None])
    root = builder.all_of(np.concatenate([parts, conditions])[None])
    return builder.finish(Names.of("answer", [uncompressed_name(path).stem]), root)


def _read_clauses(file: DimacsText, variable_count: int, clause_count: int) -> Ints:
    """The literals of all clauses, each followed by 0."""
    body = WORD_LINE.sub(b"\n", file.text).strip()
    if body.translate(None, b"0123456789- \t\n") or _MISPLACED_MINUS.search(body):
        file.refuse_in_clauses(_NO_LITERAL, "is not a literal")
    numbers = np.fromstring(body, np.int64, sep=" ")
    for extreme in map(int, (numbers.min(initial=0), numbers.max(initial=0))):
        if abs(extreme) > variable_count:
            pattern = re.compile(rb"(?<!\S)(0*%d|-?\d{19,})(?!\S)" % extreme)
            file.refuse_in_clauses(pattern, f"is beyond the {variable_count} variables that the header declares")
    found = int(np.count_nonzero(numbers == 0))
    if len(numbers) and numbers[-1]:
        file.refuse(len(file.text.rstrip()), "the last clause does not end in 0; is the file cut short?")
    if found != clause_count:  # Some published benchmarks miscount, so this is no error.
        message = f"{file.path} has {found:,} clauses, but its header declares {clause_count:,}; is the file whole?"
        warnings.warn(message, stacklevel=5)
    return as_ints(numbers)
