"""What a worker does. Arguments and results are small, except for the table of answers."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from math import inf
from pathlib import Path
from typing import NamedTuple

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import LimitOptions, limited, overtime
from lineagec.compiler.model.lineage import Lineage
from lineagec.frontends.inputs.shards import Job, Shards, Unfinished, is_shard_folder
from lineagec.frontends.tables import ResultTable

from ..reports import gradient_table, probability_table
from .partitions import read_partition
from .planning import planned


class Outcome(NamedTuple):
    answers: int
    unfinished: list[Unfinished]
    skipped: bool = False
    tables: tuple[ResultTable, ...] = ()
    resource: str | None = None


def start_folder(job: Job, folder: Path, partitions: int | None, workers: int, memory: int | str | None) -> Shards:
    earlier = Shards.open(folder).job if is_shard_folder(folder) else None
    shards = Shards(folder, planned(job, partitions, workers, memory, earlier))
    if shards.job != earlier:
        shards.start()
    return shards


def within_limits(index: int, limits: LimitOptions, task: Callable[..., Outcome], *arguments: object) -> Outcome:
    """Run a task for one partition, with a budget of its own."""
    with limited(f"working on partition {index + 1}", **limits) as allowed:
        allowed.check()
        return task(index, *arguments)


def compile_shard(index: int, shards: Shards) -> Outcome:
    """Compile whichever of a partition's answers are not in the folder yet."""
    earlier = shards.sound_receipt(index)
    if earlier is not None and not earlier.unfinished:
        return Outcome(earlier.answers, [], skipped=True)
    lineage, rows = read_partition(shards.job, index)
    if earlier is not None:
        lineage = lineage.take(lineage.answers.positions(each.answer for each in earlier.unfinished))
    circuit, unfinished, lacking = _compile(lineage, shards.job.target)
    with overtime():
        receipt = shards.record(index, earlier, circuit, unfinished, rows)
    return Outcome(receipt.answers, receipt.unfinished, resource=lacking)


def evaluate_shard(index: int, shards: Shards, gradient: bool) -> Outcome:
    receipt = shards.receipt(index)
    tables = tuple(_table(circuit, gradient) for circuit in shards.circuits(index, receipt))
    return Outcome(receipt.answers, receipt.unfinished, tables=tables)


def evaluate_partition(index: int, job: Job, gradient: bool) -> Outcome:
    circuit, unfinished, lacking = _compile(read_partition(job, index).lineage, job.target)
    if circuit is None:
        return Outcome(0, unfinished, resource=lacking)
    with overtime() if unfinished else nullcontext():
        return Outcome(len(circuit.answers), unfinished, tables=(_table(circuit, gradient),), resource=lacking)


def _table(circuit: Circuit, gradient: bool) -> ResultTable:
    return (gradient_table if gradient else probability_table)(circuit.evaluate())


def _compile(lineage: Lineage, target: str) -> tuple[Circuit | None, list[Unfinished], str | None]:
    """The circuit of the answers that finished, the others with their bounds, and what ran out."""
    try:
        return compile_lineage(lineage, target=target), [], None
    except BudgetError as error:
        circuit, names, lacking = error.circuit, list(error.unfinished or lineage.answers), error.resource
    if lineage.tuples.scale is not None:  # A weighted count has no bounds.
        return circuit, [Unfinished(name, -inf, inf) for name in names], lacking
    from lineagec.frontends.analysis.bounds import quick_bounds

    reached = quick_bounds(lineage.take(lineage.answers.positions(names)))
    upper = reached.upper.clip(min=5e-324)  # An upper bound that underflowed to 0 would be no bound.
    return circuit, list(map(Unfinished, names, reached.lower.tolist(), upper.tolist())), lacking
