"""`lineagec run`"""

from typing import Annotated

from typer import Option

import lineagec as lc
from lineagec.cli import options, programs, selecting
from lineagec.cli.console import note, show, showing_partial_results


def command(
    files: programs.Files,
    data: programs.Data = None,
    goals: Annotated[
        list[str] | None, Option("--query", metavar="GOAL", help="Answer this, and not the program's queries.")
    ] = None,
    reading: programs.Reading = programs.AS_USUAL,
    allow_python: programs.AllowPython = False,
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
    """Answer the queries of a program of rules."""
    if goals and goals[1:]:
        raise lc.Error("give --query once; join goals with commas, or write a query(...) line for each in the program")
    if plot and (at or sometime or throughout):
        raise lc.Error("--plot draws probability over time; leave out --at, --sometime and --throughout")
    query = goals[0] if goals else None
    options.check_output(output, programs.inputs(files, data))
    options.check_output(plot, programs.inputs(files, data), table=False)
    database = programs.open_database(files, data, query, reading, allow_python)
    if query is None and not database.program.has_queries:
        raise lc.Error(f"{files[-1]} asks nothing; add a line such as query(p(_)). or pass --query")
    if plan:
        plans = database.plan(top=top, above=above) if query is None else [database.plan(query, top=top, above=above)]
        programs.show_plans(plans, output)
        return
    with showing_partial_results(output):
        answers = database.query(
            query,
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
    if plot is not None:
        answers.plot(plot)
