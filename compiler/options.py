"""The options of a call: checking their names, and spelling them in messages as the caller would type them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from inspect import signature

from .errors import Error

_as_flags = ContextVar("as_flags", default=False)


@contextmanager
def spelling_flags() -> Iterator[None]:
    """In the block, messages name the flags of the command line."""
    token = _as_flags.set(True)
    try:
        yield
    finally:
        _as_flags.reset(token)


def option(name: str) -> str:
    """An option for a message: `max_atoms=` in Python, and `--max-atoms` on the command line."""
    return phrase(python=f"{name}=", command_line=f"--{name.replace('_', '-')}")


def phrase(*, python: str, command_line: str) -> str:
    """Advice that differs between the two interfaces by more than the spelling of an option."""
    return command_line if _as_flags.get() else python


def check_options(options: Collection[str], receiver: Callable[..., object], name: str) -> None:
    """Refuse what is neither a limit nor a keyword-only parameter of the receiver, which users know by this name."""
    for given in options:
        if given not in (known := _options_of(receiver)):
            raise Error(f"{name} has no option {given!r}; there are {', '.join(known)}")


@cache
def _options_of(receiver: Callable[..., object]) -> list[str]:
    known = [each.name for each in signature(receiver).parameters.values() if each.kind == each.KEYWORD_ONLY]
    return list(dict.fromkeys([*known, "threads", "timeout", "memory", "max_atoms"]))
