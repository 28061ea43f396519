"""Rules or SQL as a layer, with a tensor for each relation."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from math import inf
from typing import Any, Unpack

import numpy as np
import torch

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import Error
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Column, Ints, as_ints
from lineagec.compiler.model.precision import closed, precision_of
from lineagec.database import Database
from lineagec.frontends.language import QUOTED, is_sql

from .circuits import CircuitLayer, as_rows, described
from .grids import TRUTH, Grid, Shape, with_complete_groups, with_labels

_ROUNDING = 1e-14  # A sum of doubles that is this near to 1 counts as 1.
_EXPECTED = re.compile(rf"{QUOTED}|--[^\n]*|\b(expected)\s*\(", re.IGNORECASE)


class ProgramLayer(torch.nn.Module):
    """Maps a tensor for each input relation to the probabilities of a goal's answers, with an axis for each column.

    `program` is rules or a `Database`, and `goal` the body of a rule or a SQL query. `inputs` has the shape of each
    input relation: for each column a size or a list of values, in a list or by the column's name. In the relations
    `one_of`, the values of the last column exclude each other. With `logits`, those get a softmax and the others a
    sigmoid. With `log`, the layer returns logarithms. `axes` has the values along each axis of the result.
    """

    def __init__(
        self,
        program: str | os.PathLike[str] | Database,
        goal: str,
        inputs: Mapping[str, Shape],
        *,
        one_of: Collection[str] | str = (),
        logits: bool = False,
        log: bool = False,
        **limits: Unpack[LimitOptions],
    ) -> None:
        super().__init__()
        if not isinstance(inputs, Mapping) or not inputs:
            raise Error("inputs is a mapping from relations to their shapes, such as {'digit': [2, 10]}")
        if isinstance(goal, str) and is_sql(goal) and any(_EXPECTED.findall(goal)):
            raise Error("a layer has no expected(...); select the aggregate, and weigh the result by layer.axes")
        self._inputs = {name: Grid.declared(name, shape) for name, shape in inputs.items()}
        self._one_of = [one_of] if isinstance(one_of, str) else list(one_of)
        for name in self._one_of:
            if name not in inputs or not self._inputs[name].axes:
                raise Error(
                    f"one_of names {name!r}, which is not an input with a column; there are {', '.join(inputs)}"
                )
        self.goal, self.logits, self.log, self._limits = goal, logits, log, limits
        self._group = _groups(self._inputs, self._one_of)
        with limited("grounding", **limits):
            self._lineage, columns, positions = self._ground(program)
        self._used = np.flatnonzero(positions >= 0)
        self._positions = positions[positions >= 0]
        self._grid, self._places = Grid.spanned(columns)
        self._layers: dict[tuple[tuple[str, ...], bool], CircuitLayer] = {}

    @property
    def axes(self) -> dict[str, Column]:
        return self._grid.axes

    @property
    def _label_grid(self) -> Grid:
        return self._grid if self.axes else TRUTH

    def forward(self, *tensors: torch.Tensor, labels: Any = None, **named: torch.Tensor) -> torch.Tensor:
        """Takes the inputs in their order or by name, each [..., its shape], and returns [..., the goal's axes].

        `labels` maps columns of the goal to the value that each sample should have, [..., the other axes]; a lone
        tensor is for the last column. The result [...] is then the log-probability that all those answers hold. The
        labels of a goal without columns say whether it holds.
        """
        inputs = self._joined(tensors, named)
        batch, complete = inputs.shape[:-1], self.logits or self._sums_to_one(inputs)
        if len(self._used) < inputs.shape[-1]:
            inputs = inputs.index_select(-1, torch.from_numpy(self._used).to(inputs.device))
        if labels is not None:
            by_column = labels if isinstance(labels, Mapping) else {list(self._label_grid.axes)[-1]: labels}
            chosen = [self._indicators(heading, by_column, inputs) for heading in by_column]
            return self._layer(tuple(by_column), complete)(torch.cat([inputs, *chosen], -1)).sum(-1)  # type: ignore[no-any-return]
        found: torch.Tensor = self._layer((), complete)(inputs)
        cells = self._grid.within_limit("the result").cells(self._places, found.shape[-1])
        result = found.new_full((*batch, self._grid.size), -inf if self.log else 0)
        return result.index_copy(-1, torch.from_numpy(cells).to(found.device, torch.int64), found).reshape(
            (*batch, *self._grid.shape)
        )

    def extra_repr(self) -> str:
        shapes = (f"{name}={list(grid.shape)}" for name, grid in self._inputs.items())
        return f"{self.goal!r}, {', '.join(shapes)}, result={list(self._grid.shape)}"

    def _ground(self, program: str | os.PathLike[str] | Database) -> tuple[Lineage, Mapping[str, Column], Ints]:
        """The lineage, the answers' columns, and the tuple of each cell of the inputs, or -1 if it does not matter."""
        with ExitStack() as stack:
            database = program if isinstance(program, Database) else stack.enter_context(Database())
            if not isinstance(program, Database):
                database.add_rules(program)
            names = []
            for name, grid in self._inputs.items():
                width = grid.shape[-1] if name in self._one_of else 1
                rows = grid.rows() | {"probability": np.full(grid.size, 1 / (width + 1))}
                if name in self._one_of:
                    rows["one_of"] = np.arange(grid.size) // width
                database.add_table(name, rows, probability="probability")
                stack.callback(database.drop_table, name)
                names += list(database.tuples(name, np.arange(grid.size)).names)
            grounding = database.ground(self.goal)
            return grounding.lineage, grounding.columns, grounding.lineage.variables.find(names)

    def _layer(self, labelled: tuple[str, ...], complete: bool) -> CircuitLayer:
        """Compiled on first use. It is far smaller if the exclusive inputs are `complete`: they leave nothing over."""
        if (labelled, complete) not in self._layers:
            lineage, grouped = self._lineage, self._group[self._used] >= 0
            with limited("compiling", **self._limits):
                lineage = with_complete_groups(lineage, self._positions[grouped & complete])
                lineage = with_labels(lineage, self._label_grid, self._places, labelled) if labelled else lineage
                circuit = compile_lineage(lineage)
            inputs = lineage.variables.take(
                np.append(self._positions, range(len(self._lineage.tuples), len(lineage.tuples)))
            )
            log, threads = self.log or bool(labelled), self._limits.get("threads")
            self._layers[labelled, complete] = CircuitLayer(
                circuit, inputs, log=log, logits=self.logits, threads=threads
            )
        return self._layers[labelled, complete]

    def _joined(self, tensors: tuple[torch.Tensor, ...], named: dict[str, torch.Tensor]) -> torch.Tensor:
        """All the inputs of each sample on one axis."""
        given = dict(zip(self._inputs, tensors, strict=False)) | named
        if given.keys() != self._inputs.keys() or len(tensors) + len(named) != len(given):
            raise Error(f"the layer takes one tensor for each of {', '.join(self._inputs)}")
        flat = []
        for name, grid in self._inputs.items():
            tensor = given[name]
            axes = np.ndim(tensor) - len(grid.shape) if isinstance(tensor, torch.Tensor) else -1
            if axes < 0 or tensor.shape[axes:] != grid.shape or not tensor.is_floating_point():
                shape = ", ".join(map(str, ["...", *grid.shape]))
                raise Error(f"{name} must be a floating-point tensor [{shape}], not {described(tensor)}")
            flat.append(tensor.reshape(*tensor.shape[:axes], grid.size))
        if len({(tensor.shape[:-1], tensor.dtype, tensor.device) for tensor in flat}) > 1:
            found = "; ".join(f"{name} is {described(tensor)} on {tensor.device}" for name, tensor in given.items())
            raise Error(f"the inputs must have the same batch, type and device, but {found}")
        return torch.cat(flat, -1) if flat[1:] else flat[0]

    def _sums_to_one(self, inputs: torch.Tensor) -> bool:
        members = np.flatnonzero(self._group >= 0)
        rows = closed(as_rows(inputs), self._group, precision_of(inputs)).take(members, axis=1)
        starts = np.flatnonzero(np.diff(self._group[members], prepend=-1))
        return bool((np.add.reduceat(rows, starts, axis=1) > 1 - _ROUNDING).all())

    def _indicators(self, heading: str, labels: Mapping[str, Any], inputs: torch.Tensor) -> torch.Tensor:
        """For each label, a probability or a logit for each value of its column."""
        if heading not in (grid := self._label_grid).axes:
            raise Error(f"labels are for the goal's columns, which are {list(self.axes)}, and not for {heading!r}")
        given, shape = labels[heading], (*inputs.shape[:-1], *grid.without(labels).shape)
        if isinstance(given, torch.Tensor):  # NumPy has no bfloat16.
            given = (given.float() if given.dtype == torch.bfloat16 else given).numpy(force=True)
        values = np.asarray(given)
        if values.shape != shape:
            raise Error(f"the labels for {heading} must have the shape {list(shape)}, not {list(values.shape)}")
        matches = grid.matches(heading, values)
        cells = np.where(matches, 0, -inf) if self.logits else matches
        return torch.from_numpy(cells).flatten(inputs.ndim - 1).to(inputs.dtype).to(inputs.device)


def _groups(inputs: Mapping[str, Grid], one_of: Collection[str]) -> Ints:
    """The exclusive group of each cell of the inputs, or -1."""
    groups, first = [], 0
    for name, grid in inputs.items():
        groups.append(first + np.arange(grid.size) // grid.shape[-1] if name in one_of else np.full(grid.size, -1))
        first = max(first, groups[-1][-1] + 1)
    return as_ints(np.concatenate(groups))
