"""From a file argument that may be a program, a dump or a circuit, to what `explain`, `draw` and `export` work on."""

from __future__ import annotations

from pathlib import Path

from lineagec.compiler.errors import Error
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.lineage import Lineage
from lineagec.frontends.inputs.readers import is_circuit, read, reader_for

from .inputs import circuit_from
from .options import probability_sources


def is_program(path: Path, probs: list[str] | None, given: list[str] | None, data: str | None) -> bool:
    """Any file that is nothing else. Options for the other kind of file are refused."""
    if probs and path.suffix.lower() == ".pl":
        raise Error(f"{path} is a program, which holds its own probabilities; leave out --probs, or use --data")
    program = not (probs or reader_for(path))
    if program and given:
        raise Error(f"{path} is a program; in place of --given, add a line such as evidence({given[0]}).")
    if data and not program:
        raise Error(f"{path} is not a program, so it reads no tables; leave out --data")
    return program


def dump_or_circuit(
    path: Path, probs: list[str] | None, answer: list[str] | None, given: list[str] | None = None
) -> Lineage | Circuit:
    """A circuit as it is, or a dump's lineage with the answers in `given` among its conditions."""
    if is_circuit(path):
        return circuit_from(path, probs, answer, given)
    return read(path, probability_sources(probs), answer=answer or ()).given(given or ())
