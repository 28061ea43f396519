"""From a file argument that may be a program, a dump or a circuit, to what `explain`, `draw` and `export` work on."""

from __future__ import annotations

from pathlib import Path

import lineagec as lc
from lineagec.frontends.inputs.readers import reader_for

from .options import probability_sources


def is_program(path: Path, probs: list[str] | None, given: list[str] | None, data: str | None) -> bool:
    """Any file that is nothing else. Options for the other kind of file are refused."""
    if probs and path.suffix.lower() == ".pl":
        raise lc.Error(f"{path} is a program, which holds its own probabilities; leave out --probs, or use --data")
    program = not (probs or reader_for(path))
    if program and given:
        raise lc.Error(f"{path} is a program; in place of --given, add a line such as evidence({given[0]}).")
    if data and not program:
        raise lc.Error(f"{path} is not a program, so it reads no tables; leave out --data")
    return program


def dump_or_circuit(
    path: Path, probs: list[str] | None, answer: list[str] | None, given: list[str] | None = None
) -> lc.Lineage | lc.Circuit:
    """A circuit as it is, or a dump's lineage with the answers in `given` among its conditions."""
    return lc.open_source(path, probability_sources(probs), answer=answer or (), given=given or ())
