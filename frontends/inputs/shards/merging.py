"""Joins the shards of a folder into one circuit."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lineagec.compiler.compile.rearranging import merged
from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.literals import Column, Ints, as_ints
from lineagec.compiler.model.names import Names, as_text
from lineagec.compiler.model.tuples import Tuples, join_tuples

from .folder import Shards


def load_shards(folder: str | os.PathLike[str]) -> Circuit:
    """One circuit for all finished answers. Its tuples are those that are used, in the order of their table."""
    shards = Shards.open(Path(folder))
    receipts = [shards.receipt(index) for index in range(shards.job.partitions)]
    if missing := sum(len(receipt.unfinished) for receipt in receipts):
        message = f"{folder} lacks {missing:,} of its answers, which ran out of budget; compile again with more"
        warnings.warn(message, stacklevel=5)
    parts = [(circuit, r.rows) for index, r in enumerate(receipts) for circuit in shards.circuits(index, r)]
    if not parts:
        raise Error(f"no answer in {folder} is finished; compile again with a larger budget")
    return parts[0][0] if len(parts) == 1 else _merged(*zip(*parts, strict=True))


def require_finished(folder: Path, consequence: str) -> None:
    """Raise an error that lists the folder's answers over budget, if there are any."""
    shards = Shards.open(folder)
    if names := [each.answer for index in range(shards.job.partitions) for each in shards.receipt(index).unfinished]:
        raise BudgetError(f"some answers in {folder} ran out of budget, {consequence}; compile again with more", names)


def end_to_end(columns: Sequence[Column]) -> Column:
    """Concatenate columns. If some are text, as an integer key with gaps is, all become text."""
    is_text = any(column.dtype.kind == "T" for column in columns)
    return np.concatenate([as_text(column) if is_text else column for column in columns])


def _merged(circuits: Sequence[Circuit], rows: Sequence[Column]) -> Circuit:
    every = np.sort(np.concatenate(rows), kind="stable")
    every = every[np.diff(every, prepend=-1) > 0]
    places = [as_ints(np.searchsorted(every, own)) for own in rows]
    tuples = _merged_tuples([circuit.tuples for circuit in circuits], places, len(every))
    answers = _joined([circuit.answers for circuit in circuits])
    return merged(circuits, places, tuples, answers).revised(notes={"shards": len(circuits)})


def _merged_tuples(parts: Sequence[Tuples], places: Sequence[Ints], count: int) -> Tuples:
    """Each tuple once, from the last shard that has it. A shard has whole groups, so a group comes from one shard."""
    source = np.empty(count, np.int32)
    source[np.concatenate(places)] = np.arange(sum(map(len, parts)))
    return replace(join_tuples(parts), names=_joined([part.names for part in parts])).take(source)


def _joined(parts: Sequence[Names]) -> Names:
    def columns() -> dict[str, Column]:
        return {heading: end_to_end([part.columns[heading] for part in parts]) for heading in parts[0].columns}

    return Names(columns, sum(map(len, parts)))
