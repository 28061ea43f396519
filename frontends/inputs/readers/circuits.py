"""Reads compiled circuits, and gives them other probabilities if the caller has any."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from lineagec.compiler.compression import is_compressed, read_blocks, uncompressed_name
from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.formats import legend_path, read_nnf
from lineagec.compiler.formats.circuit_file import read_circuit
from lineagec.compiler.formats.container import MAGIC
from lineagec.compiler.model.tuples import Tuples
from lineagec.frontends.inputs.dimacs import DIMACS_SUFFIXES, read_dimacs
from lineagec.frontends.inputs.dumps import sources_by_column, with_probabilities
from lineagec.frontends.inputs.shards import load_shards
from lineagec.frontends.tables import ScratchFile, Source


def is_circuit_file(path: Path) -> bool:
    """Whether a file starts as a circuit file does. A pipe is not looked at, since that would consume it."""
    with suppress(OSError):
        if path.is_file():
            with open(path, "rb") as file:
                return file.read(len(MAGIC)) == MAGIC
    return False


def load_circuit_file(path: Path, probs: Source) -> Circuit:
    if not is_compressed(path) or is_circuit_file(path):
        return _reweighted(read_circuit(path), probs, path)
    copy = ScratchFile(read_blocks(path), f"-{uncompressed_name(path).name}")
    return _reweighted(read_circuit(copy.path), probs, path)


def load_shard_folder(path: Path, probs: Source) -> Circuit:
    return _reweighted(load_shards(path), probs, path)


def load_nnf(path: Path, probs: Source, trust: bool) -> Circuit:
    """A file of ours has a legend with names and weights. Another tool's variables have only numbers."""
    if probs is None or legend_path(path).exists():
        return _reweighted(read_nnf(path, trust=trust), probs, path)
    if (weights := _dimacs_weights(probs)) is not None:
        return read_nnf(path, weights, trust)
    circuit = read_nnf(path, trust=trust)
    unknown = replace(circuit.tuples, probability=np.full(len(circuit.tuples), np.nan), scale=None)
    circuit = with_probabilities(replace(circuit, tuples=unknown), probs)
    needed, tuples = circuit.depends_on(), circuit.tuples
    if len(lacking := needed[np.isnan(tuples.probability[needed])]):
        raise Error(f"variable {lacking[0] + 1} of {path} has no probability; list each under its number")
    complement = None if tuples.complement is None else np.nan_to_num(tuples.complement, nan=0.5)
    return replace(
        circuit, tuples=replace(tuples, probability=np.nan_to_num(tuples.probability, nan=0.5), complement=complement)
    )


def _reweighted(circuit: Circuit, probs: Source, path: Path) -> Circuit:
    if probs is None:
        return circuit
    if (tuples := _dimacs_weights(probs)) is None:
        return with_probabilities(circuit, probs)
    if circuit.tuples.group_count or tuples.names != circuit.variables:
        raise Error(f"the DIMACS file has the variables {tuples.names!r}, and {path} has {circuit.variables!r}")
    return replace(circuit, tuples=tuples)


def _dimacs_weights(probs: Source) -> Tuples | None:
    """The weighted variables, if `probs` names a DIMACS file."""
    source = sources_by_column(probs).get(None)
    if not isinstance(source, str | os.PathLike) or uncompressed_name(source).suffix.lower() not in DIMACS_SUFFIXES:
        return None
    tuples = read_dimacs(Path(source).expanduser()).tuples
    if tuples.names.columns["id"].dtype.kind != "i":  # The reader had to add clauses, which the circuit lacks.
        raise Error(f"some weights in {source} nearly cancel or lie too far apart; evaluate that file itself")
    return tuples
