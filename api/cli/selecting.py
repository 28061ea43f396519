"""The options that ask for bounds, the best answers or a threshold."""

from typing import Annotated

from typer import Option

Top = Annotated[int | None, Option("--top", metavar="K", help="Print the K likeliest answers, best first.")]
RankOnly = Annotated[bool, Option("--rank-only", help="Stop once the choice and its order are proven; print bounds.")]
Above = Annotated[float | None, Option("--above", metavar="P", help="Print the answers that are likelier than P.")]
Epsilon = Annotated[float | None, Option("--epsilon", metavar="E", help="Print guaranteed bounds at most 2E apart.")]
Relative = Annotated[bool, Option("--relative", help="Scale E by the value.")]
Delta = Annotated[
    float | None, Option("--delta", metavar="D", help="Allow sampling: the bounds hold with probability 1 - D.")
]
Seed = Annotated[int, Option("--seed", metavar="N", help="The seed for sampling.")]
