"""Lifted inference: what the query alone says about how hard it is, and how to answer it."""

from .definitions import Definitions
from .plans import Plan, compile_lifted, plans_of

__all__ = ["Definitions", "Plan", "compile_lifted", "plans_of"]
