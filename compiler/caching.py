"""A cached property that makes no thread wait.

Python 3.11 computes a cached property under one lock for all the instances of its class. A thread that waits for a
commit while it holds that lock would deadlock with the queries that the commit waits for.
"""

import functools
import sys
from typing import TYPE_CHECKING, Any

__all__ = ["cached_property"]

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
