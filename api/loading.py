"""Circuits from files."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.formats import legend_path, read_nnf
from lineagec.compiler.formats.circuit_file import read_circuit
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.tuples import Tuples

if TYPE_CHECKING:
    from lineagec.frontends.tables import Source


def load(path: str | os.PathLike[str], probs: Source = None, *, trust: bool = False) -> Circuit:
    """Read a circuit or a folder of shards that lineagec wrote, or an .nnf file from c2d or d4.

    `probs` gives it other probabilities. Another tool's .nnf file counts models unless `probs` is a table of
    probabilities by variable number, or the weighted DIMACS file that it was compiled from. `trust` skips
    the proof that such a file is deterministic.
    """
    is_nnf = Path(path).suffix.lower() == ".nnf"
    if probs is None and Path(path).is_dir():
        from lineagec.frontends.query.batches import load_shards

        return load_shards(path)
    if probs is None:
        return read_nnf(path, trust=trust) if is_nnf else read_circuit(path)
    if is_nnf and not legend_path(path).exists():
        return _weighed_nnf(path, probs, trust)
    from lineagec.frontends.inputs.dumps import with_probabilities

    circuit = load(path)
    if (tuples := _dimacs_weights(probs)) is None:
        return with_probabilities(circuit, probs)
    if circuit.tuples.group_count or tuples.names != circuit.variables:
        raise Error(f"the DIMACS file has the variables {tuples.names!r}, and {path} has {circuit.variables!r}")
    return replace(circuit, tuples=tuples)


def _dimacs_weights(probs: Source) -> Tuples | None:
    from lineagec.frontends.inputs.dumps import read
    from lineagec.frontends.inputs.dumps.probabilities import sources_by_column
    from lineagec.frontends.inputs.dumps.reading import is_dimacs

    if not is_dimacs(source := sources_by_column(probs).get(None)):
        return None
    tuples = read(source).tuples
    if tuples.names.columns["id"].dtype.kind != "i":  # the reader had to add clauses, which the circuit lacks
        raise Error(f"some weights in {source} nearly cancel or lie too far apart; evaluate that file itself")
    return tuples


def _weighed_nnf(path: str | os.PathLike[str], probs: Source, trust: bool) -> Circuit:
    from lineagec.frontends.inputs.dumps import with_probabilities

    if (weights := _dimacs_weights(probs)) is not None:
        return read_nnf(path, weights, trust)
    circuit = read_nnf(path, trust=trust)
    unknown = replace(circuit.tuples, probability=np.full(len(circuit.tuples), np.nan), scale=None)
    circuit = with_probabilities(replace(circuit, tuples=unknown), probs)
    needed, tuples = circuit.depends_on(), circuit.tuples
    if len(lacking := needed[np.isnan(tuples.probability[needed])]):
        raise Error(f"variable {lacking[0] + 1} of {os.fspath(path)} has no probability; list each under its number")
    complement = None if tuples.complement is None else np.nan_to_num(tuples.complement, nan=0.5)
    return replace(
        circuit, tuples=replace(tuples, probability=np.nan_to_num(tuples.probability, nan=0.5), complement=complement)
    )
