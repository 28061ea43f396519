"""`lineagec learn`"""

from pathlib import Path
from time import monotonic
from typing import Annotated, Any

from typer import Option

import lineagec as lc
from lineagec.cli import options
from lineagec.cli.console import note, show
from lineagec.cli.dumps import DumpFlags
from lineagec.cli.programs import Files, ProgramFlags

_UNSATISFIED_SHOWN = 10


def command(
    *,
    files: Files,
    labels: Annotated[
        Path | None, Option("--labels", metavar="FILE", help="A table: answer, label, and perhaps weight.")
    ] = None,
    examples: Annotated[
        Path | None,
        Option("--examples", metavar="FILE", help="Evidence with --- between examples, or a network's states."),
    ] = None,
    query: Annotated[
        str | None, Option("--query", metavar="GOAL", help="The labels have a column for each variable of this goal.")
    ] = None,
    table: Annotated[
        list[str] | None, Option("--table", metavar="NAME", help="Learn this table's uncertain rows too. Repeatable.")
    ] = None,
    objective: Annotated[
        str | None, Option(metavar="NAME", help="mse (the default), cross-entropy or logical.")
    ] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="auto (the default), descent or lbfgs.")] = None,
    prior_weight: Annotated[
        float | None, Option(metavar="SHARE", help="The share of the loss that holds values to their start.")
    ] = None,
    tolerance: Annotated[float | None, Option(metavar="LOSS", help="Stop at this loss.")] = None,
    relative_tolerance: Annotated[
        float | None, Option(metavar="SHARE", help="Stop when this share of the loss is left to gain.")
    ] = None,
    max_iterations: Annotated[int | None, Option(metavar="N", help="[default: 1000]")] = None,
    restarts: Annotated[int | None, Option(metavar="N", help="Also try so many random starts.")] = None,
    normalize: Annotated[
        bool, Option("--normalize/--no-normalize", help="From examples, learned alternatives sum to 1.")
    ] = True,
    seed: Annotated[int | None, Option(metavar="N", help="For the random starts.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the loss, as .png, .svg or .pdf.")] = None,
    program: ProgramFlags,
    rows: options.Rows = False,
    output: options.Output = None,
    timeout: options.Timeout = None,
) -> None:
    """Learn probabilities from labelled answers, or from partial examples."""
    if (labels is None) == (examples is None):
        raise lc.Error("give either --labels or --examples")
    inputs = [*program.inputs(files), *filter(None, (labels, examples))]
    options.check_output(output, inputs)
    options.check_output(plot, inputs, table=False)
    given: dict[str, Any] = {
        **{"objective": objective, "method": method, "prior_weight": prior_weight, "restarts": restarts, "seed": seed},
        **{"tolerance": tolerance, "relative_tolerance": relative_tolerance, "max_iterations": max_iterations},
    }
    chosen = {option: value for option, value in given.items() if value is not None}
    with lc.limited(timeout=timeout) as limits:  # The values so far are shown even when time has run out.
        if len(files) == 1 and not DumpFlags().is_program(files[0], program.data):
            learned = lc.learn(lc.read(files[0]), labels, examples=examples, **chosen)
        else:
            database = program.open(files, query)
            learned = database.learn(
                labels, examples=examples, normalize=normalize, goal=query, tables=table or (), apply=False, **chosen
            )
    out_of_time = not learned.converged and monotonic() > limits.deadline
    show(learned.table, output, rows)
    note(learned.summary())
    if len(learned.unsatisfied):
        note(repr(learned.unsatisfied.take(slice(_UNSATISFIED_SHOWN))))
    if plot is not None:
        learned.plot(plot)
    if out_of_time:
        raise lc.BudgetError(
            "time ran out before learning converged; these are the best values so far; allow more with --timeout"
        )
