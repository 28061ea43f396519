"""Folders of shards: the circuits that a batch writes, a partition at a time."""

from .folder import Shards, Unfinished, is_shard_folder
from .job import Job
from .merging import end_to_end, load_shards, require_finished

__all__ = ["Job", "Shards", "Unfinished", "end_to_end", "is_shard_folder", "load_shards", "require_finished"]
