"""Tables in and out: the one way to open a user's table, and the table that results come in."""

from .results import ResultTable
from .sources import TABLE_SUFFIXES, Source, open_table
from .sql import connect, identifier, string
from .table import PROBABILITY_COLUMNS, Table

__all__ = [
    "PROBABILITY_COLUMNS",
    "TABLE_SUFFIXES",
    "ResultTable",
    "Source",
    "Table",
    "connect",
    "identifier",
    "open_table",
    "string",
]
