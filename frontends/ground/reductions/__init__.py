"""Grounds the rules that reduce their groundings: aggregates, comparisons with them, ranks, and certain queries."""

from .aggregates import Whole, too_many_values
from .reducer import Reducer, add_certain_rows

__all__ = ["Reducer", "Whole", "add_certain_rows", "too_many_values"]
