"""Makes answers a relation again, with their pieces and their lineage."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.literals import Column
from lineagec.frontends.ground import VALID
from lineagec.frontends.language import spell_atom, spell_text
from lineagec.frontends.store import Store

from .answers import Answers


def add_answers(
    store: Store, add_rules: Callable[[str, str], None], name: str, answers: Answers, limits: LimitOptions
) -> None:
    """The rows go into a table without probabilities. A rule gives each the lineage that the goal has there."""
    if not isinstance(answers, Answers):
        raise Error(
            f"add_answers takes what `query` returns, and not a {type(answers).__name__}, which has no lineage; "
            "store its rows with add_table, or define the aggregate with add_view"
        )
    goal, when, rows = answers.origin.goal, answers.origin.time, f"{name} (answers)"
    if goal is None:
        raise Error("only the answers to a goal can become a relation; pass the goal to `query`, as in 'married(A, B)'")
    keys = {heading: cells for heading, cells in answers.plain().items() if heading[0].isupper() or heading in VALID}
    variables = [heading for heading in keys if heading not in VALID]
    if not keys:
        raise Error(f"{goal} has neither variables nor a time; write a rule such as {name} :- {goal}.")
    for heading in variables:
        if _has_missing(keys[heading]):
            raise Error(
                f"{heading} is missing in some answers, and a missing value joins with nothing, so they would be lost; "
                f"hide it as _{heading}, or write a rule whose body is {goal}"
            )
    if name in store.relations or rows in store.relations:
        raise Error(f"there is a relation {name} already; choose another name")
    head, table, asked = (spell_atom(spell_text(each), variables) for each in (name, rows, f"{name} (goal)"))
    piece = "[_Start, _End)"
    rule = f"{head} :- {table}, {asked}{when}."
    if VALID[0] in keys:
        rule = f"{head}@{piece} :- {table}@{piece}, {asked}@throughout{piece}."
    types = {heading: "text" for heading in variables if keys[heading].dtype.kind == "T"}
    with store.transaction(), limited(f"adding {name}", **limits):
        columns = {f"a{i}" if heading in variables else heading: keys[heading] for i, heading in enumerate(keys)}
        store.add_table(rows, columns, types={f"a{variables.index(heading)}": kind for heading, kind in types.items()})
        add_rules(f"{asked} :- {goal.strip().removesuffix('.')}\n.\n{rule}\n", f"the answers {name}")


def _has_missing(cells: Column) -> bool:
    return bool(np.isnat(cells).any()) if cells.dtype.kind == "M" else cells.dtype == object and None in cells
