"""What a user may ask about the time of the answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lineagec.compiler.errors import Error

from .constants import kind_of, respell
from .dated import fault_of, spell_time
from .syntax import Constant, When


@dataclass(frozen=True)
class Timing:
    """With `when`, each answer says whether the goal holds at, sometime in or throughout the times `ends`.

    Otherwise answers come in pieces of time, which `coalesce` merges. A timing that asks for neither is false.
    """

    when: When = None
    ends: tuple[str, ...] = ()
    coalesce: bool = False

    @classmethod
    def of(
        cls, at: object, sometime: Sequence[object] | None, throughout: Sequence[object] | None, coalesce: bool
    ) -> Timing:
        if sum(option is not None for option in (at, sometime, throughout)) + bool(coalesce) > 1:
            raise Error("give only one of at, sometime, throughout and coalesce")
        if at is not None:
            if (instant := _spelling(at)) == "tmax":
                raise Error("nothing holds at tmax, as every interval excludes its end; give an earlier time")
            return cls("at", (instant, instant))
        when: When = "sometime" if throughout is None else "throughout"
        if (window := sometime if throughout is None else throughout) is None:
            return cls(coalesce=bool(coalesce))
        if not isinstance(window, tuple | list) or len(window) != 2:
            raise Error(f"{when} is a pair (start, end), not {window!r}")
        ends = tuple(
            _spelling(open_end if end is None else end) for end, open_end in zip(window, ("tmin", "tmax"), strict=True)
        )
        if fault := fault_of(ends):
            raise Error(f"{when}: {fault}")
        return cls(when, ends)

    @property
    def interval(self) -> tuple[Constant, Constant]:
        return Constant(self.ends[0]), Constant(self.ends[1])

    @property
    def suffix(self) -> str:
        """As a rule would write it after an atom."""
        return spell_time(self.ends, self.when) if self.when else ""

    def __bool__(self) -> bool:
        return self.coalesce or self.when is not None


def _spelling(time: object) -> str:
    from datetime import UTC, datetime

    try:
        spelling = respell(str(time).strip().replace(" ", "T") or "''")
    except ValueError:
        spelling = "''"
    if kind_of(spelling) == "timestamp" and (instant := datetime.fromisoformat(spelling)).tzinfo:
        return instant.astimezone(UTC).replace(tzinfo=None).isoformat()
    if spelling not in ("tmin", "tmax") and kind_of(spelling) not in ("integer", "date", "timestamp"):
        raise Error(f"{time!r} is not a time; write an integer, a date as 2024-02-29, or 2024-02-29T13:30")
    return spelling
