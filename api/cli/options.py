"""The options that several commands share."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option

import lineagec as lc

Evidence = Annotated[
    list[str] | None,
    Option(
        "--evidence",
        metavar="ID[=false]|VARIABLE=STATE|FILE.evid",
        help="Condition on a tuple being present or absent, or on the states of a network. Repeatable.",
    ),
]
Gradient = Annotated[bool, Option("--gradient", help="Print each answer's derivative by each tuple.")]
Posterior = Annotated[bool, Option("--posterior", help="Print each tuple's probability given the rest.")]
Rows = Annotated[bool, Option("--rows", help="Show each tuple as its source and that table's own columns.")]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write .csv, .tsv, .parquet, .json or .jsonl instead of printing."),
]
Threads = Annotated[int | None, Option("--threads", min=1, metavar="N", help="[default: all cores]")]
Timeout = Annotated[float | None, Option("--timeout", min=0, metavar="SECONDS", help="The time budget.")]
Memory = Annotated[
    str | None,
    Option("--memory", metavar="SIZE", help="The memory budget, such as 4GB.  [default: half of what is free]"),
]
MaxAtoms = Annotated[
    int | None, Option("--max-atoms", min=1, metavar="N", help="Where a recursion that computes counts as endless.")
]
Partitions = Annotated[
    int | None, Option("--partitions", min=1, metavar="N", help="Work on one of N shares of the answers at a time.")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run the partitions on this Dask scheduler's workers.")
]


def with_evidence_files(values: list[str] | None) -> list[str]:
    """The values of an option, with `VARIABLE=STATE` for each observation in place of a UAI evidence file."""
    listed: list[str] = []
    for value in values or ():
        is_file = value.lower().removesuffix(".gz").endswith(".evid")
        listed += map("=".join, lc.read_evidence(value).items()) if is_file else [value]
    return listed


def observations(evidence: list[str] | None) -> dict[str, bool]:
    """The values of --evidence, as `Circuit.evaluate` takes them."""
    observed: dict[str, bool] = {}
    for value in with_evidence_files(evidence):
        name, _, truth = value.rpartition("=")
        if not name or truth.lower() not in ("true", "false"):
            name, truth = value, "true"
        if observed.setdefault(name, truth.lower() == "true") != (truth.lower() == "true"):
            raise lc.Error(f"the evidence is impossible: {name!r} is given as both true and false")
    return observed


def check_output(output: Path | None, inputs: Iterable[Path] = (), *, table: bool = True) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace an input."""
    if output is None:
        return
    if table:
        lc.ResultTable.check_path(output)
    if not output.parent.is_dir():
        raise lc.Error(f"cannot write {output}: there is no folder {output.parent}")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise lc.Error(f"{output} is also an input; write to another file")
