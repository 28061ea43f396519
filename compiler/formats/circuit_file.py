"""Circuits in .lcc files, as docs/circuit-files.md specifies. Whatever a kernel relies on is checked on loading."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.deferred import DeferredCircuit
from lineagec.compiler.evaluate.forms import SIZE, ContractionArrays, Form
from lineagec.compiler.limits import current
from lineagec.compiler.model.literals import DECISION, FIRST_LEAF, PRODUCT, TRUE, Column, as_ints
from lineagec.compiler.model.names import Columns, Names, as_text
from lineagec.compiler.model.tuples import INDEPENDENT, Role, Tuples
from lineagec.compiler.model.weights import weights_of
from lineagec.kernels.base.graph import Graph, graph_from_arrays

from .container import read_container, write_container

_ARRAYS = {
    "kinds": "u1",
    "offsets": "<i4",
    "inputs": "<i4",
    "roots": "<i4",
    "divisors": "<i4",
    "probability": "<f8",
    "complement": "<f8",
    "group": "<i4",
    "role": "u1",
    "complete": "u1",
    "remainder": "<f8",
    "steps": "<i4",
    "axes": "<i4",
    "entries": "<i4",
}
_FIXED_WIDTH = re.compile(r"bool|u?int(8|16|32|64)|float(32|64)|datetime64\[(D|s|ms|us|ns)\]")
_ARRAYS_OF_VERSION_1 = 8
_FACTORS_OF_VERSION_1 = "world_weight(", "\\+world_weight(", "none of the table of world_weight("
_NAMES_A_LINE = 1 << 16  # Names become Python strings this many at a time, which bounds their memory.
_MAX_NODES, _MAX_CELLS, _MAX_AXES = 1 << 30, 1 << 29, 64  # The kernels can index no more.
_NO_OPERAND, _BYTES_PER_CELL = -1, 16


def write_circuit(circuit: Circuit, path: str | os.PathLike[str]) -> None:
    tuples = circuit.tuples
    tuples.require_countable()
    form = circuit.form_for(None)
    parts: list[Any] = [*form.graph.arrays(), form.roots, form.divisors]
    parts += [getattr(tuples, name) for name in list(_ARRAYS)[len(parts) : -len(ContractionArrays._fields)]]
    parts += [None] * len(ContractionArrays._fields) if form.contractions is None else map(np.ravel, form.contractions)
    arrays = [
        np.asarray([] if part is None else part, kind) for part, kind in zip(parts, _ARRAYS.values(), strict=True)
    ]
    header: dict[str, Any] = {
        "condition": int(form.condition),
        "scale": None if tuples.scale is None else [float(tuples.scale[0]), int(tuples.scale[1])],
        "notes": {note: int(value) for note, value in circuit.notes.items()},
    }
    for axis, names in ("answers", circuit.answers), ("tuples", tuples.names):
        header[axis] = []
        for heading, column in names.columns.items():
            fixed = _FIXED_WIDTH.fullmatch(column.dtype.name)
            header[axis].append([heading, column.dtype.name if fixed else "text"])
            arrays.append(column if fixed else _encoded(as_text(column)))
    write_container(path, header, arrays)


def read_circuit(path: str | os.PathLike[str]) -> Circuit:
    first, *sections = read_container(path)
    with _refusing(path):
        header = json.loads(first.tobytes())
        count = len(sections) - len(header["answers"]) - len(header["tuples"])
        _require(count in (_ARRAYS_OF_VERSION_1, len(_ARRAYS)), "number of sections")
        sections[count:count] = [np.empty(0, np.uint8)] * (len(_ARRAYS) - count)
        arrays = {name: _viewed(sections.pop(0), dtype) for name, dtype in _ARRAYS.items()}
        kinds, offsets, inputs, roots, divisors = (arrays.pop(name) for name in list(_ARRAYS)[:5])
        stored = [arrays.pop(name) for name in ContractionArrays._fields]
        answers = _names(path, header["answers"], sections, len(roots))
        names = _names(path, header["tuples"], sections, len(arrays["probability"]))
        if count == _ARRAYS_OF_VERSION_1:
            arrays["role"] = _roles_by_name(names, header["condition"] != TRUE, header["scale"] is not None)
        tuples = _tuples(names, header["scale"], **arrays)
        graph = _graph(FIRST_LEAF + len(tuples) + tuples.group_count, kinds, offsets, inputs)
        outputs = np.concatenate([roots, divisors, [int(header["condition"])]])
        _require(len(roots) == len(divisors) and outputs.min() >= 0, "roots")
        literals = 2 * (graph.first_gate + len(graph))
        contractions = _contractions(literals, *stored) if len(stored[0]) else None
        cells = 0 if contractions is None else int(contractions.steps[:, SIZE].sum())
        _require(outputs.max() < literals + cells < 2 * _MAX_NODES, "roots")
        notes = {note: int(value) for note, value in header["notes"].items()}
        form = Form(tuples, graph, roots, divisors, int(header["condition"]), notes, contractions)
    current().reserve(_BYTES_PER_CELL * cells)
    return DeferredCircuit.of(form, answers)


def _tuples(names: Names, scale: Any, probability: Column, group: Column, **optional: Column) -> Tuples:
    count = len(probability)
    _require(len(group) in (0, count) and ((group >= INDEPENDENT) & (group < count)).all(), "groups")
    _require((sizes := np.bincount(group[group != INDEPENDENT])).all(), "groups")
    if scale is not None:
        scale = float(scale[0]), int(scale[1])
        _require(math.isfinite(scale[0]) and abs(scale[1]) < 2**53, "scale")
    complement, role, complete, remainder = (optional[name] for name in ("complement", "role", "complete", "remainder"))
    _require(len(complement) in (0, count) and np.isfinite(complement).all(), "complements")
    _require(scale is not None or ((complement >= 0) & (complement <= 1)).all(), "complements")
    _require(len(role) in (0, count) and role.max(initial=0) <= max(Role), "roles")
    _require({len(complete), len(remainder)} <= {0, len(sizes)} and not (remainder < 0).any(), "remainders")
    present = {name: column for name, column in (optional | {"complete": complete != 0}).items() if len(column)}
    tuples = Tuples(names, probability, group, scale=scale, may_lack_variables=False, **present)
    weights_of(tuples, None)
    return tuples


def _roles_by_name(names: Names, conditioned: bool, weighted: bool) -> Column:
    """Version 1 told the tuples that encode weights by the start of their names."""
    prefixes = dict.fromkeys(_FACTORS_OF_VERSION_1 if conditioned else (), Role.FACTOR)
    role = np.zeros(len(names), np.uint8)
    for prefix, meaning in (prefixes | ({"_weight": Role.LITERAL_WEIGHT} if weighted else {})).items():
        role[np.strings.startswith(names.text, prefix)] = meaning
    return role if role.any() else role[:0]


def _graph(first_gate: int, kinds: Column, offsets: Column, inputs: Column) -> Graph:
    _require(first_gate + len(kinds) < _MAX_NODES and kinds.max(initial=0) <= PRODUCT, "kinds of gate")
    _require(len(offsets) == len(kinds) + 1 and offsets[0] == 0 and offsets[-1] == len(inputs), "offsets")
    _require((offsets[1:] >= offsets[:-1]).all(), "offsets")
    arity = np.diff(offsets)
    _require((arity[kinds == DECISION] == 3).all(), "decisions")
    gates = np.flatnonzero(arity)
    latest = np.maximum.reduceat(inputs.view(np.uint32), offsets[gates])
    _require((latest >> 1 < first_gate + gates).all(), "order of gates")
    return graph_from_arrays(first_gate, kinds, as_ints(offsets), as_ints(inputs))


def _contractions(literals: int, steps: Column, axes: Column, entries: Column) -> ContractionArrays:
    steps, axes = as_ints(steps.reshape(-1, 6)), as_ints(axes.reshape(-1, 4))
    left, right, start, size, first, stop = steps.T.astype(np.int64)
    _require((size > 0).all() and (start == size.cumsum() - size).all() and size.sum() <= _MAX_CELLS, "cells")
    _require(len(entries) and entries.min() >= 0 and entries.max() < literals, "entries")
    table = left == _NO_OPERAND
    _require(((first >= 0) & (first <= stop) & (stop <= np.where(table, len(entries), len(axes)))).all(), "steps")
    _require((stop - first == size)[table].all(), "tables")
    own = np.flatnonzero(~table)
    left, right, first, stop = left[own], right[own], first[own], stop[own]
    _require(((left >= 0) & (left < own) & (right >= 0) & (right < own) & (stop - first <= _MAX_AXES)).all(), "steps")
    _require((axes[:, 0] > 0).all() and (axes[:, 1:] >= 0).all(), "axes")
    # In each of its three arrays, a step's loops visit each cell once. So they stay inside, and cannot run on and on.
    lengths, strides = axes[:, :1].astype(np.int64), axes[:, 1:]
    reach = np.vstack([[0, 0, 0], ((lengths - 1) * strides).clip(max=_MAX_CELLS).cumsum(axis=0)])
    bits = np.vstack([[0, 0, 0], (np.log2(lengths) * (strides > 0)).cumsum(axis=0)])
    sizes = size[np.column_stack([left, right, own])]
    _require((reach[stop] - reach[first] == sizes - 1).all() and strides[:, :2].any(axis=1).all(), "axes")
    _require((np.abs(bits[stop] - bits[first] - np.log2(sizes)) < 0.5).all(), "axes")
    return ContractionArrays(steps, axes, as_ints(entries))


def _names(path: str | os.PathLike[str], layout: Any, sections: list[Column], count: int) -> Names:
    """Read names, and remove their sections from the list. Text is decoded on first use, as many uses need none."""
    stored = {str(heading): (kind, sections.pop(0)) for heading, kind in layout}
    _require(all(kind == "text" or _FIXED_WIDTH.fullmatch(kind) for kind, _ in stored.values()), "types of names")

    def columns() -> Columns:
        with _refusing(path):
            found = {h: _decoded(data) if kind == "text" else _viewed(data, kind) for h, (kind, data) in stored.items()}
            _require(all(column.shape == (count,) for column in found.values()), "number of names")
            return found

    return Names(columns, count)


def _encoded(text: Column) -> Column:
    runs = (text[start : start + _NAMES_A_LINE].tolist() for start in range(0, len(text), _NAMES_A_LINE))
    return np.frombuffer(b"\n".join(json.dumps(run, separators=(",", ":")).encode() for run in runs), np.uint8)


def _decoded(section: Column) -> Column:
    return np.concatenate([as_text([]), *(as_text(json.loads(line)) for line in section.tobytes().splitlines())])


def _viewed(section: Column, dtype: str) -> Column:
    stored = np.dtype(dtype).newbyteorder("<")
    return section.view(stored).astype(stored.newbyteorder("="), copy=False)


def _require(valid: Any, part: str) -> None:
    if not valid:
        raise ValueError(f"wrong {part}")


@contextmanager
def _refusing(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (Error, ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise Error(f"{os.fspath(path)} is not a valid circuit ({error}); compile it again") from None
