"""`lineagec info`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

import lineagec as lc
from lineagec.cli import options
from lineagec.cli.console import show
from lineagec.cli.dumps import DumpFlags


def command(
    *,
    source: Annotated[Path, Argument(metavar="CIRCUIT|DUMP", help="A circuit, or a dump to compile.")],
    dump_flags: DumpFlags,
    output: options.Output = None,
) -> None:
    """Print a circuit's size, its width and the methods that compiled it."""
    options.check_output(output, dump_flags.inputs([source]))
    opened = dump_flags.open(source)
    figures = lc.statistics(opened if isinstance(opened, lc.Circuit) else lc.compile(opened))
    show(lc.ResultTable({"statistic": list(figures), "value": list(figures.values())}), output)
