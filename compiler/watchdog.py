"""One background thread that looks at every call in progress, and stops those that have passed their limits.

Kernels stop by themselves when they poll. DuckDB does not poll, so its connections are interrupted. Python code that
is still running after a grace period gets an exception in its thread, in the way that Ctrl-C would raise one.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

from .errors import BudgetError

# A process can fill about 20 MB in this time. Looking more often would take the GIL from the work more often.
_SECONDS_BETWEEN_LOOKS = 0.01
_DELICATE_MODULES = "contextlib", "lineagec.compiler.limits"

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
    """Raise an exception in another thread, unless that would leave a module or a lock half made.

    Nor is a thread disturbed while it handles a `BudgetError`, since that one holds the finished results.
    """
    handled = sys._current_exceptions().get(thread)
    if isinstance(handled[1] if isinstance(handled, tuple) else handled, BudgetError):  # It is a tuple in Python 3.11.
        return False
    frame = sys._current_frames().get(thread)
    if frame is not None and frame.f_globals.get("__name__") in _DELICATE_MODULES:
        return False
    while frame is not None:
        if frame.f_code.co_filename.startswith(("<frozen importlib", __file__)):
            return False
        frame = frame.f_back
    return bool(ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(exception)))


@contextmanager
def listening_for_ctrl_c() -> Iterator[Callable[[], bool]]:
    """Give a function by which another thread can tell whether Ctrl-C was pressed.

    Python runs its handler only between bytecodes, which may be hours apart during one statement of DuckDB's.
    """
    if threading.current_thread() is not threading.main_thread():
        yield lambda: False
        return
    (receiver, sender), heard = _wakeup_sockets(os.getpid()), bytearray()

    def pressed() -> bool:
        with suppress(BlockingIOError):
            heard.extend(receiver.recv(256))
        return signal.SIGINT in heard

    earlier = signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False)
    try:
        yield pressed
    finally:
        signal.set_wakeup_fd(earlier)
        pressed()
        if heard and earlier != -1:  # An event loop was listening too, and must not miss these signals.
            with suppress(OSError):
                os.write(earlier, heard)


@cache
def _wakeup_sockets(pid: int) -> tuple[socket.socket, socket.socket]:
    pair = socket.socketpair()
    for end in pair:
        end.setblocking(False)
        atexit.register(end.close)
    return pair
