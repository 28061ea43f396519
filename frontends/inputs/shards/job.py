"""What a batch compiles, as the manifest of its folder records it."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Job:
    """The fields are JSON values, and paths are absolute. Stored folders depend on the fields and their order.

    With `cuts`, partition i has the answers from cuts[i - 1] up to cuts[i], so that it skips the row groups of the
    others where the dump is sorted. Without them, it has the answers whose hash is i. `hasher` names the hash function,
    which all workers and reruns must share.
    """

    dump: str
    probs: list[list[str]]  # Each pair has a column, or "" for the remaining columns, and a path.
    answer: list[str]
    given: list[str]
    target: str
    inputs: list[list[object]] = field(default_factory=list)
    partitions: int = 0
    cuts: list[int] | None = None
    hasher: str = ""

    @property
    def sources(self) -> dict[str | None, Path] | None:
        return {column or None: Path(path) for column, path in self.probs} or None

    @property
    def signature(self) -> str:
        return hashlib.sha256(json.dumps(asdict(self)).encode()).hexdigest()[:12]
