"""How a kernel that takes no `Budget` lets itself be stopped."""

from collections.abc import Callable
from contextvars import ContextVar

# It is called with a number of bytes before a large allocation, and raises MemoryError to refuse it.
on_growth: ContextVar[Callable[[int], None]] = ContextVar("on growth", default=lambda size: None)


def allow_interrupts() -> None:
    """Do nothing, in Python. The interpreter then delivers Ctrl-C, or an exception that another thread has sent."""
