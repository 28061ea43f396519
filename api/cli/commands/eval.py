"""`lineagec eval`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

import lineagec as lc
from lineagec.cli import options, selecting
from lineagec.cli.console import show, showing_partial_results


def command(
    source: Annotated[Path, Argument(metavar="DUMP|CIRCUIT", help="A lineage dump, or a compiled circuit.")],
    probs: options.Probs = None,
    answer: options.AnswerColumns = None,
    given: options.Given = None,
    evidence: options.Evidence = None,
    gradient: options.Gradient = False,
    posterior: options.Posterior = False,
    rows: options.Rows = False,
    top: selecting.Top = None,
    rank_only: selecting.RankOnly = False,
    above: selecting.Above = None,
    epsilon: selecting.Epsilon = None,
    relative: selecting.Relative = False,
    delta: selecting.Delta = None,
    seed: selecting.Seed = 0,
    output: options.Output = None,
    timeout: options.Timeout = None,
    partitions: options.Partitions = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Print the probability of each answer."""
    sources = options.probability_sources(probs)
    options.check_output(output, [source, *(sources or {}).values()])
    for_each_partition = bool(partitions or scheduler)
    with lc.limited(timeout=None if for_each_partition else timeout), showing_partial_results(output):
        table = lc.evaluate(
            source,
            sources,
            answer=answer or (),
            given=given or (),
            evidence=options.observations(evidence),
            gradient=gradient,
            posterior=posterior,
            top=top,
            rank_only=rank_only,
            above=above,
            epsilon=epsilon,
            relative=relative,
            delta=delta,
            seed=seed,
            partitions=partitions,
            scheduler=scheduler,
            timeout=timeout,
        )
        show(table, output, rows)
