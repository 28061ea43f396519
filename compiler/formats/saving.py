"""Writes a circuit in the format that the file's name asks for."""

import os

from lineagec.compiler.evaluate.circuit import Circuit

from .circuit_file import write_circuit
from .nnf_writer import write_nnf


def save_circuit(circuit: Circuit, path: str | os.PathLike[str]) -> None:
    (write_nnf if os.fspath(path).lower().endswith(".nnf") else write_circuit)(circuit, path)
