from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

def batches(
    capsule: object,
) -> Iterator[list[tuple[NDArray[Any], NDArray[np.int64] | None, NDArray[np.bool_] | None]]]: ...
