"""One background thread that looks at every call in progress, and stops those that have passed their limits.

Kernels stop by themselves when they poll. DuckDB does not poll, so its connections are interrupted. Python code that
is still running after a grace period gets an exception in its thread, in the way that Ctrl-C would raise one.
"""

from __future__ import annotations

import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

# A process can fill about 20 MB in this time. Looking more often would take the GIL from the work more often.
_SECONDS_BETWEEN_LOOKS = 0.01

Look = Callable[[], None]


class _Watchdog:
    def __init__(self) -> None:
        self.lock, self.running = threading.Lock(), False
        self.looks: list[Look] = []

    def run(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            with self.lock:
                if not self.looks:
                    self.running = False
                    return
                self._look()

    def _look(self) -> None:
        for look in self.looks:
            look()


@cache
def _watchdog(pid: int) -> _Watchdog:
    """A forked process has no thread of its parent's, so it gets a watchdog of its own."""
    return _Watchdog()


@contextmanager
def watched(look: Look) -> Iterator[None]:
    """Call `look` from the watchdog's thread about a hundred times a second, and never after the block has ended."""
    watchdog = _watchdog(os.getpid())
    try:
        with watchdog.lock:
            watchdog.looks.append(look)
            if not watchdog.running:
                threading.Thread(target=watchdog.run, name="lineagec watchdog", daemon=True).start()
                watchdog.running = True
        yield
    finally:
        with watchdog.lock:
            watchdog.looks = [each for each in watchdog.looks if each is not look]


def raise_in(thread: int, exception: type[Exception]) -> bool:
    """Raise an exception in another thread, unless it is importing a module or starting or ending a watch."""
    frame = sys._current_frames().get(thread)
    while frame is not None:
        if frame.f_code.co_filename.startswith(("<frozen importlib", __file__)):
            return False
        frame = frame.f_back
    return bool(ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(exception)))
