"""The options that ask for bounds, the best answers or a threshold, and how their results are shown."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .console import show

if TYPE_CHECKING:
    from lineagec.frontends.analysis.topk import Question

Top = Annotated[int | None, Option("--top", metavar="K", help="Print the K likeliest answers, best first.")]
RankOnly = Annotated[bool, Option("--rank-only", help="Stop once the choice and its order are proven; print bounds.")]
Above = Annotated[float | None, Option("--above", metavar="P", help="Print the answers that are likelier than P.")]
Epsilon = Annotated[float | None, Option("--epsilon", metavar="E", help="Print guaranteed bounds at most 2E apart.")]
Relative = Annotated[bool, Option("--relative", help="Scale E by the value.")]
Delta = Annotated[
    float | None, Option("--delta", metavar="D", help="Allow sampling: the bounds hold with probability 1 - D.")
]
Seed = Annotated[int, Option("--seed", metavar="N", help="The seed for sampling.")]


@contextmanager
def showing_bounds_reached(question: Question, output: Path | None) -> Iterator[None]:
    """Out of budget, bounds still hold and are shown. A ranking that is not proven is not."""
    from lineagec.frontends.analysis.bounds import BoundsError

    try:
        yield
    except BoundsError as error:
        if error.bounds is not None and not question.selective:
            show(error.bounds.table(), output)
        raise
