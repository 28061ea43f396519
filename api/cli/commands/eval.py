"""`lineagec eval`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

import lineagec as lc
from lineagec.cli import options
from lineagec.cli.answering import SelectionFlags
from lineagec.cli.console import show, showing_partial_results
from lineagec.cli.dumps import DumpFlags


def command(
    *,
    source: Annotated[Path, Argument(metavar="DUMP|CIRCUIT", help="A lineage dump, or a compiled circuit.")],
    dump_flags: DumpFlags,
    evidence: options.Evidence = None,
    gradient: options.Gradient = False,
    posterior: options.Posterior = False,
    rows: options.Rows = False,
    selection: SelectionFlags,
    output: options.Output = None,
    timeout: options.Timeout = None,
    partitions: options.Partitions = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Print the probability of each answer."""
    options.check_output(output, dump_flags.inputs([source]))
    for_each_partition = bool(partitions or scheduler)
    with lc.limited(timeout=None if for_each_partition else timeout), showing_partial_results(output):
        table = lc.evaluate(
            source,
            **dump_flags.keywords(),
            evidence=options.observations(evidence),
            gradient=gradient,
            posterior=posterior,
            **asdict(selection),
            partitions=partitions,
            scheduler=scheduler,
            timeout=timeout,
        )
        show(table, output, rows)
