"""Ordered binary decision diagrams, through dd."""

from .compile import compile_obdd, never_hold
from .handover import from_dd, to_dd
from .orders import variable_order

__all__ = ["compile_obdd", "from_dd", "never_hold", "to_dd", "variable_order"]
