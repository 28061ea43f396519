"""Brings answers up to date after inserts and deletes, from the rows near those that changed."""

from .following import Follower

__all__ = ["Follower"]
