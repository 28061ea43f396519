"""Compiles dumps into circuit files or folders of shards, and carries on past a dump that fails."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from contextvars import copy_context
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any, Unpack

from lineagec.compiler.atomic import make_folder
from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.compression import uncompressed_name
from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import LimitOptions, limited, overtime
from lineagec.compiler.options import option, phrase
from lineagec.frontends.inputs.readers import CIRCUIT_SUFFIXES, is_dump, read
from lineagec.frontends.inputs.shards import is_shard_folder
from lineagec.frontends.tables import TABLE_SUFFIXES, Source

from .batches import compile_batch, is_large, runner_for
from .salvage import salvaging


@dataclass
class Compiled:
    """What became of one dump. `counts` tells what is in `output`, and is empty if nothing was written."""

    dump: Path
    output: Path
    counts: dict[str, int] = field(default_factory=dict)
    seconds: float = 0.0
    error: Error | None = None


def compile_files(
    dumps: Iterable[str | os.PathLike[str]],
    probs: Source = None,
    *,
    output: str | os.PathLike[str],
    answer: str | Sequence[str] = (),
    given: str | Iterable[object] = (),
    target: str = "dnnf",
    order: Iterable[object] | None = None,
    sift: bool = False,
    partitions: int | None = None,
    scheduler: Any = None,
    **limits: Unpack[LimitOptions],
) -> Iterator[Compiled]:
    """Do what `lineagec compile` does, and yield a record as each dump ends. Each has the limits to itself.

    `output` is a circuit file, or a folder. A dump becomes a folder of shards if it is too large for the memory, or
    with `partitions` or `scheduler`.
    """
    paths, place, in_parts = list(map(Path, dumps)), Path(output), bool(partitions or scheduler)
    if (order or sift) and (target != "obdd" or in_parts):
        ordering, parts = (" and ".join(map(option, pair)) for pair in (("order", "sift"), ("partitions", "scheduler")))
        obdd = phrase(python='target="obdd"', command_line="--target obdd")
        raise Error(f"{ordering} are for {obdd}, without {parts}")
    sharded = in_parts
    if len(paths) == 1 and not (in_parts or order or sift or place.suffix.lower() in CIRCUIT_SUFFIXES):
        sharded = is_shard_folder(place) if place.exists() else is_large(paths[0], probs, answer, limits.get("memory"))
    records = [Compiled(*pair) for pair in _destinations(paths, place, sharded).items()]
    has_tables = any(map(is_dump, paths))

    def attempt(record: Compiled) -> Compiled:
        # Where the files are of several kinds, the options of tables are for the tables alone.
        tables, keys = (probs, answer) if is_dump(record.dump) or not has_tables else (None, ())
        start = perf_counter()
        try:
            with nullcontext() if in_parts else limited(f"compiling {record.dump}", **limits):
                if not sharded:
                    lineage = read(record.dump, tables, answer=keys).given(given)
                    with salvaging(lineage):
                        _save(record, compile_lineage(lineage, target=target, order=order, sift=sift))
                else:
                    batch = compile_batch(
                        record.dump,
                        tables,
                        output=record.output,
                        answer=keys,
                        given=given,
                        target=target,
                        partitions=partitions,
                        scheduler=runner,
                        **limits,
                    )
                    record.counts = {"answers": batch.answers, "partitions": batch.partitions, "skipped": batch.skipped}
        except Error as error:
            record.error = error
            if isinstance(error, BudgetError) and error.circuit is not None and len(error.circuit.answers):
                with overtime():
                    _save(record, error.circuit)
        record.seconds = perf_counter() - start
        return record

    with runner_for(scheduler) as runner:
        if len(records) > 1:
            runner.call(make_folder, place.absolute())
        if scheduler is None or len(records) == 1:
            yield from map(attempt, records)
            return
        pool = ThreadPoolExecutor(runner.workers)  # Many small dumps at once keep all the workers busy.
        try:
            futures = [pool.submit(copy_context().run, attempt, record) for record in records]
            yield from (future.result() for future in as_completed(futures))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _save(record: Compiled, circuit: Circuit) -> None:
    circuit.save(record.output)
    form = circuit.form_for(None)
    gates = len(form.graph) + (0 if form.contractions is None else len(form.contractions.steps))
    record.counts = {"answers": len(circuit.answers), "tuples": len(circuit.tuples), "gates": gates}


def _destinations(dumps: list[Path], output: Path, sharded: bool) -> dict[Path, Path]:
    if output.name.lower().endswith(TABLE_SUFFIXES):
        raise Error(f"{output} is named like a table; end a circuit's name in .lcc, or use `lineagec eval -o`")
    is_file = output.is_file() or (output.suffix.lower() in CIRCUIT_SUFFIXES and not output.is_dir())
    if is_file and (sharded or len(dumps) > 1):
        raise Error(f"several circuits will be written; name a folder for them, not {output}")
    if len(dumps) == 1 and (sharded or not output.is_dir()):
        return {dumps[0]: output}
    dump_by_place: dict[Path, Path] = {}
    for dump in dumps:
        place = output / (uncompressed_name(dump).stem + ("" if sharded else ".lcc"))
        if dump_by_place.setdefault(place, dump) != dump:
            raise Error(f"{dump_by_place[place]} and {dump} would both be written to {place}; rename one")
    return {dump: place for place, dump in dump_by_place.items()}
