"""Valid time (Dylla 2014, chapter 3), as a rewriting of temporal rules into ordinary ones.

An atom of a temporal predicate gets its interval as two more arguments.
"""

from .ground_clauses import lift_temporal_clauses
from .intervals import remove_time

__all__ = ["lift_temporal_clauses", "remove_time"]
