"""SQL as a second syntax: a query becomes a goal with rules of its own."""

from .catalog import Catalog
from .parsing import Parameters
from .statement import PROBABILITY, Expectations, Measure, Statement, read_statement, view_clauses

__all__ = [
    "PROBABILITY",
    "Catalog",
    "Expectations",
    "Measure",
    "Parameters",
    "Statement",
    "read_statement",
    "view_clauses",
]
