"""`compile_batch` and `evaluate_batch`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.limits import LimitOptions, Limits, overtime, remedy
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

    def listing(self) -> Iterator[str]:
        from lineagec.frontends.analysis.bounds import interval_text

        return (f"unfinished: {answer}: {interval_text(lower, upper)}" for answer, lower, upper in self.bounds)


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
    **limits: Unpack[LimitOptions],
) -> Batch:
    """Compile a dump a partition at a time into a folder of shards, which `load` reads as one circuit.

    What the folder already holds for the same inputs is not done again. `scheduler` is the address of a Dask scheduler,
    or a client; its workers must see the same paths. The limits are for each partition.
    """
    job, folder = job_of(dump, probs, answer, given, target), Path(absolute(output))
    with runner_for(scheduler) as runner:
        limits = Limits(**limits).options
        shards = runner.call(tasks.start_folder, job, folder, partitions, runner.workers, limits.get("memory"))
        count = shards.job.partitions
        outcomes, failure = _gathered(
            runner.each(tasks.within_limits, count, limits, tasks.compile_shard, shards), count
        )
        if failure is not None:
            raise failure
        runner.call(shards.tidy)
    if failure := _unfinished(outcomes, f"; the others are in {output}, and compiling again goes on from there"):
        raise failure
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
    **limits: Unpack[LimitOptions],
) -> ResultTable:
    """The probabilities or gradients of a dump, or of a folder of shards, a partition at a time. Nothing is written."""
    job = job_of(source, probs, answer, given, "dnnf")
    with runner_for(scheduler) as runner:
        limits = Limits(**limits).options
        if runner.call(is_shard_folder, Path(job.dump)):
            if job.probs or job.answer or job.given or partitions:
                raise Error(f"{source} is compiled, with its keys, conditions and partitions; `load` takes other probs")
            shards = runner.call(Shards.open, Path(job.dump))
            count = shards.job.partitions
            results = runner.each(tasks.within_limits, count, limits, tasks.evaluate_shard, shards, gradient)
        else:
            job = runner.call(planned, job, partitions, runner.workers, limits.get("memory"))
            count = job.partitions
            results = runner.each(tasks.within_limits, count, limits, tasks.evaluate_partition, job, gradient)
        outcomes, failure = _gathered(results, count)
    with overtime():
        failure, table = failure or _unfinished(outcomes), None
        if tables := [table for outcome in outcomes for table in outcome.tables]:
            table = ResultTable({key: _stacked([table.columns[key] for table in tables]) for key in tables[0].columns})
    if failure is None and table is not None:
        return table
    failure = failure or BudgetError("the budget ran out while compiling the conditions")
    failure.table = table
    raise failure


def _gathered(
    results: Iterator[tuple[int, tasks.Outcome | Error]], count: int
) -> tuple[list[tasks.Outcome], BudgetError | None]:
    """The outcomes in order, and an error for the partitions that ran out of budget before any answer was known.

    Any other error is raised once the rest have finished, or at once if it repeats, since then all will fail.
    """
    outcomes: dict[int, tasks.Outcome] = {}
    errors: dict[int, Error] = {}
    report("partitions", 0, count)
    for index, result in results:
        if not isinstance(result, Error):
            outcomes[index] = result
        elif count == 1 or (not isinstance(result, BudgetError) and result.args in (e.args for e in errors.values())):
            raise result
        else:
            errors[index] = result
        report("partitions", len(outcomes), count)
    failure: BudgetError | None = None
    if errors:
        first = min(errors, key=lambda index: (isinstance(errors[index], BudgetError), index))
        error = errors[first]
        error.args = (f"{error} (in partition {first + 1}; {len(outcomes)} of {count} finished)",)
        if not isinstance(error, BudgetError):
            raise error
        failure = error
    return [outcomes[index] for index in sorted(outcomes)], failure


def _unfinished(outcomes: list[tasks.Outcome], kept: str = "") -> BatchError | None:
    if not (unfinished := [each for outcome in outcomes for each in outcome.unfinished]):
        return None
    total = len(unfinished) + sum(outcome.answers for outcome in outcomes)
    lacking = next((outcome.resource for outcome in outcomes if outcome.resource), None)
    advice = remedy(lacking) if lacking else "compile them again with more"
    message = (
        f"{lacking or 'the budget'} ran out with {len(unfinished):,} of {total:,} answers unfinished; {advice}{kept}"
    )
    error = BatchError(message, [each.answer for each in unfinished], resource=lacking or "time")
    error.bounds = ResultTable(dict(zip(unfinished[0]._fields, zip(*unfinished, strict=True), strict=True)))
    return error


def _stacked(parts: Sequence[Any]) -> Column | Scaled:
    if not isinstance(parts[0], Scaled):
        return end_to_end(parts)
    exponents = [np.zeros(len(part)) if part.exponent is None else part.exponent for part in parts]
    return Scaled(np.concatenate([part.mantissa for part in parts]), np.concatenate(exponents))
