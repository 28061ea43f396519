"""Takes a dump or a stored circuit to a table of results: whole, a partition at a time, or only as far as is asked."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import as_ints, tuple_literals
from lineagec.compiler.options import option
from lineagec.frontends.analysis.topk import Selection, select, select_known
from lineagec.frontends.inputs.networks import Network
from lineagec.frontends.inputs.readers import is_circuit, is_dump, load, read
from lineagec.frontends.inputs.shards import is_shard_folder, require_finished
from lineagec.frontends.tables import ResultTable, Source

from .batches import evaluate_batch, is_large
from .reports import gradient_table, posterior_table, probability_table
from .salvage import salvaging


def evaluate(
    source: Source,
    probs: Source = None,
    *,
    answer: str | Sequence[str] = (),
    given: str | Iterable[object] = (),
    evidence: Mapping[Any, Any] | None = None,
    gradient: bool = False,
    posterior: bool = False,
    top: int | None = None,
    rank_only: bool = False,
    above: float | None = None,
    epsilon: float | None = None,
    relative: bool = False,
    delta: float | None = None,
    seed: int = 0,
    partitions: int | None = None,
    scheduler: Any = None,
    **limits: Unpack[LimitOptions],
) -> ResultTable:
    """What `lineagec eval` prints, for anything that `read` or `load` takes.

    A dump that is too large for the memory is taken a partition at a time. With `partitions` or `scheduler`, the
    limits are for each partition. The options from `top` to `seed` are those of `top` and `bounds`.
    """
    selection = Selection(top, rank_only, above, epsilon, relative, delta, seed)
    if gradient and posterior:
        raise Error(f"{option('gradient')} and {option('posterior')} give different tables; choose one")
    if selection and (gradient or posterior):
        selecting = ", ".join(map(option, ("top", "rank_only", "above", "epsilon")))
        raise Error(f"{option('gradient')} and {option('posterior')} need exact circuits; drop {selecting}")
    path = Path(source).expanduser() if isinstance(source, str | Path) else None
    folder = path if path and is_shard_folder(path) else None
    divisible = not (selection or evidence or posterior or (is_circuit(source) and (probs is not None or not folder)))
    in_parts = partial(evaluate_batch, source, probs, answer=answer, given=given, gradient=gradient)
    if partitions or scheduler:
        if not divisible:
            raise Error(
                f"{option('partitions')} and {option('scheduler')} give the probabilities or gradients of a dump or of"
                " its shards; for anything else, compile the dump into a folder and evaluate that without them"
            )
        return in_parts(partitions=partitions, scheduler=scheduler, **limits)

    def report(circuit: Circuit) -> ResultTable:
        table_of = gradient_table if gradient else posterior_table if posterior else probability_table
        return table_of(circuit.evaluate(evidence=evidence))

    with limited("evaluating", **limits):
        if divisible and path and (folder or (is_dump(path) and is_large(path, probs, answer))):
            return in_parts()
        if folder and selection:
            require_finished(folder, "so the best cannot be told")
        opened = open_source(source, probs, answer=answer, given=given)
        if (
            isinstance(opened, Network) and evidence
        ):  # Evidence that is known while compiling makes the circuit smaller.
            opened, evidence = opened.given(evidence), None
        if selection:
            return _selected(opened, selection, evidence, source)
        if isinstance(opened, Lineage):
            with salvaging(opened, report):
                opened = compile_lineage(opened)
        table = report(opened)
    try:
        if folder:
            require_finished(folder, "and are left out")
    except BudgetError as error:
        error.table = table
        raise
    return table


def open_source(
    source: Source,
    probs: Source = None,
    *,
    answer: str | Sequence[str] = (),
    given: str | Iterable[object] = (),
    **limits: Unpack[LimitOptions],
) -> Lineage | Circuit:
    """A stored circuit, or else the lineage of a dump with the answers in `given` among its conditions."""
    if not is_circuit(source):
        return read(source, probs, answer=answer, **limits).given(given)
    if given or answer:
        name = option("given" if given else "answer")
        raise Error(f"{source} is already compiled; pass {name} when compiling it, or use {option('evidence')}")
    return load(source, probs, **limits)


def _selected(
    source: Lineage | Circuit, selection: Selection, evidence: Mapping[Any, Any] | None, label: object
) -> ResultTable:
    if isinstance(source, Circuit):
        if missing := source.notes.get("unfinished answers"):
            raise BudgetError(
                f"{label} lacks {missing:,} of its answers, which ran out of budget, so the best cannot be told;"
                " compile again with more"
            )
        return select_known(source.answers, source.evaluate(evidence=evidence).scaled_probability, selection).table()
    if evidence:
        seen = tuple_literals(source.variables.positions(evidence, "tuple")) ^ 1 ^ as_ints(list(evidence.values()))
        source = replace(source, conditions=as_ints([*source.conditions, *seen]))
    return select(source, selection).table()
