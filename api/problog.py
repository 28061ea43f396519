"""A compiler for code that uses ProbLog's Python API: `from lineagec.problog import get_evaluatable`."""

from lineagec.frontends.prolog import Evaluatable, get_evaluatable

__all__ = ["Evaluatable", "get_evaluatable"]
