"""`lineagec info`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

import lineagec as lc
from lineagec.cli import options
from lineagec.cli.console import show


def command(
    source: Annotated[Path, Argument(metavar="CIRCUIT|DUMP", help="A circuit, or a dump to compile.")],
    probs: options.Probs = None,
    answer: options.AnswerColumns = None,
    given: options.Given = None,
    output: options.Output = None,
) -> None:
    """Print a circuit's size, its width and the methods that compiled it."""
    sources = options.probability_sources(probs)
    options.check_output(output, [source, *(sources or {}).values()])
    opened = lc.open_source(source, sources, answer=answer or (), given=given or ())
    figures = lc.statistics(opened if isinstance(opened, lc.Circuit) else lc.compile(opened))
    show(lc.ResultTable({"statistic": list(figures), "value": list(figures.values())}), output)
