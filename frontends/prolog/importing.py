"""Imports and runs ProbLog without leaving any setting of the process changed."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

EXTRA = 'the extra problog (pip install "lineagec[problog]")'
_RECURSION_LIMIT = 10_000  # ProbLog sets this for itself on import, and its engine relies on it.
_lock = threading.RLock()  # ProbLog's libraries find the program that is being grounded in a class attribute.


def is_installed() -> bool:
    return find_spec("problog") is not None


def import_problog() -> None:
    """Import ProbLog, and undo what that does to the recursion limit, PATH and sys.path."""
    with _lock:
        if "problog" in sys.modules:
            return
        limit, modules, programs = sys.getrecursionlimit(), list(sys.path), os.environ.get("PATH")
        try:
            os.environ.setdefault("PATH", os.defpath)
            import_module("problog")
        finally:
            sys.setrecursionlimit(limit)
            sys.path[:] = modules
            if programs is None:
                del os.environ["PATH"]
            else:
                os.environ["PATH"] = programs


@contextmanager
def running_problog() -> Iterator[None]:
    """In the block, this thread alone uses ProbLog, with the recursion limit that it needs."""
    with _lock:
        import_problog()
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)
