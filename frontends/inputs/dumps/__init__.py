"""Lineage dumps: tables of derivations or formulas with their probabilities, and DIMACS."""

from .reading import read
from .reweighting import with_probabilities
from .writing import dump_tables, formula_of, write

__all__ = ["dump_tables", "formula_of", "read", "with_probabilities", "write"]
