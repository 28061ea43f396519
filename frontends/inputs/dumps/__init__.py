"""Lineage dumps: tables of derivations or formulas with their probabilities."""

from .reading import read_dump
from .reweighting import with_probabilities
from .writing import dump_tables, formula_of, write

__all__ = ["dump_tables", "formula_of", "read_dump", "with_probabilities", "write"]
