"""A folder of shards: the manifest names the job, and each partition has circuit files and a receipt.

A receipt is written after its circuits, every file appears whole or not at all and has a checksum, and file names hold
the job's signature. So whatever stops a batch, a partition is either finished for this very job or is done again.
"""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lineagec.compiler.atomic import make_folder, replacing
from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.formats.circuit_file import read_circuit
from lineagec.compiler.formats.container import read_container, write_container
from lineagec.compiler.model.literals import Column

from .job import Job

MANIFEST = "manifest.json"

_FORMAT = {"format": "lineagec shards", "version": 1}
_OWN_FILE = re.compile(r"part-\d{5}-([0-9a-f]{12})(-\d+\.lcc|\.done)|\.[0-9a-f]{16}\.(lcc|done|json)")


class Unfinished(NamedTuple):
    answer: str
    lower: float
    upper: float


class Receipt(NamedTuple):
    """A partition has a circuit for each run that finished some of its answers."""

    circuits: int
    answers: int
    unfinished: list[Unfinished]
    rows: Column


def is_shard_folder(path: Path) -> bool:
    return (path / MANIFEST).is_file()


@dataclass(frozen=True)
class Shards:
    folder: Path
    job: Job

    @classmethod
    def open(cls, folder: Path) -> Shards:
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            job = Job(**manifest.pop("job"))
            if manifest == {**_FORMAT, "signature": job.signature}:
                return cls(folder, job)
        except OSError as error:
            raise Error(f"cannot read {folder / MANIFEST}: {error.strerror}") from None
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            pass
        raise Error(f"{folder / MANIFEST} is corrupt, or no manifest of shards; compile into another folder")

    def start(self) -> None:
        make_folder(self.folder)
        manifest = {**_FORMAT, "signature": self.job.signature, "job": asdict(self.job)}
        with replacing(self.folder / MANIFEST) as draft:
            draft.write_text(json.dumps(manifest, indent=1) + "\n")

    def tidy(self) -> None:
        """Remove the shards of earlier jobs, and the drafts of killed workers."""
        for path in self.folder.iterdir():
            if (own := _OWN_FILE.fullmatch(path.name)) and own[1] != self.job.signature:
                path.unlink(missing_ok=True)

    def receipt(self, index: int) -> Receipt:
        if not (path := self._path(index, ".done")).exists():
            raise Error(
                f"partition {index + 1} of {self.job.partitions} in {self.folder} is not finished;"
                " run the same compile again to resume"
            )
        header, rows = read_container(path)
        circuits, answers, unfinished = json.loads(header.tobytes())
        return Receipt(circuits, answers, [Unfinished(*row) for row in unfinished], rows.view("<i8"))

    def sound_receipt(self, index: int) -> Receipt | None:
        """The receipt, if it and its circuits are whole."""
        try:
            receipt = self.receipt(index)
            for number in range(receipt.circuits):
                read_container(self._path(index, f"-{number}.lcc"))
        except Error:
            return None
        return receipt

    def circuits(self, index: int, receipt: Receipt) -> list[Circuit]:
        return [read_circuit(self._path(index, f"-{number}.lcc")) for number in range(receipt.circuits)]

    def record(
        self, index: int, earlier: Receipt | None, circuit: Circuit | None, unfinished: list[Unfinished], rows: Column
    ) -> Receipt:
        circuits, answers = (0, 0) if earlier is None else earlier[:2]
        if earlier is None:  # A receipt whose circuits were damaged must not vouch for the new ones.
            self._path(index, ".done").unlink(missing_ok=True)
        if circuit is not None:
            circuit.save(self._path(index, f"-{circuits}.lcc"))
            circuits, answers = circuits + 1, answers + len(circuit.answers)
        write_container(self._path(index, ".done"), [circuits, answers, unfinished], [np.asarray(rows, np.int64)])
        return Receipt(circuits, answers, unfinished, rows)

    def _path(self, index: int, ending: str) -> Path:
        return self.folder / f"part-{index:05}-{self.job.signature}{ending}"
