"""Learning from a Lineage or a Circuit: compile what is labelled once, then optimise on the circuit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import Error, ImpossibleError
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.unfolding import as_lineage
from lineagec.compiler.limits import limited, limits_among
from lineagec.compiler.model.builder import copied
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Floats, Ints, as_ints, tuple_literals
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Role
from lineagec.frontends.inputs import Given, source_of
from lineagec.frontends.inputs.networks import Network
from lineagec.frontends.tables import ResultTable

from .examples import Examples, read_examples
from .labels import Labels, read_labels
from .networks import network_likelihood
from .objectives import Fit, Likelihood
from .parameters import Parameters, chosen_parameters
from .problem import Problem
from .results import Learned
from .settings import Settings


def learn(
    source: Any,
    labels: Any = None,
    *,
    weights: Any = None,
    examples: Any = None,
    tuples: Any = None,
    shared: Mapping[str, Iterable[object]] | None = None,
    given: Given = (),
    **options: Any,
) -> Learned:
    """Find probabilities under which the answers meet their `labels`, or the `examples` are likeliest.

    `source` is lineage, a circuit, the answers to a query, or formulas. `labels` is a mapping from answers to
    probabilities, a table `answer, label[, weight]`, or a number for each answer. `examples` is an evidence file, or a
    list of mappings from answers to True or False. `tuples` names those to learn, and `shared` maps a parameter's name
    to the tuples that have it; with neither, all are learned. `given` conditions every answer, as in `compile`.
    For a network, `examples` is a table with a column of states for each variable, and entries of 0 stay 0.

    The options are objective ("mse", "cross-entropy", "logical"), method ("auto", "descent", "lbfgs"), start, priors,
    prior_weight, tolerance, relative_tolerance, max_iterations, restarts, seed, threads, timeout and memory.
    """
    source = source_of(source, given)
    if source.tuples.scale is not None:
        raise Error(
            "these weights are not probabilities, so they cannot be learned; give each variable one from 0 to 1"
        )
    if isinstance(source, Network) and tuples is None and shared is None:
        tuples = source.tuples.have(Role.FACT) & (source.tuples.probability > 0)
    with limited("learning", **limits_among(options)):
        if isinstance(source, Network) and labels is None and examples is not None:
            return _learn_network(source, examples, weights, tuples, shared, options)
        data, settings = training_data(labels, weights, examples, options, source.answers), Settings.of(options)
        source = _picked(source, data.answers if isinstance(data, Labels) else data.observables)
        return learn_parameters(source, data, chosen_parameters(source.tuples, tuples, shared), settings)


def _learn_network(
    network: Network, examples: Any, weights: Any, tuples: Any, shared: Any, options: Mapping[str, Any]
) -> Learned:
    """The examples set the indicators, which are the last tuples, so the optimisers see only those before them."""
    if weights is not None or "objective" in options or options.get("method") == "descent":
        raise Error("examples for a network take no weights and no objective, and are learned with method='lbfgs'")
    settings = Settings.of(options)
    parameters, states = chosen_parameters(network.tuples, tuples, shared), len(network.state_literals)
    if (parameters.tuples >= len(network.tuples) - states).any():
        raise Error("only the entries of a network's tables can be learned from examples, and not its likelihoods")
    problem = network_likelihood(network, examples, replace(parameters, of_tuple=parameters.of_tuple[:-states]))
    learned = problem.solve(settings)
    return replace(learned, p=np.append(learned.p, np.ones(states)))


def training_data(
    labels: Any, weights: Any, examples: Any, options: Mapping[str, Any], answers: Names | None = None, goal: str = ""
) -> Labels | Examples:
    if (labels is None) == (examples is None):
        raise Error("learning needs either labels or examples, and not both")
    if examples is not None and (weights is not None or "objective" in options):
        raise Error("examples take no weights and no objective: their likelihood is what is maximised")
    return read_examples(examples) if labels is None else read_labels(labels, weights, answers, goal)


def learn_parameters(
    source: Lineage | Circuit, data: Labels | Examples, parameters: Parameters, settings: Settings
) -> Learned:
    """`source` has an answer for each label, or for each observable of the examples, in their order."""
    if isinstance(data, Examples):
        problem = _likelihood(_as_lineage(source), data, parameters, settings)
    elif settings.objective == "logical":
        problem = _logical(source, data, parameters)
    else:
        circuit = _compiled(source)
        fit = Fit(circuit, data.targets, data.weights, settings.objective == "cross-entropy")
        problem = Problem(fit, parameters, source.tuples, lambda p: _compared(data, circuit, p), settings.objective)
    return problem.solve(settings)


def _picked(source: Lineage | Circuit, names: Names) -> Lineage | Circuit:
    """Keep only the answers with these names. A name that no answer has is looked up among the tuples."""
    positions = source.answers.find(names)
    if (absent := np.flatnonzero(positions < 0)).size:
        leaves = source.variables.find(names.take(absent))
        source.answers.positions(names.take(absent[leaves < 0][:1]), "answer")
        lineage = _as_lineage(source)
        roots: Ints = np.append(lineage.roots, as_ints([0]))[positions]
        roots[absent] = tuple_literals(leaves)
        return replace(lineage, answers=names, roots=roots, helper=np.zeros(len(names), bool))
    return source.take(positions)


def _logical(source: Lineage | Circuit, labels: Labels, parameters: Parameters) -> Problem:
    if len(soft := np.flatnonzero((labels.targets != 0) & (labels.targets != 1))):
        name, target = labels.answers[soft[0]], labels.targets[soft[0]]
        raise Error(f"the logical objective takes labels 0 and 1, but {name!r} has {target}; use mse or cross-entropy")
    if np.ptp(labels.weights):
        raise Error("the logical objective takes no weights; use mse or cross-entropy")
    lineage = _as_lineage(source)
    builder, roots, conditions = copied(lineage, lineage.roots)
    together = builder.all_of([roots ^ as_ints(labels.targets == 0)])
    circuit = _compiled(builder.finish(Names.of("answer", ["all labels"]), together, conditions))
    inside = parameters.spread(parameters.inside(parameters.filled())[0], source.tuples.probability)
    if np.isinf(circuit.evaluate(inside).log_probability[0]):
        raise ImpossibleError("no world meets all the labels; the objectives mse and cross-entropy find a compromise")

    def describe(p: Floats) -> ResultTable:
        return _compared(labels, _compiled(source), p)

    return Problem(Fit(circuit, np.ones(1), np.ones(1), True), parameters, source.tuples, describe, "logical")


def _likelihood(lineage: Lineage, examples: Examples, parameters: Parameters, settings: Settings) -> Problem:
    term: Fit | Likelihood
    if examples.dense and settings.method != "descent":
        indicated, rows = examples.with_indicators(lineage)
        term = Likelihood(_compiled(indicated), rows, examples.counts)
    else:
        circuit = _compiled(examples.conjunctions(lineage))
        term = Fit(circuit, np.ones(len(examples.counts)), examples.counts, True)

    def describe(p: Floats) -> ResultTable:
        logs = term.log_likelihoods(p) if isinstance(term, Likelihood) else term.circuit.evaluate(p).log_probability
        return ResultTable({"example": examples.first, "count": examples.counts.astype(int), "log_likelihood": logs})

    return Problem(term, parameters, lineage.tuples, describe, "likelihood")


def _compared(labels: Labels, circuit: Circuit, p: Floats) -> ResultTable:
    return ResultTable({**labels.answers.columns, "label": labels.targets, "probability": circuit.probability(p)})


def _compiled(source: Lineage | Circuit) -> Circuit:
    return source if isinstance(source, Circuit) else compile_lineage(source)


def _as_lineage(source: Lineage | Circuit) -> Lineage:
    return as_lineage(source) if isinstance(source, Circuit) else source
