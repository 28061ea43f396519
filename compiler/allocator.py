"""Tunes glibc's allocator, in processes that exist to run lineagec: the command line and Dask workers."""

import sys

_OPTIONS = {-1: 128 << 20, -2: 64 << 20, -3: 32 << 20}  # M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD


def keep_freed_memory() -> None:
    """Keep freed memory in the process, so that the next batch of rows can reuse it."""
    if sys.platform == "linux":
        import ctypes

        if hasattr(libc := ctypes.CDLL(None), "mallopt"):
            for option, size in _OPTIONS.items():
                libc.mallopt(option, size)
