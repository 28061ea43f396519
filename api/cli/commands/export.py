"""`lineagec export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lineagec as lc
from lineagec.cli import options
from lineagec.cli.dumps import DumpFlags


def command(
    *,
    source: Annotated[Path, Argument(metavar="DUMP|CIRCUIT", help="A lineage dump, or a compiled circuit.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .cnf, .nnf or .lcc file.")],
    query: Annotated[
        list[str] | None, Option("--query", metavar="ANSWER", help="The answer that a .cnf file asserts. Repeatable.")
    ] = None,
    dump_flags: DumpFlags,
) -> None:
    """Write weighted DIMACS for another counter, or a circuit in another format."""
    suffix = output.suffix.lower()
    if suffix not in (".cnf", ".nnf", ".lcc"):
        raise lc.Error(f"cannot tell the format of {output}; end its name in .cnf, .nnf or .lcc")
    if query and suffix != ".cnf":
        raise lc.Error("a circuit file holds all the answers; --query is for .cnf files")
    options.check_output(output, dump_flags.inputs([source]), table=False)
    exported = dump_flags.open(source)
    if suffix == ".cnf":
        lc.write_dimacs(exported, output, query or None)
    elif isinstance(exported, lc.Circuit):
        exported.save(output)
    else:
        raise lc.Error(f"{source} is not compiled; use `lineagec compile {source} -o {output}`")
