"""The best answers of a goal, and those above a threshold, without grounding the rest."""

from .search import Pruner, prunes

__all__ = ["Pruner", "prunes"]
