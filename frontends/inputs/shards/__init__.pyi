from .folder import Shards as Shards, Unfinished as Unfinished, is_shard_folder as is_shard_folder
from .job import Job as Job
from .merging import end_to_end as end_to_end, load_shards as load_shards, require_finished as require_finished
