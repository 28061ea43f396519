"""Why an answer holds, and which tuples matter."""

from .results import Attribution, Explanation, ranked_table
from .tasks import explain, explanations, sample, sample_table

__all__ = ["Attribution", "Explanation", "explain", "explanations", "ranked_table", "sample", "sample_table"]
