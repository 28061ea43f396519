"""The threads, time and memory that a job may use."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import cache
from pathlib import Path
from typing import TypeVar

from lineagec.kernels.base.budget import Budget

from .errors import Error
from .progress import report

Item = TypeVar("Item")
Result = TypeVar("Result")

_CGROUP_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+)\s*([kmgt]?)(?:i?b)?", re.IGNORECASE)
_SECONDS_BETWEEN_REPORTS = 0.1


def thread_count(threads: int | None) -> int:
    """The number asked for, or else all the cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise Error(f"threads must be at least 1, not {threads}")
    return threads


def memory_in_bytes(memory: int | str | None) -> int:
    """Read a size such as 2_000_000, "500MB" or "1.5G". The default is half of what this process may have."""
    if memory is None:
        return _free_at_first() // 2
    size = _SIZE.fullmatch(str(memory).strip())
    if size is None or not float(size[1]):
        raise Error(f"memory must be a positive size such as 500MB or 4GB, not {memory!r}")
    return int(float(size[1]) * 1024 ** " kmgt".index(size[2].lower() or " "))


def make_budget(timeout: float | None = None, memory: int | str | None = None) -> Budget:
    """A budget whose clock starts now."""
    if timeout is not None and not timeout >= 0:
        raise Error(f"timeout must be 0 or more seconds, not {timeout}")
    return Budget(timeout, memory_in_bytes(memory))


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
            futures = [pool.submit(work, item) for item in items]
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


def held_memory() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)


def free_memory() -> int:
    """The bytes that this process may still take."""
    import psutil

    process = psutil.Process()
    held, limits = process.memory_info(), [psutil.virtual_memory().available]
    texts = [path.read_text().strip() for path in _CGROUP_LIMITS if path.exists()]
    limits += [int(text) - held.rss for text in texts if text.isdigit()]
    if hasattr(psutil, "RLIMIT_AS") and (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        limits.append(address_space - held.vms)
    return int(min(limits))


_free_at_first = cache(free_memory)
