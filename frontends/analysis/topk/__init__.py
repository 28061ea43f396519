"""The likeliest answers, and those above a threshold, without computing the rest."""

from .question import Question
from .selection import select, select_known, top

__all__ = ["Question", "select", "select_known", "top"]
