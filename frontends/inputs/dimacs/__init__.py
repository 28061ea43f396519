"""DIMACS files: one formula in clauses, with weights on its literals."""

from .reading import DIMACS_SUFFIXES, read_dimacs

__all__ = ["DIMACS_SUFFIXES", "read_dimacs"]
