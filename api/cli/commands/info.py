"""`lineagec info`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from lineagec.cli import options
from lineagec.cli.console import show


def command(
    source: Annotated[Path, Argument(metavar="CIRCUIT|DUMP", help="A circuit, or a dump to compile.")],
    probs: options.Probs = None,
    answer: options.AnswerColumns = None,
    given: options.Given = None,
    output: options.Output = None,
    threads: options.Threads = None,
    timeout: options.Timeout = None,
    memory: options.Memory = None,
) -> None:
    """Print a circuit's size, its width and the methods that compiled it."""
    from lineagec.cli.inputs import circuit_from
    from lineagec.compiler.compile.statistics import statistics_of
    from lineagec.frontends.tables import ResultTable

    options.check_output(output, [source, *(options.probability_sources(probs) or {}).values()])
    figures = statistics_of(circuit_from(source, probs, answer, given, threads, timeout, memory))
    show(ResultTable({"statistic": list(figures), "value": list(figures.values())}), output)
