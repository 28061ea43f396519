"""Lifted inference: what the query alone says about how hard it is, and how to answer it."""

from .plans import Plan, ground_lifted, plans_of

__all__ = ["Plan", "ground_lifted", "plans_of"]
