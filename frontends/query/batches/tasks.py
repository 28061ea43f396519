"""What a worker does. Arguments and results are small, except for the table of answers."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError
from lineagec.compiler.limits import limited
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.lineage import Lineage
from lineagec.frontends.inputs.dumps.reports import gradient_table, probability_table
from lineagec.frontends.inputs.shards import Job, Shards, Unfinished, is_shard_folder
from lineagec.frontends.tables import ResultTable

from .partitions import read_partition
from .planning import planned

_SECONDS_FOR_BOUNDS = 0.5


class Limits(NamedTuple):
    """For each partition."""

    threads: int | None
    timeout: float | None
    memory: int | str | None


class Outcome(NamedTuple):
    answers: int
    unfinished: list[Unfinished]
    skipped: bool = False
    tables: tuple[ResultTable, ...] = ()


def start_folder(job: Job, folder: Path, partitions: int | None, workers: int, memory: int | str | None) -> Shards:
    earlier = Shards.open(folder).job if is_shard_folder(folder) else None
    shards = Shards(folder, planned(job, partitions, workers, memory, earlier))
    if shards.job != earlier:
        shards.start()
    return shards


def compile_shard(index: int, shards: Shards, limits: Limits) -> Outcome:
    """Compile whichever of a partition's answers are not in the folder yet."""
    earlier = shards.sound_receipt(index)
    if earlier is not None and not earlier.unfinished:
        return Outcome(earlier.answers, [], skipped=True)
    with limited(f"reading partition {index + 1}", threads=limits.threads):
        lineage, rows = read_partition(shards.job, index)
    if earlier is not None:
        lineage = lineage.take(lineage.answers.positions(each.answer for each in earlier.unfinished))
    receipt = shards.record(index, earlier, *_compile(lineage, shards.job.target, limits), rows)
    return Outcome(receipt.answers, receipt.unfinished)


def evaluate_shard(index: int, shards: Shards, gradient: bool, limits: Limits) -> Outcome:
    receipt = shards.receipt(index)
    tables = tuple(_table(circuit, gradient, limits) for circuit in shards.circuits(index, receipt))
    return Outcome(receipt.answers, receipt.unfinished, tables=tables)


def evaluate_partition(index: int, job: Job, gradient: bool, limits: Limits) -> Outcome:
    with limited(f"reading partition {index + 1}", threads=limits.threads):
        lineage = read_partition(job, index).lineage
    circuit, unfinished = _compile(lineage, job.target, limits)
    del lineage
    if circuit is None:
        return Outcome(0, unfinished)
    return Outcome(len(circuit.answers), unfinished, tables=(_table(circuit, gradient, limits),))


def _table(circuit: Circuit, gradient: bool, limits: Limits) -> ResultTable:
    return (gradient_table if gradient else probability_table)(circuit.evaluate(threads=limits.threads))


def _compile(lineage: Lineage, target: str, limits: Limits) -> tuple[Circuit | None, list[Unfinished]]:
    threads, timeout, memory = limits
    try:
        return compile_lineage(lineage, target=target, threads=threads, timeout=timeout, memory=memory), []
    except BudgetError as error:
        circuit, names = error.circuit, list(error.unfinished or lineage.answers)
    if lineage.tuples.scale is not None:  # a weighted count has no bounds
        return circuit, [Unfinished(name, -float("inf"), float("inf")) for name in names]
    from lineagec.frontends.analysis.bounds import bounds

    rest = lineage.take(lineage.answers.positions(names))
    reached = bounds(rest, threads=threads, timeout=_SECONDS_FOR_BOUNDS, memory=memory)
    upper = reached.upper.clip(min=5e-324)  # one that underflowed is no bound
    return circuit, list(map(Unfinished, names, reached.lower.tolist(), upper.tolist()))
