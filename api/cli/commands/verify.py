"""`lineagec verify`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

import lineagec as lc
from lineagec.cli.console import emit
from lineagec.cli.dumps import DumpFlags

DIFFERENT = 1


def command(
    *,
    circuit: Annotated[Path, Argument(metavar="CIRCUIT", help="A .lcc or .nnf file.")],
    dump: Annotated[Path, Argument(metavar="DUMP", help="The lineage that it was compiled from.")],
    dump_flags: DumpFlags,
) -> None:
    """Prove that a circuit is equivalent to its lineage, or exit with 1 and a world where it is not."""
    lineage = lc.read(dump, dump_flags.probabilities(), answer=dump_flags.answer or ())
    verdict = lc.verify(lc.load(circuit), lineage, given=dump_flags.given or ())
    if not verdict:
        lines = [f"different: {verdict.fault}, with just these tuples present:", *verdict.present]
        emit(f"{line}\n".encode() for line in lines)
        raise Exit(DIFFERENT)
    emit([b"equivalent\n"])
