"""The threads, time, memory and atoms that one call may use.

A public call enters `limited` once. Everything that it runs, on any thread of `parallel_map`, finds the limits through
`current`, so inner functions take no parameters for them. Inner code raises TimeoutError or MemoryError, and `limited`
turns those into a `BudgetError` whose remedy names an option of the call.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from copy import copy
from math import inf
from numbers import Integral, Real
from time import monotonic
from typing import Any, Protocol, TypedDict, TypeVar, Unpack, cast

from lineagec.kernels.base.allocations import ASKING_ALLOCATOR, set_allocator
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.interrupts import on_growth

from .allocator import release_freed_memory
from .atomic import remove_temporaries
from .errors import BudgetError, Error
from .options import option
from .progress import report
from .resources import default_memory, free_memory, held_memory, usable_cores
from .watchdog import listening_for_ctrl_c, raise_in, watched

Item = TypeVar("Item")
Result = TypeVar("Result")
Overrun = type[TimeoutError] | type[MemoryError]

_SIZE = re.compile(r"(\d+\.?\d*|\.\d+)\s*([kmgt]?)(?:i?b)?", re.IGNORECASE)
_SECONDS_BETWEEN_REPORTS = 0.1  # The bar of progress is drawn no more often than this.
# Python, NumPy, DuckDB and Arrow take about this much once they are imported, which a small budget must not pay for.
_BYTES_FOR_LIBRARIES = 100 << 20
# With no budget, a call may take this share of the free memory. The rest gives it room to stop before it is killed.
_SHARE_OF_FREE_MEMORY = 0.9
# Asking the system what is free takes up to a millisecond, so a call that grows by less than this never asks.
_BYTES_ON_TRUST = 8 << 20
# Python code is stopped by force once it is this far past a limit. Until then a kernel can stop by itself and keep
# its results. Both are well inside what the manual promises: one second, and a quarter of the budget.
_SECONDS_OF_GRACE, _SHARE_OF_GRACE = 0.5, 1 / 16
# Where nothing has stopped it by then, a command gives up just inside that promise.
_SECONDS_TO_GIVE_UP, _BYTES_TO_GIVE_UP = 0.8, 15 << 20


class LimitOptions(TypedDict, total=False):
    """The keywords that every public call takes: `timeout` is in seconds, and `memory` in bytes or as in "2GB"."""

    threads: int | None
    timeout: float | None
    memory: int | str | None
    max_atoms: int | None


class Limits:
    """The limits of one call, whose clock starts now. A call made inside another can only shorten time and memory."""

    def __init__(self, **options: Unpack[LimitOptions]) -> None:
        _check(options)
        outer, timeout, memory = _current.get(), options.get("timeout"), options.get("memory")
        # The keywords that were given, which a task takes with it to another process.
        asked = {name: value for name, value in options.items() if value is not None}
        self.options: LimitOptions = cast(LimitOptions, {**(outer.options if outer else {}), **asked})
        self.threads: int = options.get("threads") or (outer.threads if outer else usable_cores())
        self.max_atoms: int | None = options.get("max_atoms") or (outer.max_atoms if outer else None)
        self.deadline: float = min(inf if timeout is None else monotonic() + timeout, outer.deadline if outer else inf)
        self.memory: int = outer.memory if outer else default_memory()
        self.ceiling: float = outer.ceiling if outer else inf  # The most resident bytes, if a budget was given.
        if memory is not None:
            self.memory = memory_in_bytes(memory) if self.ceiling == inf else min(memory_in_bytes(memory), self.memory)
            self.ceiling = min(self.ceiling, held_memory() + self.memory + _BYTES_FOR_LIBRARIES)
        self._safe_up_to: float | None = None
        self._was_full, self._doing = False, "working"
        self._inner_calls: set[object] = set()

    def budget(self) -> Budget:
        """These limits as kernels take them, with the memory that earlier steps have left."""
        seconds = None if self.deadline == inf else self.deadline - monotonic()
        memory = self.memory if self.ceiling == inf else max(0, min(self.memory, int(self.ceiling) - held_memory()))
        return Budget(seconds, memory, self._check_memory)

    def check(self) -> None:
        """Raise TimeoutError or MemoryError if the work should stop. It is cheap enough for a loop in Python."""
        if monotonic() > self.deadline:
            raise TimeoutError
        self._check_memory()

    def reserve(self, size: float) -> None:
        """Raise MemoryError unless this many more bytes fit. Call it before one large allocation."""
        if size > 1 << 20 and not self._fits_after_release(size):
            raise MemoryError

    def overrun(self) -> Overrun | None:
        self._was_full = not self._fits_after_release(0)
        return MemoryError if self._was_full else TimeoutError if monotonic() > self.deadline else None

    @contextmanager
    def applied(self, doing: str) -> Iterator[Limits]:
        """Make these the current limits. A generator enters them again for each item that it yields."""
        outer, call, before = _current.get(), object(), self._doing
        try:
            token, growth, allocator = _current.set(self), on_growth.set(self.reserve), set_allocator(ASKING_ALLOCATOR)
            try:
                if outer not in (None, self):
                    outer._inner_calls.add(call)
                with nullcontext() if outer is self else watched(self._guard(threading.get_ident())):
                    self._doing = doing
                    yield self
            finally:
                self._doing = before
                _current.reset(token)
                on_growth.reset(growth)
                set_allocator(allocator)
                if outer is not None:
                    outer._inner_calls.discard(call)
        except (TimeoutError, MemoryError) as error:
            raise _budget_error(error, doing) from None
        except Error as error:  # A TimeoutError is an OSError, so code that handles files may have blamed a file.
            if type(error) is Error and isinstance(error.__context__, TimeoutError) and monotonic() > self.deadline:
                raise _budget_error(error.__context__, doing) from None
            raise

    def _guard(self, thread: int) -> Callable[[], None]:
        """What the watchdog does at each look. Where an inner call has its own limits, those decide."""
        since, raised, last_resort = inf, False, _last_resort.get()
        context = copy_context()

        def look() -> None:
            nonlocal since, raised
            if (overrun := self.overrun()) is None or self._inner_calls:
                since, raised = inf, False
                return
            since = min(since, monotonic())
            late, grace = monotonic() - since, self.memory * _SHARE_OF_GRACE
            if not raised and (late > _SECONDS_OF_GRACE or not self._fits(-grace)):
                raised = raise_in(thread, overrun)
            if last_resort and (
                (late > _SECONDS_TO_GIVE_UP and overrun is TimeoutError)
                or held_memory() > self.ceiling + 2 * grace + _BYTES_TO_GIVE_UP
            ):
                remove_temporaries()
                last_resort(context.run(_budget_error, overrun(), self._doing))

        return look

    def _check_memory(self) -> None:
        if self._was_full and not self._fits(0):
            raise MemoryError

    def _fits_after_release(self, size: float) -> bool:
        """Memory that was freed but is still resident must not count against the budget."""
        return self._fits(size) or (release_freed_memory() and self._fits(size))

    def _fits(self, size: float) -> bool:
        held = held_memory()
        if self._safe_up_to is None:
            self._safe_up_to = held + _BYTES_ON_TRUST
        if held + size > self._safe_up_to:  # Other processes take and free memory too, so the system is asked again.
            free = free_memory()
            self._safe_up_to = held + free / 2
            if size + held * (1 - _SHARE_OF_FREE_MEMORY) > free * _SHARE_OF_FREE_MEMORY:
                self._safe_up_to = 0
                return False
        return held + size <= self.ceiling


_current: ContextVar[Limits | None] = ContextVar("limits", default=None)
_last_resort: ContextVar[Callable[[BudgetError], object] | None] = ContextVar("last resort", default=None)


def current() -> Limits:
    """The limits of the call in progress, or else the defaults."""
    return _current.get() or Limits()


def limited(doing: str = "working", /, **limits: Unpack[LimitOptions]) -> AbstractContextManager[Limits]:
    """Limit everything in the block together, or raise `BudgetError`. `doing` names the work in its message."""
    for name, value in limits.items():
        if value is not None or name not in LimitOptions.__annotations__:
            return Limits(**limits).applied(doing)
    return current().applied(doing)


def limits_among(options: dict[str, Any]) -> LimitOptions:
    """Take the limits out of a call's keywords."""
    return cast(LimitOptions, {name: options.pop(name) for name in LimitOptions.__annotations__ if name in options})


def overtime(seconds: float = inf) -> AbstractContextManager[Limits]:
    """Lift the deadline, to hand over what was finished before the budget ran out. That may take a little memory."""
    limits = copy(current())
    limits.deadline, limits._inner_calls = monotonic() + seconds, set()
    if limits.ceiling < inf:
        release_freed_memory()
        limits.ceiling += limits.memory * _SHARE_OF_GRACE
    return limits.applied("collecting the results")


class Interruptible(Protocol):
    def interrupt(self) -> object: ...


@contextmanager
def interrupting(connection: Interruptible, *, reused: bool = False) -> Iterator[None]:
    """In the block, a DuckDB statement is stopped by Ctrl-C, and by the limits with TimeoutError or MemoryError.

    An interruption that misses its statement can stop a later one, whose error would not tell why. So if the
    connection is `reused` afterwards, an interrupted block fails even if its work was done.
    """
    limits, causes = current(), list[type[BaseException]]()

    def look() -> None:
        if cause := KeyboardInterrupt if pressed() else limits.overrun():
            causes.append(cause)
            connection.interrupt()

    try:
        with listening_for_ctrl_c() as pressed, watched(look):
            yield
    except Exception as error:
        if causes and not isinstance(error, BudgetError):  # DuckDB and Arrow report an interruption in many ways.
            raise causes[0] from None
        raise
    if causes and reused:
        raise causes[0]


def set_last_resort(give_up: Callable[[BudgetError], object]) -> None:
    """Have the watchdog call this when a call cannot be stopped, as within one long operation on arrays."""
    _last_resort.set(give_up)


def _budget_error(cause: BaseException, doing: str) -> BudgetError:
    lacking = resource(cause)
    return BudgetError(f"{lacking} ran out while {doing}; {remedy(lacking)}", resource=lacking)


def resource(error: BaseException) -> str:
    """What ran out."""
    if isinstance(error, BudgetError):
        return error.resource
    return "time" if isinstance(error, TimeoutError) else "memory"


def remedy(resource: str) -> str:
    return f"allow more with {option('timeout' if resource == 'time' else 'memory')}"


def memory_in_bytes(memory: int | str | None) -> int:
    """Read a size such as 2_000_000, "500MB" or "1.5G". The default is that of the current limits."""
    if memory is None:
        return current().memory
    size = _SIZE.fullmatch(str(memory).strip())
    if size is None or not float(size[1]):
        raise Error(f"memory must be a positive size such as 500MB or 4GB, not {memory!r}")
    return int(float(size[1]) * 1024 ** " kmgt".index(size[2].lower() or " "))


def parallel_map(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int, budget: Budget, stage: str
) -> list[Result]:
    """The results in the order of the items. An error or Ctrl-C cancels the budget, which stops every kernel."""
    if threads == 1 or len(items) <= 1:
        results: list[Result] = []
        for item in items:
            report(stage, len(results), len(items))
            results.append(work(item))
        return results
    with ThreadPoolExecutor(threads) as pool:
        try:
            futures = [pool.submit(copy_context().run, work, item) for item in items]
            pending = set(futures)
            while pending:
                report(stage, len(items) - len(pending), len(items))
                done, pending = wait(pending, _SECONDS_BETWEEN_REPORTS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        except BaseException:
            budget.cancelled = True
            pool.shutdown(cancel_futures=True)
            raise
    return [future.result() for future in futures]


def _check(options: LimitOptions) -> None:
    for name, value in options.items():
        if name not in LimitOptions.__annotations__:
            raise Error(f"there is no option {name!r}; the limits are {', '.join(LimitOptions.__annotations__)}")
        if name == "timeout" and not (value is None or (isinstance(value, Real) and float(value) >= 0)):
            raise Error(f"timeout must be 0 or more seconds, not {value!r}")
        if name in ("threads", "max_atoms") and not (value is None or (isinstance(value, Integral) and int(value) > 0)):
            raise Error(f"{name} must be at least 1, not {value!r}")
