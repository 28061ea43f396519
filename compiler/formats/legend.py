"""The legend of an .nnf file: a JSON file beside it, with the names, weights and answers that .nnf cannot hold."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lineagec.compiler.compression import is_compressed, read_bytes, uncompressed_name
from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import INDEPENDENT, Role, Tuples
from lineagec.compiler.model.weights import own_chances


@dataclass(frozen=True)
class Legend:
    """`outputs` are nodes of the file. Answer i is output i, divided by output `divisors[i]` unless that is -1."""

    checksum: int
    tuples: Tuples
    answers: Names
    outputs: Ints
    divisors: Ints
    condition: int

    def text(self) -> str:
        tuples, (positive, negative) = self.tuples, _coins(self.tuples)
        own = {"group": tuples.group, "probability": tuples.probability, "complement": tuples.complement}
        remainder = None if tuples.remainder is None else np.where(np.isnan(tuples.remainder), None, tuples.remainder)  # type: ignore[call-overload]
        own |= {"complete": tuples.complete, "remainder": remainder}
        fields = {
            "crc32": self.checksum,
            "variables": list(tuples.names),
            "positive": positive,
            "negative": negative,
            "scale": tuples.scale,
            "roles": tuples.role,
            "exclusive": own if tuples.group_count else None,
            "answers": list(self.answers),
            "outputs": self.outputs,
            "divisors": self.divisors,
            "condition": self.condition,
        }
        lines = (f'"{key}": {json.dumps(value, default=np.ndarray.tolist)}' for key, value in fields.items())
        return "{\n" + ",\n".join(lines) + "\n}\n"


def legend_path(path: str | os.PathLike[str]) -> Path:
    """The legend of q.nnf is q.nnf.json. It also serves q.nnf.gz, and may be compressed in the same way."""
    plain = Path(f"{uncompressed_name(path)}.json")
    packed = Path(f"{plain}{Path(path).suffix}")
    return packed if is_compressed(path) and packed.exists() else plain


def read_legend(path: Path) -> Legend:
    try:
        fields = json.loads(read_bytes(path))
        names, answers = Names.of("id", fields["variables"]), Names.of("answer", fields["answers"])
        positive, negative = (np.array(fields[key], float).reshape(len(names)) for key in ("positive", "negative"))
        scale = fields["scale"] and (float(fields["scale"][0]), int(fields["scale"][1]))
        outputs, divisors = as_ints(fields["outputs"]).ravel(), as_ints(fields["divisors"]).reshape(len(answers))
        places = np.append(divisors, [int(fields["condition"])])
        if len(outputs) < len(answers) or not -1 <= places.min() <= places.max() < len(outputs):
            raise ValueError("it names an output that it does not list")
        if not (np.abs(positive + negative - 1) <= 1e-9 * (np.abs(positive) + np.abs(negative))).all():
            raise ValueError("the two weights of each variable must sum to 1")
        role = _optional(fields.get("roles"), np.uint8, len(names))
        if role is not None and role.max(initial=0) > max(Role):
            raise ValueError("it has an unknown role")
        tuples = Tuples(names, positive, complement=negative, scale=scale, role=role)
        if fields["exclusive"] is not None:
            tuples = _with_groups(tuples, **fields["exclusive"])
        return Legend(int(fields["crc32"]), tuples, answers, outputs, divisors, int(places[-1]))
    except (Error, OSError, ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise Error(f"{path} is not the legend of an .nnf file ({error}); write both again, or remove it") from None


def _optional(values: ArrayLike | None, dtype: DTypeLike, count: int) -> Column | None:
    return None if values is None else np.array(values, dtype).reshape(count)


def _with_groups(coins: Tuples, group: ArrayLike, probability: ArrayLike, **optional: ArrayLike | None) -> Tuples:
    """Recover the exclusive tuples, which the file encodes by independent variables (coins)."""
    count = len(coins)
    groups, present = as_ints(group).reshape(count), np.array(probability, float).reshape(count)
    numbers = np.unique(groups[groups != INDEPENDENT])
    if not np.array_equal(numbers, np.arange(len(numbers))):
        raise ValueError("groups are numbered from 0 without gaps")
    tuples = replace(
        coins,
        probability=present,
        group=groups,
        complement=_optional(optional["complement"], float, count),
        complete=_optional(optional.get("complete"), bool, len(numbers)),
        remainder=_optional(optional.get("remainder"), float, len(numbers)),
    )
    if not np.allclose(_coins(tuples), _coins(coins), rtol=1e-9, atol=0):
        raise ValueError("its weights do not follow from its exclusive groups")
    return tuples


def _coins(tuples: Tuples) -> tuple[Floats, Floats]:
    """Both weights of each variable. A tuple of a group gets its probability given that no earlier one is present."""
    positive, negative, none = map(np.copy, own_chances(tuples))
    if not tuples.group_count:
        return positive, negative
    offsets, members = tuples.members
    later = _sums_after(positive[members], none, offsets)
    left = positive[members] + later
    positive[members] = np.divide(positive[members], left, out=np.zeros_like(left), where=left != 0)
    negative[members] = np.divide(later, left, out=np.ones_like(left), where=left != 0)
    return positive, negative


def _sums_after(values: Floats, last: Floats, offsets: Ints) -> Floats:
    """For each value, the sum of those after it in its run and of the run's `last`, with no subtraction."""
    sums = np.append(values[1:], [0])
    sums[offsets[1:] - 1] = last
    room = np.repeat(offsets[1:], np.diff(offsets)) - np.arange(len(values))
    for step in 1 << np.arange(int(room.max()).bit_length()):
        within = np.flatnonzero(room > step)
        sums[within] += sums[within + step]
    return sums
