"""Dumps that are compiled a partition at a time, here or on Dask workers, into a folder of circuit shards."""

from .api import Batch, BatchError, compile_batch, evaluate_batch
from .planning import is_large

__all__ = [
    "Batch",
    "BatchError",
    "compile_batch",
    "evaluate_batch",
    "is_large",
]
