"""Gives lineage and circuits the methods that need the packages above them, which are imported on first use."""

from os import PathLike, fspath
from typing import Any

from .compiler import hooks


def _save_circuit(circuit: Any, path: str | PathLike[str]) -> None:
    from .compiler.formats import write_circuit, write_nnf

    (write_nnf if fspath(path).lower().endswith(".nnf") else write_circuit)(circuit, path)


def _preview(source: Any) -> str | None:
    from .compiler.pictures import preview

    return preview(source)


hooks.save_circuit, hooks.preview = _save_circuit, _preview
