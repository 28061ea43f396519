"""The work of `lineagec compile`: where each dump's circuit goes, and carrying on past a dump that fails."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.compression import uncompressed_name
from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.model.circuit import Circuit
from lineagec.frontends.analysis.bounds import with_bounds
from lineagec.frontends.inputs.readers import CIRCUIT_SUFFIXES, is_dump, read
from lineagec.frontends.query.batches import compile_batch, is_large, is_shard_folder
from lineagec.frontends.query.batches.runners import Runner, runner_for
from lineagec.frontends.tables import TABLE_SUFFIXES

from .console import complain, note
from .options import check_output


@dataclass(frozen=True)
class Compilation:
    sources: dict[str | None, Path] | None
    answer: list[str]
    given: list[str]
    target: str
    order: list[str] | None
    sift: bool
    threads: int | None
    timeout: float | None
    memory: str | None
    partitions: int | None

    def run(self, dumps: list[Path], output: Path, scheduler: str | None) -> int:
        """Return the exit status. Bad input counts for more than a budget."""
        if scheduler is None:
            check_output(output, [*dumps, *(self.sources or {}).values()], table=False)
        sharded = bool(self.partitions or scheduler) or (len(dumps) == 1 and self._suits_shards(dumps[0], output))
        destinations = _destinations(dumps, output, sharded)
        has_tables = any(map(is_dump, dumps))

        def attempt(dump: Path) -> tuple[Path, Error | None]:
            tabular = is_dump(dump) or not has_tables  # in a mixed batch, the options of tables are for the tables
            inputs = (dump, self.sources, self.answer) if tabular else (dump, None, [])
            try:
                if sharded:
                    self._to_shards(*inputs, destinations[dump], runner)
                else:
                    self._to_file(*inputs, destinations[dump])
            except Error as error:
                return dump, error
            return dump, None

        statuses = []
        pool = None
        try:
            with runner_for(scheduler) as runner:
                if len(dumps) > 1:
                    runner.call(_make_folder, output.absolute())
                outcomes = map(attempt, destinations)
                if scheduler is not None and len(dumps) > 1:  # so that many small dumps keep all workers busy
                    pool = ThreadPoolExecutor(runner.workers)
                    futures = as_completed([pool.submit(attempt, dump) for dump in destinations])
                    outcomes = map(Future.result, futures)
                for dump, error in outcomes:
                    if error is not None and len(dumps) > 1:
                        note(f"{dump}: failed")
                    statuses += [] if error is None else [complain(error)]
        finally:
            if pool is not None:
                pool.shutdown(wait=False, cancel_futures=True)
        return min(statuses, default=0)

    def _suits_shards(self, dump: Path, output: Path) -> bool:
        if self.order or self.sift or output.suffix.lower() in CIRCUIT_SUFFIXES:
            return False
        return is_shard_folder(output) if output.exists() else is_large(dump, self.sources, self.answer, self.memory)

    def _to_file(self, dump: Path, sources: dict[str | None, Path] | None, answer: list[str], file: Path) -> None:
        def save(circuit: Circuit) -> None:
            circuit.save(file)
            size = f"{_counted(len(circuit.tuples), 'tuple')}, {_counted(len(circuit.graph), 'gate')}"
            note(f"{file}: {_counted(len(circuit.answers), 'answer')}, {size}, {perf_counter() - start:.2f} s")

        start = perf_counter()
        lineage = read(dump, sources, answer=answer, threads=self.threads)
        try:
            circuit = compile_lineage(
                lineage,
                given=self.given,
                target=self.target,
                order=self.order,
                sift=self.sift,
                threads=self.threads,
                timeout=self.timeout,
                memory=self.memory,
            )
        except BudgetError as error:
            if error.circuit is not None and len(error.circuit.answers):
                save(error.circuit)
            raise with_bounds(error, lineage, self.given) from None
        save(circuit)

    def _to_shards(
        self, dump: Path, sources: dict[str | None, Path] | None, answer: list[str], folder: Path, runner: Runner
    ) -> None:
        start = perf_counter()
        batch = compile_batch(
            dump,
            sources,
            output=folder,
            answer=answer,
            given=self.given,
            target=self.target,
            partitions=self.partitions,
            scheduler=runner,
            threads=self.threads,
            timeout=self.timeout,
            memory=self.memory,
        )
        earlier = f" ({batch.skipped} finished earlier)" if batch.skipped else ""
        counts = f"{_counted(batch.answers, 'answer')}, {_counted(batch.partitions, 'partition')}{earlier}"
        note(f"{folder}: {counts}, {perf_counter() - start:.2f} s")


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


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise Error(f"cannot make the folder {folder}: {error.strerror}") from None


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
