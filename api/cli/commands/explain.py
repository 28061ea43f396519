"""`lineagec explain`"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from typer import Argument, Option

import lineagec as lc
from lineagec.cli import options
from lineagec.cli.console import show, showing_partial_results
from lineagec.cli.dumps import DumpFlags
from lineagec.cli.programs import ProgramFlags

Value = Literal["influence", "banzhaf", "shapley", "information"]  # These give a number for each fact.
Kind = Literal["hypothesis", "database", "derivation", Value]


def command(
    *,
    source: Annotated[Path, Argument(metavar="PROGRAM|DUMP|CIRCUIT", help="Rules, a dump, a network or a circuit.")],
    more: Annotated[list[Path] | None, Argument(metavar="[PROGRAM...]", help="More files of the program.")] = None,
    query: Annotated[
        str | None, Option("--query", metavar="ATOM|ANSWER", help="What to explain.  [default: the conditions]")
    ] = None,
    by: Annotated[Kind | None, Option("--by", help="[default: hypothesis, or database without --query]")] = None,
    top: Annotated[
        int | None, Option("--top", min=1, metavar="K", help="The K best worlds, derivations or facts.")
    ] = None,
    every: Annotated[bool, Option("--all", help="List all the derivations.")] = False,
    count: Annotated[bool, Option("--count", help="Count the derivations.")] = False,
    max_size: Annotated[
        int | None, Option("--max-size", min=0, metavar="N", help="List the derivations of at most N facts.")
    ] = None,
    min_probability: Annotated[
        float | None, Option("--min-probability", min=0, max=1, metavar="P", help="List those at least so likely.")
    ] = None,
    samples: Annotated[int | None, Option("--samples", min=1, metavar="N", help="Draw worlds at random.")] = None,
    seed: Annotated[int | None, Option("--seed", min=0, metavar="N", help="For --samples.")] = None,
    plot: Annotated[Path | None, Option("--plot", metavar="FILE", help="Also save a bar chart of the values.")] = None,
    method: Annotated[Literal["auto", "circuit", "maxsat"], Option("--method", help="How to search.")] = "auto",
    dump_flags: DumpFlags,
    program: ProgramFlags,
    rows: options.Rows = False,
    output: options.Output = None,
) -> None:
    """Tell why an answer holds, and which facts matter."""
    in_bulk = every or count or max_size is not None or min_probability is not None
    if in_bulk and (by not in (None, "derivation") or samples is not None or method != "auto" or (count and top)):
        raise lc.Error(
            "--all, --count, --max-size and --min-probability are for --by derivation;"
            " they take no --samples or --method, and --count takes no --top"
        )
    if plot is not None and by not in get_args(Value):
        raise lc.Error("--plot draws the values of --by influence, banzhaf, shapley or information")
    if samples is not None and (by or top):
        raise lc.Error("--samples draws worlds at random; leave out --by and --top")
    if seed is not None and samples is None:
        raise lc.Error("--seed is for --samples")
    files = [source, *(more or ())]
    inputs = dump_flags.inputs(program.inputs(files))
    options.check_output(output, inputs)
    options.check_output(plot, inputs, table=False)
    with showing_partial_results(output), ExitStack() as stack:
        if not dump_flags.is_program(source, program.data):
            if more:
                raise lc.Error(f"only a program may span several files, and {source} is none")
            explained = replace(dump_flags, given=options.with_evidence_files(dump_flags.given)).open(source)
        else:
            database = program.open(files, query)
            if by == "information":
                explained, query = database.to_inform(query).circuit, None
            else:
                explained = stack.enter_context(database.asking(query))

        limits: dict[str, Any] = {"max_size": max_size, "min_probability": min_probability or 0}
        if count:
            show(lc.ResultTable({"derivations": [str(lc.count_derivations(explained, query, **limits))]}), output)
        elif in_bulk:
            show(lc.derivations(explained, query, top=top, **limits), output, rows)
        elif samples is not None:
            show(lc.sample_table(explained, samples, query, seed=seed), output, rows)
        elif top is not None and by not in get_args(Value):
            _show_ranked(lc.explanations(explained, query, by=by or "database", method=method), top, output, rows)
        else:
            result: Any = lc.explain(explained, query, by=by, method=method)
            if plot is not None:
                result.plot(plot, top=top or 20)
            show(result.take(slice(top)), output, rows)


def _show_ranked(ranked: Iterator[Any], top: int, output: Path | None, rows: bool) -> None:
    found: list[Any] = []
    try:
        found.extend(islice(ranked, top))
    except lc.BudgetError as error:
        error.table = lc.ranked_table(found) if found else None
        raise
    show(lc.ranked_table(found), output, rows)
