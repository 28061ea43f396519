"""Dumps that are compiled a partition at a time, here or on Dask workers, into a folder of circuit shards."""

from .api import Batch, BatchError, compile_batch, evaluate_batch
from .job import is_large
from .merging import load_shards, require_finished
from .shards import is_shard_folder

__all__ = [
    "Batch",
    "BatchError",
    "compile_batch",
    "evaluate_batch",
    "is_large",
    "is_shard_folder",
    "load_shards",
    "require_finished",
]
