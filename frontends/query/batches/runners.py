"""Where tasks run: in this process one after another, or on the workers of a Dask scheduler."""

from __future__ import annotations

import operator
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from lineagec.compiler.allocator import keep_freed_memory
from lineagec.compiler.errors import Error

Result = TypeVar("Result")

# A mistyped address should fail soon, while workers that a cluster is starting can take a minute to appear.
_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 60


class Runner:
    """Runs tasks here. An error of one task is its result, so that the others go on."""

    workers = 1

    def call(self, task: Callable[..., Result], *arguments: Any) -> Result:
        return task(*arguments)

    def each(self, task: Callable[..., Result], count: int, *arguments: Any) -> Iterator[tuple[int, Result | Error]]:
        """The result of `task(index, *arguments)` for each index, as they finish."""
        for index in range(count):
            yield index, _attempt(partial(task, index, *arguments))


class DaskRunner(Runner):
    """Dask runs the tasks of a lost worker again on another."""

    def __init__(self, client: Any) -> None:
        self._client = client
        try:
            client.wait_for_workers(1, _SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise Error("the scheduler has no workers; start some with `dask worker ADDRESS`") from None
        self.workers = max(1, sum(client.nthreads().values()))

    def call(self, task: Callable[..., Result], *arguments: Any) -> Result:
        result: Result | Error = self._result(self._submit(task, *arguments))
        if isinstance(result, Error):
            raise result
        return result

    def each(self, task: Callable[..., Result], count: int, *arguments: Any) -> Iterator[tuple[int, Result | Error]]:
        from distributed import as_completed

        indices = {self._submit(task, index, *arguments): index for index in range(count)}
        try:
            for future in as_completed(indices, loop=self._client.loop):  # type: ignore[no-untyped-call]
                yield indices[future], self._result(future)
        finally:
            for future in indices:
                future.release()

    def _submit(self, task: Callable[..., object], *arguments: Any) -> Any:
        """The task travels as bytes that only a worker unpacks, so that the scheduler needs no lineagec."""
        packed = pickle.dumps(partial(_attempt_on_worker, partial(task, *arguments)))
        return self._client.submit(operator.call, self._client.submit(pickle.loads, packed, pure=False), pure=False)

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            return Error("every worker that tried it died, probably for lack of memory; use more partitions")
        except ImportError as error:
            raise Error(f"a worker cannot run the task ({error}); install this version of lineagec on each") from None
        except (CancelledError, OSError) as error:
            raise Error(f"the scheduler was lost ({error}); what is finished is kept, so run this again") from None


@contextmanager
def runner_for(scheduler: Any) -> Iterator[Runner]:
    """`scheduler` is None, an address, or a `distributed.Client`, which is left open."""
    if scheduler is None or isinstance(scheduler, Runner):
        yield scheduler or Runner()
        return
    try:
        from distributed import Client
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise Error("a scheduler needs Dask; install lineagec with the extra [dask]") from None
    if isinstance(scheduler, Client):
        yield DaskRunner(scheduler)
        return
    try:
        if isinstance(scheduler, str):
            get_address_host_port(scheduler)  # A client with a bad address prints a traceback when deleted.
        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise Error(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from None
    with client:
        yield DaskRunner(client)


def _attempt_on_worker(task: Callable[[], Result]) -> Result | Error:
    keep_freed_memory()
    return _attempt(task)


def _attempt(task: Callable[[], Result]) -> Result | Error:
    try:
        return task()
    except Error as error:
        return error.with_traceback(None)
