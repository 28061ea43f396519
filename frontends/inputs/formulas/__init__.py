"""Lineage written as Python expressions."""

from .formula import Formula, all_of, any_of, at_least, one_of, variables
from .lowering import to_lineage

__all__ = ["Formula", "all_of", "any_of", "at_least", "one_of", "to_lineage", "variables"]
