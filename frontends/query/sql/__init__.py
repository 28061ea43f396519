"""Answers queries in SQL: their goals go to the planner, and DuckDB arranges what comes back."""

from .queries import SqlQueries

__all__ = ["SqlQueries"]
