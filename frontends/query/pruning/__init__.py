"""The best answers of a goal, and those above a threshold, without grounding the rest."""

from .search import Search, prunes

__all__ = ["Search", "prunes"]
