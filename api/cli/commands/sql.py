"""`lineagec sql`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lineagec as lc
from lineagec.cli import options, programs, selecting
from lineagec.cli.console import note, show, showing_partial_results


def command(
    query: Annotated[str, Argument(metavar="QUERY", help="A SELECT in DuckDB's dialect, or a .sql file with one.")],
    data: programs.Data = None,
    rules: Annotated[
        list[Path] | None, Option("--rules", metavar="PROGRAM", help="Rules, evidence and constraints. Repeatable.")
    ] = None,
    reading: programs.Reading = programs.AS_USUAL,
    at: programs.At = None,
    sometime: programs.Sometime = None,
    throughout: programs.Throughout = None,
    coalesce: programs.Coalesce = False,
    plot: programs.Plot = None,
    top: selecting.Top = None,
    rank_only: selecting.RankOnly = False,
    above: selecting.Above = None,
    epsilon: selecting.Epsilon = None,
    relative: selecting.Relative = False,
    delta: selecting.Delta = None,
    seed: selecting.Seed = 0,
    plan: programs.Plan = False,
    detail: programs.Detail = programs.NO_DETAIL,
    output: options.Output = None,
) -> None:
    """Answer a query in SQL over uncertain tables."""
    file = Path(query) if query.lower().endswith(".sql") and "\n" not in query else None
    if plot and (at or sometime or throughout):
        raise lc.Error("--plot draws probability over time; leave out --at, --sometime and --throughout")
    inputs = programs.inputs([*(rules or ()), *filter(None, [file])], data)
    options.check_output(output, inputs)
    options.check_output(plot, inputs, table=False)
    text = programs.text_of(file) if file else query
    database = programs.open_database(rules or [], data, text, reading, is_sql=True)
    if plan:
        programs.show_plans([database.plan(text, top=top, above=above)], output)
        return
    with showing_partial_results(output):
        answers = database.sql(
            file or query,
            at=at,
            sometime=sometime,
            throughout=throughout,
            coalesce=coalesce,
            top=top,
            rank_only=rank_only,
            above=above,
            epsilon=epsilon,
            relative=relative,
            delta=delta,
            seed=seed,
        )
    show(detail.of(answers), output, detail.rows)
    if answers.reading is not None:
        note(str(answers.reading))
    if delta is not None:
        note(f"all the bounds hold together with probability {1 - delta:g} or more")
    if plot is not None:
        answers.plot(plot)
