"""The likeliest answers, and those above a threshold, without computing the rest."""

from .choosing import select, select_known, top
from .selection import Selection

__all__ = ["Selection", "select", "select_known", "top"]
