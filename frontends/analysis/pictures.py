"""`lineagec.draw`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Unpack

from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.pictures import Picture, picture_of
from lineagec.frontends.inputs import source_of


def draw(
    source: Any, answers: Iterable[object] | str | None = None, *, nodes: int = 60, **limits: Unpack[LimitOptions]
) -> Picture:
    """A picture of some answers, by default all, in about `nodes` nodes. What does not fit is folded.

    `source` is lineage, a circuit, the answers to a query, or formulas. Answers show their probability given the
    conditions, and other nodes theirs before conditioning. Lineage is compiled to find them; a gate that takes longer
    than `timeout`, by default 5 seconds, shows none.
    """
    timeout = limits.pop("timeout", None)
    with limited("drawing", **limits):
        return picture_of(source_of(source), answers, nodes, 5 if timeout is None else timeout)
