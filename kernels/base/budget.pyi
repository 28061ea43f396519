from collections.abc import Callable
from typing import final

@final
class Budget:
    cancelled: bool
    def __init__(
        self, timeout: float | None = None, memory: int | None = None, on_poll: Callable[[], None] | None = None
    ) -> None: ...
    @property
    def deadline(self) -> float: ...
    @property
    def memory(self) -> int: ...
    def check(self) -> None: ...
