"""`lineagec run`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lineagec.cli import options, programs, selecting
from lineagec.cli.console import note, show
from lineagec.compiler.errors import BudgetError, Error


def command(
    program: Annotated[Path, Argument(metavar="PROGRAM", help="A file of facts, rules and queries.")],
    data: programs.Data = None,
    goals: Annotated[
        list[str] | None, Option("--query", metavar="GOAL", help="Answer this, and not the program's queries.")
    ] = None,
    probability: programs.Probability = None,
    text: programs.Text = None,
    date_format: programs.DateFormat = None,
    max_atoms: programs.MaxAtoms = None,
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
    plan: Annotated[
        bool, Option("--plan", help="Say whether each query is safe or #P-hard, why, and how it would be answered.")
    ] = False,
    output: options.Output = None,
    threads: options.Threads = None,
    timeout: options.Timeout = None,
    memory: options.Memory = None,
) -> None:
    """Answer the queries of a program of rules."""
    from dataclasses import asdict

    from lineagec.frontends.analysis.topk import Question

    if goals and goals[1:]:
        raise Error("give --query once; join goals with commas, or write a query(...) line for each in the program")
    if plot and (at or sometime or throughout):
        raise Error("--plot draws probability over time; leave out --at, --sometime and --throughout")
    query = goals[0] if goals else None
    question = Question(top, rank_only, above, epsilon, relative, delta, seed)
    options.check_output(output, programs.inputs(program, data))
    options.check_output(plot, programs.inputs(program, data), table=False)
    database = programs.open_database(program, data, query, probability, text, date_format)
    if query is None and not database.program.has_queries:
        raise Error(f"{program} asks nothing; add a line such as query(p(_)). or pass --query")
    if plan:
        plans = database.plan(top=top, above=above) if query is None else [database.plan(query, top=top, above=above)]
        programs.show_plans(plans, output)
        return
    try:
        with selecting.showing_bounds_reached(question, output):
            answers = database.query(
                query,
                at=at,
                sometime=sometime,
                throughout=throughout,
                coalesce=coalesce,
                **asdict(question),
                threads=threads,
                timeout=timeout,
                memory=memory,
                max_atoms=max_atoms,
            )
    except BudgetError as error:
        if error.circuit is not None and len(error.circuit.answers):
            from lineagec.frontends.inputs.dumps.reports import probability_table

            show(probability_table(error.circuit.evaluate(threads=threads)), output)
        raise
    show(answers, output)
    if answers.reading is not None:
        note(str(answers.reading))
    if plot is not None:
        answers.plot(plot)
