"""`lineagec draw`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import lineagec as lc
from lineagec.cli import options
from lineagec.cli.console import emit
from lineagec.cli.dumps import DumpFlags
from lineagec.cli.programs import ProgramFlags


def command(
    *,
    source: Annotated[Path, Argument(metavar="PROGRAM|DUMP|CIRCUIT", help="Rules, a lineage dump or a circuit.")],
    query: Annotated[
        list[str] | None, Option("--query", metavar="GOAL|ANSWER", help="What to draw. Repeatable.  [default: all]")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write .svg, .png, .pdf or .dot.  [default: print DOT]"),
    ] = None,
    target: Annotated[
        Literal["dnnf", "obdd"] | None,
        Option("--target", help="Compile, and draw the circuit in place of the lineage."),
    ] = None,
    nodes: Annotated[int, Option("--nodes", metavar="N", help="Fold what does not fit in about this many.")] = 60,
    dump_flags: DumpFlags,
    program: ProgramFlags,
    timeout: options.Timeout = None,
) -> None:
    """Draw lineage or a circuit, with probabilities on the nodes."""
    inputs = dump_flags.inputs(program.inputs([source]))
    options.check_output(output, inputs, table=False)
    with lc.limited(timeout=timeout):
        if not dump_flags.is_program(source, program.data):
            drawn = dump_flags.open(source)
        else:
            goals = ", ".join(query) if query else None
            database = program.open([source], goals)
            drawn, query = database.ground(query[0] if query and len(query) == 1 else query or None).lineage, None
        if target is not None and isinstance(drawn, lc.Lineage):
            drawn = lc.compile(drawn.take(drawn.answers.positions(query, "answer")) if query else drawn, target=target)
        picture = lc.draw(drawn, query or None, nodes=nodes, timeout=5 if timeout is None else timeout)
    if output is None:
        emit([picture.dot.encode()])
    else:
        picture.save(output)
