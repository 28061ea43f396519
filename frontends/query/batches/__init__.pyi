from .api import (
    Batch as Batch,
    BatchError as BatchError,
    compile_batch as compile_batch,
    evaluate_batch as evaluate_batch,
)
from .planning import is_large as is_large
from .runners import runner_for as runner_for
