"""Why an answer holds, and which tuples matter."""

from .listing import count_derivations, derivations
from .results import Attribution, Explanation, ranked_table
from .search import holding, likeliest_world
from .tasks import VALUES, explain, explanations, sample, sample_table

__all__ = [
    "VALUES",
    "Attribution",
    "Explanation",
    "count_derivations",
    "derivations",
    "explain",
    "explanations",
    "holding",
    "likeliest_world",
    "ranked_table",
    "sample",
    "sample_table",
]
