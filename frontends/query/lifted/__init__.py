"""Lifted inference: what the query alone says about how hard it is, and how to answer it."""

from .plans import Plan, compile_lifted, plans_of

__all__ = ["Plan", "compile_lifted", "plans_of"]
