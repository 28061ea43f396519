"""From a command's file argument to a circuit."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.literals import as_ints, tuple_literals
from lineagec.frontends.analysis.bounds import Bounds, with_bounds
from lineagec.frontends.analysis.topk import Question, select, select_known
from lineagec.frontends.inputs.readers import is_circuit, load, read

from .options import probability_sources


def circuit_from(
    path: Path,
    probs: list[str] | None = None,
    answer: list[str] | None = None,
    given: list[str] | None = None,
    threads: int | None = None,
    timeout: float | None = None,
    memory: str | None = None,
) -> Circuit:
    """Load a circuit, with other probabilities if there are any, or read a dump and compile it."""
    sources = probability_sources(probs)
    if not is_circuit(path):
        from lineagec.compiler.compile.pipeline import compile_lineage

        lineage = read(path, sources, answer=answer or (), threads=threads)
        try:
            return compile_lineage(lineage, given=given or (), threads=threads, timeout=timeout, memory=memory)
        except BudgetError as error:
            raise with_bounds(error, lineage, given or ()) from None
    if given or answer:
        option = "--given" if given else "--answer"
        raise Error(f"{path} is already compiled; pass {option} when compiling it. --evidence works on any circuit")
    return load(path, sources)


def selection_from(
    path: Path,
    question: Question,
    observed: dict[str, bool],
    probs: list[str] | None,
    answer: list[str] | None,
    given: list[str] | None,
    threads: int | None,
    timeout: float | None,
    memory: str | None,
) -> Bounds:
    """Answer a question from a circuit, or from a dump without compiling more of it than the question needs."""
    if is_circuit(path):
        circuit = circuit_from(path, probs, answer, given)
        if missing := circuit.notes.get("unfinished answers"):
            raise BudgetError(
                f"{path} lacks {missing:,} of its answers, which ran out of budget, so the best cannot be told;"
                " compile again with more"
            )
        values = circuit.evaluate(evidence=observed, threads=threads).scaled_probability
        return select_known(circuit.answers, values, question)
    lineage = read(path, probability_sources(probs), answer=answer or (), threads=threads)
    if observed:
        seen = tuple_literals(lineage.variables.positions(observed, "tuple")) ^ 1 ^ as_ints(list(observed.values()))
        lineage = replace(lineage, conditions=as_ints([*lineage.conditions, *seen]))
    return select(lineage, question, given=given or (), threads=threads, timeout=timeout, memory=memory)
