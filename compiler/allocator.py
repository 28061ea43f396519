"""Tells glibc's allocator when to give freed memory back to the system. Other allocators are left as they are."""

import sys
from functools import cache
from typing import Any

# M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD. They hold the buffers of a batch of rows, at the price of up to
# this much idle memory.
_OPTIONS = {-1: 128 << 20, -2: 64 << 20, -3: 32 << 20}


def keep_freed_memory() -> None:
    """Keep freed memory in the process, so that the next batch of rows can reuse it.

    This changes the whole process, so only the command line and the tasks on Dask workers call it.
    """
    if glibc := _glibc():
        for option, size in _OPTIONS.items():
            glibc.mallopt(option, size)


def release_freed_memory() -> bool:
    """Return whether any memory went back to the system."""
    return bool((glibc := _glibc()) and glibc.malloc_trim(0))


@cache
def _glibc() -> Any:
    import ctypes

    return libc if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim") else None
