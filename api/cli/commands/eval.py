"""`lineagec eval`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lineagec.cli import options, selecting
from lineagec.cli.console import show
from lineagec.compiler.errors import BudgetError, Error

if TYPE_CHECKING:
    from lineagec.compiler.model.circuit import Circuit


def command(
    source: Annotated[Path, Argument(metavar="DUMP|CIRCUIT", help="A lineage dump, or a compiled circuit.")],
    probs: options.Probs = None,
    answer: options.AnswerColumns = None,
    given: options.Given = None,
    evidence: options.Evidence = None,
    gradient: Annotated[bool, Option("--gradient", help="Print each answer's derivative by each tuple.")] = False,
    posterior: Annotated[bool, Option("--posterior", help="Print each tuple's probability given the rest.")] = False,
    top: selecting.Top = None,
    rank_only: selecting.RankOnly = False,
    above: selecting.Above = None,
    epsilon: selecting.Epsilon = None,
    relative: selecting.Relative = False,
    delta: selecting.Delta = None,
    seed: selecting.Seed = 0,
    output: options.Output = None,
    threads: options.Threads = None,
    timeout: options.Timeout = None,
    memory: options.Memory = None,
    partitions: options.Partitions = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Print the probability of each answer."""
    from lineagec.cli.inputs import circuit_from, selection_from
    from lineagec.frontends.analysis.topk import Question
    from lineagec.frontends.inputs.dumps.reports import gradient_table, posterior_table, probability_table
    from lineagec.frontends.inputs.readers import is_circuit
    from lineagec.frontends.query import batches

    question = Question(top, rank_only, above, epsilon, relative, delta, seed)
    observed, sources = options.observations(evidence), options.probability_sources(probs)
    options.check_output(output, [source, *(sources or {}).values()])
    if gradient and posterior:
        raise Error("--gradient and --posterior print different tables; choose one")
    if question and (gradient or posterior):
        raise Error("--gradient and --posterior need exact circuits; drop --top, --rank-only, --above and --epsilon")
    is_folder = batches.is_shard_folder(source)
    needs_whole = bool(question or observed or posterior or (is_circuit(source) and (probs or not is_folder)))
    if needs_whole and (partitions or scheduler):
        raise Error(
            "--partitions and --scheduler give the probabilities or gradients of a dump or of its shards;"
            " for anything else, compile the dump into a folder and evaluate that without them"
        )

    in_parts = bool(partitions or scheduler or is_folder)
    if not needs_whole and (in_parts or batches.is_large(source, sources, answer or (), memory)):
        try:
            table = batches.evaluate_batch(
                source,
                sources,
                answer=answer or (),
                given=given or (),
                gradient=gradient,
                partitions=partitions,
                scheduler=scheduler,
                threads=threads,
                timeout=timeout,
                memory=memory,
            )
        except batches.BatchError as error:
            if error.table is not None:
                show(error.table, output)
            raise
        return show(table, output)
    if question:
        if is_folder:
            batches.require_finished(source, "so the best cannot be told")
        with selecting.showing_bounds_reached(question, output):
            selection = selection_from(source, question, observed, probs, answer, given, threads, timeout, memory)
        return show(selection.table(), output)

    def report(circuit: "Circuit") -> None:
        table_of = gradient_table if gradient else posterior_table if posterior else probability_table
        show(table_of(circuit.evaluate(evidence=observed, threads=threads)), output)

    try:
        circuit = circuit_from(source, probs, answer, given, threads, timeout, memory)
    except BudgetError as error:
        if error.circuit is not None and len(error.circuit.answers):
            report(error.circuit)
        raise
    report(circuit)
    if is_folder:
        batches.require_finished(source, "and are left out")
