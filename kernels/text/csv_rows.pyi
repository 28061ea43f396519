from typing import Any

from numpy.typing import NDArray

def csv_rows(columns: list[NDArray[Any] | list[str]], separator: int, guarded: bool) -> bytes: ...
