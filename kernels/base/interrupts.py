"""How a kernel that takes no `Budget` lets itself be stopped."""


def allow_interrupts() -> None:
    """Do nothing, in Python. The interpreter then delivers Ctrl-C, or an exception that another thread has sent."""
