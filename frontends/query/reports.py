"""An evaluation as tables."""

from __future__ import annotations

import numpy as np

from lineagec.compiler.evaluate.evaluation import Evaluation
from lineagec.compiler.model.tuples import Role
from lineagec.frontends.tables import ResultTable


def probability_table(evaluation: Evaluation) -> ResultTable:
    """Each answer with its probability, or with its count where the tuples have weights."""
    heading = "probability" if evaluation.circuit.tuples.scale is None else "count"
    return ResultTable.of(evaluation.circuit.answers, {heading: evaluation.scaled_probability})


def gradient_table(evaluation: Evaluation) -> ResultTable:
    """Each answer's derivative by each tuple that it depends on."""
    circuit, values = evaluation.circuit, evaluation.scaled_gradient
    matrix = evaluation.gradient
    answers = circuit.answers.take(np.repeat(np.arange(len(circuit.answers)), np.diff(matrix.indptr)))
    table = ResultTable.of(answers, {**circuit.variables.take(matrix.indices).columns, "value": values})
    table.about(circuit.variables, list(table.columns)[-2])
    return table if circuit.tuples.role is None else table.take(~circuit.tuples.have(Role.INDICATOR)[matrix.indices])


def posterior_table(evaluation: Evaluation) -> ResultTable:
    """The tuples that the answers or the conditions depend on, with their probabilities given the conditions."""
    chosen = evaluation.circuit.depends_on()
    chosen = chosen[~evaluation.circuit.tuples.have(Role.INDICATOR)[chosen]]
    values = {"probability": evaluation.scaled_posterior[chosen]}
    table = ResultTable.of(evaluation.circuit.variables.take(chosen), values)
    return table.about(evaluation.circuit.variables, list(table.columns)[-2])
