"""Caches that threads share: a cached property that makes no thread wait, and a cache of recent entries.

Python 3.11 computes a cached property under one lock for all the instances of its class. A thread that waits for a
commit while it holds that lock would deadlock with the queries that the commit waits for.
"""

import functools
import sys
from collections.abc import Hashable
from threading import Lock
from typing import TYPE_CHECKING, Any, Generic, TypeVar

__all__ = ["Recent", "cached_property"]

_Entry = TypeVar("_Entry")

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:

    class cached_property(functools.cached_property):
        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            known = vars(instance)
            if self.attrname in known:  # A subclass may reach this through super().
                return known[self.attrname]
            return known.setdefault(self.attrname, self.func(instance))


class Recent(Generic[_Entry]):
    """The entries that were kept last. A pickled copy starts empty."""

    def __init__(self, size: int) -> None:
        self._size, self._entries, self._lock = size, dict[Hashable, _Entry](), Lock()

    def get(self, key: Hashable) -> _Entry | None:
        return self._entries.get(key)

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self._entries.pop(key, None)

    def keep(self, key: Hashable, entry: _Entry) -> None:
        with self._lock:
            self._entries.pop(key, None)
            self._entries[key] = entry
            if len(self._entries) > self._size:
                del self._entries[next(iter(self._entries))]

    def __reduce__(self) -> tuple[Any, ...]:
        return Recent, (self._size,)
