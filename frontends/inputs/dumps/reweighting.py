"""Gives a compiled circuit the probabilities of another table."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.literals import Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples, join_tuples
from lineagec.frontends.tables import Source, Written
from lineagec.kernels.text.ids import Ids

from .cells import number_names, streaming_connection
from .probabilities import Probabilities, open_probability_table, read_probabilities, sources_by_column


def with_probabilities(circuit: Circuit, probs: Source) -> Circuit:
    """The circuit with new probabilities of its own, from anything that `read` takes as `probs`.

    The table either covers every tuple that the circuit depends on, or lists changes. One that does neither, as it
    both lacks such tuples and has ids that the circuit does not know, is probably the wrong table.
    """
    old = circuit.tuples
    with streaming_connection() as connection:
        parts = [
            read_probabilities(
                open_probability_table(source, connection, column),
                False,
                f"{column}:" if column else "",
                grouped=old.group_count > 0,
            )
            for column, source in sources_by_column(probs).items()
        ]
    label, new = " or ".join(part.table.label for part in parts), join_tuples([part.tuples for part in parts])
    rows = _rows_of(old.names, new.names)
    found = rows >= 0
    if not found.all() and np.count_nonzero(found) < len(new):
        needed = circuit.depends_on()
        if len(lacking := needed[~found[needed]]):
            stranger = new.names[int(np.setdiff1d(np.arange(len(new)), rows)[0])]
            raise Error(
                f"{label} lacks the circuit's tuple {old.names[int(lacking[0])]!r}, and has {stranger!r}, which the"
                " circuit does not; list all of the circuit's tuples, or only changes to them"
            )
    rows = rows[found]
    if len(new.group):
        _check_groups(old, np.flatnonzero(found), new.group[rows], label)
    probability, complement = old.probability.copy(), None
    probability[found] = new.probability[rows]
    if old.complement is not None or new.complement is not None:
        complement = 1 - old.probability if old.complement is None else old.complement.copy()
        complement[found] = (1 - new.probability if new.complement is None else new.complement)[rows]
    tuples = replace(old, probability=probability, complement=complement)
    if old.group_count and old.scale is None:
        tuples = _with_remainders(tuples, found, _joined(parts).take(rows))
    return circuit.revised(tuples=tuples)


def _joined(parts: list[Probabilities]) -> Written:
    def filled(part: Probabilities, field: str) -> np.ndarray:
        column = getattr(part.written, field)
        return np.full(len(part.tuples), np.nan) if column is None else column

    return Written(*(np.concatenate([filled(part, field) for part in parts]) for field in Written._fields))


def _with_remainders(tuples: Tuples, changed: np.ndarray, written: Written) -> Tuples:
    """Judge the sums of the groups that changed by how their new values were written, as compiling would have."""
    whole = Written(tuples.probability.copy(), np.full(len(tuples), np.nan), np.full(len(tuples), np.nan))
    for column, values in zip(whole, written, strict=True):
        column[changed] = values  # type: ignore[index]
    read = whole.tuples(tuples.names, tuples.group)
    touched = np.bincount(tuples.group[changed] + 1, minlength=tuples.group_count + 1)[1:] > 0
    probability = np.where(np.append(touched, False)[tuples.group], read.probability, tuples.probability)
    remainder = np.where(touched, read.remainder, np.nan if tuples.remainder is None else tuples.remainder)  # type: ignore[arg-type]
    return replace(tuples, probability=probability, remainder=remainder)


def _rows_of(wanted: Names, names: Names) -> Ints:
    """Where each wanted name stands among the names, or -1."""
    textual = [cells.dtype.kind for each in (wanted, names) for cells in each.columns.values()] != ["i", "i"]
    ids = Ids(textual, len(names))
    number_names(names, ids)
    if len(ids) < len(names):
        raise Error("two tables of probabilities list the same tuple; keep one")
    rows = number_names(wanted, ids)
    return as_ints(np.where(rows < len(names), rows, -1))


def _check_groups(old: Tuples, positions: np.ndarray, groups: Ints, label: str) -> None:
    compiled = old.group[positions] if len(old.group) else np.full(len(positions), INDEPENDENT)

    def leaders(numbers: np.ndarray) -> np.ndarray:
        _, first, inverse = np.unique(numbers, return_index=True, return_inverse=True)
        return np.where(numbers == INDEPENDENT, np.arange(len(numbers)), first[inverse])

    if (differs := leaders(compiled) != leaders(groups)).any():
        name = old.names[int(positions[differs.argmax()])]
        raise Error(f"in {label}, {name!r} excludes other tuples than it did when compiling; compile the dump again")
