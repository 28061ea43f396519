"""`compile_batch` and `evaluate_batch`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from pathlib import Path
from typing import Any

import numpy as np

from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.model.literals import Column
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.progress import report
from lineagec.frontends.inputs.shards import Shards, end_to_end, is_shard_folder
from lineagec.frontends.tables import ResultTable, Source

from . import tasks
from .planning import absolute, job_of, planned
from .runners import runner_for


@dataclass(frozen=True)
class Batch:
    """What is in a folder of shards. `skipped` partitions were finished by an earlier run."""

    folder: Path
    answers: int
    partitions: int
    skipped: int


class BatchError(BudgetError):
    """Some answers ran out of budget. `bounds` has an interval for each, and `table` the values of the others."""

    def __init__(self, message: str, bounds: ResultTable, table: ResultTable | None = None) -> None:
        super().__init__(message, bounds["answer"].tolist())
        self.bounds, self.table = bounds, table

    def listing(self, limit: int | None = None) -> Iterator[str]:
        """A line for each unfinished answer, with its bounds rounded outwards."""
        down, up = (Context(6, rounding).create_decimal for rounding in (ROUND_FLOOR, ROUND_CEILING))
        for answer, lower, upper in self.bounds.take(slice(limit)):
            yield f"unfinished: {answer}: from {down(repr(lower)):g} to {up(repr(upper)):g}"
        if limit is not None and limit < len(self.bounds):
            yield f"and {len(self.bounds) - limit:,} more"


def compile_batch(
    dump: str | os.PathLike[str],
    probs: Source = None,
    *,
    output: str | os.PathLike[str],
    answer: str | Sequence[str] = (),
    given: str | Iterable[object] = (),
    target: str = "dnnf",
    partitions: int | None = None,
    scheduler: Any = None,
    threads: int | None = None,
    timeout: float | None = None,
    memory: int | str | None = None,
) -> Batch:
    """Compile a dump a partition at a time into a folder of shards, which `load` reads as one circuit.

    What the folder already holds for the same inputs is not done again. `scheduler` is the address of a Dask scheduler,
    or a client; its workers must see the same paths. `threads`, `timeout` and `memory` are for each partition.
    """
    job, folder = job_of(dump, probs, answer, given, target), Path(absolute(output))
    with runner_for(scheduler) as runner:
        shards = runner.call(tasks.start_folder, job, folder, partitions, runner.workers, memory)
        count, limits = shards.job.partitions, tasks.Limits(threads or runner.threads_a_task, timeout, memory)
        outcomes = _gathered(runner.each(tasks.compile_shard, count, shards, limits), count)
        runner.call(shards.tidy)
    _check_finished(outcomes, f"; the others are in {output}, and compiling again with more goes on from there")
    return Batch(folder, sum(each.answers for each in outcomes), count, sum(each.skipped for each in outcomes))


def evaluate_batch(
    source: str | os.PathLike[str],
    probs: Source = None,
    *,
    answer: str | Sequence[str] = (),
    given: str | Iterable[object] = (),
    gradient: bool = False,
    partitions: int | None = None,
    scheduler: Any = None,
    threads: int | None = None,
    timeout: float | None = None,
    memory: int | str | None = None,
) -> ResultTable:
    """The probabilities or gradients of a dump, or of a folder of shards, a partition at a time. Nothing is written."""
    job = job_of(source, probs, answer, given, "dnnf")
    with runner_for(scheduler) as runner:
        limits = tasks.Limits(threads or runner.threads_a_task, timeout, memory)
        if runner.call(is_shard_folder, Path(job.dump)):
            if job.probs or job.answer or job.given or partitions:
                raise Error(f"{source} is compiled, with its keys, conditions and partitions; `load` takes other probs")
            shards = runner.call(Shards.open, Path(job.dump))
            count = shards.job.partitions
            results = runner.each(tasks.evaluate_shard, count, shards, gradient, limits)
        else:
            job = runner.call(planned, job, partitions, runner.workers, memory)
            count = job.partitions
            results = runner.each(tasks.evaluate_partition, count, job, gradient, limits)
        outcomes = _gathered(results, count)
    tables = [table for outcome in outcomes for table in outcome.tables]
    if not tables:
        _check_finished(outcomes)
        raise BudgetError("the budget ran out while compiling the conditions")
    table = ResultTable({key: _stacked([table.columns[key] for table in tables]) for key in tables[0].columns})
    _check_finished(outcomes, table=table)
    return table


def _gathered(results: Iterator[tuple[int, tasks.Outcome | Error]], count: int) -> list[tasks.Outcome]:
    """The outcomes in order. A partition's error waits for the others, unless a second one shows that all will fail."""
    outcomes: dict[int, tasks.Outcome] = {}
    errors: dict[int, Error] = {}
    report("partitions", 0, count)
    for index, result in results:
        if not isinstance(result, Error):
            outcomes[index] = result
        elif count == 1 or str(result) in map(str, errors.values()):
            raise result
        else:
            errors[index] = result
        report("partitions", len(outcomes), count)
    if errors:
        first = min(errors)
        raise type(errors[first])(f"{errors[first]} (in partition {first + 1}; {len(outcomes)} of {count} finished)")
    return [outcomes[index] for index in range(count)]


def _check_finished(outcomes: list[tasks.Outcome], remedy: str = "", table: ResultTable | None = None) -> None:
    if unfinished := [each for outcome in outcomes for each in outcome.unfinished]:
        total = len(unfinished) + sum(outcome.answers for outcome in outcomes)
        bounds = ResultTable(dict(zip(unfinished[0]._fields, zip(*unfinished, strict=True), strict=True)))
        raise BatchError(
            f"the budget ran out with {len(unfinished):,} of {total:,} answers unfinished{remedy}", bounds, table
        )


def _stacked(parts: Sequence[Any]) -> Column | Scaled:
    if not isinstance(parts[0], Scaled):
        return end_to_end(parts)
    exponents = [np.zeros(len(part)) if part.exponent is None else part.exponent for part in parts]
    return Scaled(np.concatenate([part.mantissa for part in parts]), np.concatenate(exponents))
