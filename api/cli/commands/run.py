"""`lineagec run`"""

from typing import Annotated

from typer import Option

import lineagec as lc
from lineagec.cli.answering import QueryFlags
from lineagec.cli.programs import Files, ProgramFlags


def command(
    *,
    files: Files,
    goals: Annotated[
        list[str] | None, Option("--query", metavar="GOAL", help="Answer this, and not the program's queries.")
    ] = None,
    program: ProgramFlags,
    flags: QueryFlags,
) -> None:
    """Answer the queries of a program of rules."""
    if goals and goals[1:]:
        raise lc.Error("give --query once; join goals with commas, or write a query(...) line for each in the program")
    query = goals[0] if goals else None
    flags.check(program.inputs(files))
    database = program.open(files, query)
    if query is None and not database.program.has_queries:
        raise lc.Error(f"{files[-1]} asks nothing; add a line such as query(p(_)). or pass --query")
    flags.answer(database, database.query, query)
