"""The cores and the memory that this process may use, according to the system, its cgroup and a Dask worker."""

from __future__ import annotations

import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import ceil
from pathlib import Path
from typing import Any

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return 1 if _dask_worker() else min([cores, *_core_quotas()])  # Dask already runs one task on each core.


def held_memory() -> int:
    """The resident bytes of this process."""
    if sys.platform == "linux":  # One system call, where psutil makes several and waits for the GIL after each.
        return int(os.pread(_statm(os.getpid()), 128, 0).split()[1]) * mmap.PAGESIZE
    return int(_process(os.getpid()).memory_info().rss)


def free_memory() -> int:
    """The bytes that this process may still take."""
    import psutil

    process = _process(os.getpid())
    held, rooms = process.memory_info(), [psutil.virtual_memory().available, *_cgroup_rooms()]
    if hasattr(psutil, "RLIMIT_AS") and (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        rooms.append(address_space - held.vms)
    if (worker := _dask_worker()) and worker.memory_manager.memory_limit:
        rooms.append(worker.memory_manager.memory_limit - held.rss)
    return max(0, int(min(rooms)))


def default_memory() -> int:
    """Half of what was free when first asked. The tasks of a Dask worker share that half."""
    worker = _dask_worker()
    return _free_at_first(worker and worker.id) // (2 * (worker.state.nthreads if worker else 1))


@cache
def _free_at_first(worker: str | None) -> int:
    return free_memory()


@cache
def _statm(pid: int) -> int:
    return os.open("/proc/self/statm", os.O_RDONLY)


@cache
def _process(pid: int) -> Any:
    import psutil

    return psutil.Process(pid)


def _dask_worker() -> Any:
    """The worker whose task this thread is running, if any."""
    if "distributed" in sys.modules:
        with suppress(AttributeError, ValueError):
            return sys.modules["distributed"].get_worker()
    return None


@cache
def _core_quotas() -> list[int]:
    quotas = [_numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us") for group in _cgroups("cpu")]
    return [ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2]


def _cgroup_rooms() -> Iterator[int]:
    """What each cgroup has left. Cached files do not count as used, since the system drops them when it must."""
    for group in _cgroups("memory"):
        if limits := _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes"):
            words = _words(group / "memory.stat")
            used = dict(zip(words[::2], words[1::2], strict=True))
            yield min(limits) - int(used.get("anon") or used.get("total_rss") or held_memory())


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of its ancestors, whose limits all apply, in cgroups 1 or 2."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(name.lstrip("/"))
            yield from (_CGROUPS / (controllers and controller) / group for group in (own, *own.parents))


def _numbers(group: Path, *files: str) -> list[int]:
    """The numbers in those of the files that exist. "max" and -1, which mean no limit, are left out."""
    return [int(word) for file in files for word in _words(group / file) if word.isdigit()]


def _words(file: Path) -> list[str]:
    try:
        return file.read_text().split()
    except OSError:
        return []
