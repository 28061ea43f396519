"""What lineage and circuits do with the help of the packages above them, which they may not import.

The package `lineagec` sets these when it is imported.
"""

from collections.abc import Callable
from os import PathLike
from typing import Any

save_circuit: Callable[[Any, str | PathLike[str]], None]
preview: Callable[[Any], str | None]
