"""Stands in for ProbLog's compiled formulas, with their methods, their arguments and their exceptions.

ProbLog is imported only inside the functions. A script that imports this module first thus still gets all that its own
`import problog` sets up.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from lineagec.compiler.caching import Recent
from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError, Error, ImpossibleError
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import limited
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import Floats
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples
from lineagec.frontends.ground import distinct, within_range

from .formula import GroundFormula, Node, group_numbers
from .importing import running_problog

# A semiring that overrides none of these computes probabilities, whatever its `value` makes of the weights.
_OPERATIONS = "zero", "one", "plus", "times", "negate", "normalize", "pos_value", "neg_value", "result", "ad_complement"
_CIRCUITS_KEPT = 8  # There is one for each set of evidence. More would save compiling, and take memory.


def get_evaluatable(name: str | None = None, semiring: object = None) -> type[Evaluatable]:
    """Takes the arguments of ProbLog's function. The name of a back end is ignored."""
    return Evaluatable


class Evaluatable:
    """A ground formula that lineagec compiles. Every attribute that is not defined here is the formula's."""

    def __init__(self, formula: Any) -> None:
        self.formula = formula
        self._circuits = Recent[tuple[Circuit, list[int]]](_CIRCUITS_KEPT)

    @classmethod
    def create_from(cls, source: Any, **options: Any) -> Evaluatable:
        """From a program, a prepared database or a ground formula. ProbLog grounds it, and takes the options."""
        with running_problog():
            from problog.formula import LogicFormula

            return cls(LogicFormula.create_from(source.formula if isinstance(source, cls) else source, **options))

    createFrom = create_from

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "formula":
            raise AttributeError(name)
        return getattr(self.formula, name)

    def __len__(self) -> int:
        return len(self.formula)

    def __iter__(self) -> Any:
        return iter(self.formula)

    def evaluate(
        self, index: Node = None, semiring: Any = None, evidence: Any = None, weights: Any = None, **options: Any
    ) -> Any:
        """The probability of each query by its term, or of the one node `index`."""
        evaluator = self.get_evaluator(semiring, evidence, weights, **options)
        if index is not None:
            return evaluator.evaluate(index)
        return {name: evaluator.evaluate(node) for name, node, _ in evaluator.formula.labeled()}

    def get_evaluator(
        self,
        semiring: Any = None,
        evidence: Mapping[Any, bool | None] | None = None,
        weights: Mapping[Any, Any] | None = None,
        keep_evidence: bool = False,
        **options: Any,
    ) -> Any:
        """`evidence` gives new values to the atoms that were grounded as evidence, and `weights` to facts.

        Whatever is not a probability, such as a symbolic semiring, is handed to ProbLog's own compiler.
        """
        from problog.evaluator import SemiringLogProbability

        probabilities = self._probabilities(semiring, weights or {})
        if probabilities is None:
            from problog import get_evaluatable as problogs_own

            compiled = problogs_own(semiring=semiring).create_from(self.formula)
            return compiled.get_evaluator(semiring, evidence, weights, keep_evidence, **options)
        conditions = []
        for name, node, sign in self.formula.evidence_all():
            written = None if not sign or (evidence is not None and not keep_evidence) else sign > 0
            if (value := (evidence or {}).get(name, written)) is not None:
                conditions.append(node if value else self.formula.negate(node))
        return FormulaEvaluator(self, semiring or SemiringLogProbability(), tuple(conditions), probabilities)

    def _probabilities(self, semiring: Any, weights: Mapping[Any, Any]) -> dict[int, float] | None:
        """The probability of each atom, or None if the formula is more than facts with probabilities."""
        from problog.constraint import ConstraintAD
        from problog.evaluator import SemiringLogProbability, SemiringProbability

        semiring, formula = semiring or SemiringProbability(), self.formula
        if not all(isinstance(constraint, ConstraintAD) for constraint in formula.constraints()) or not any(
            all(getattr(type(semiring), name) is getattr(known, name) for name in _OPERATIONS)
            for known in (SemiringProbability, SemiringLogProbability)
        ):
            return None
        given = {node: weight for node, weight in formula.get_weights().items() if not formula.get_node(node).is_extra}
        new = {key if isinstance(key, int) else formula.get_node_by_name(key): value for key, value in weights.items()}
        probabilities = {}
        for node, weight in (given | new).items():
            if weight is True or not node or abs(node) not in given:  # True is the weight 1 for both truth values.
                return None
            p = 1.0 if weight is None else 0.0 if weight is False else semiring.result(semiring.value(weight))
            probabilities[abs(node)] = p if node > 0 else 1 - p
        return probabilities

    def circuit_for(self, nodes: tuple[Node, ...], conditions: tuple[Node, ...]) -> tuple[Circuit, list[int]]:
        """A circuit with an answer for each node, and the atom of the formula that each of its tuples stands for."""
        key = nodes, conditions, len(self.formula)
        if (found := self._circuits.get(key)) is None:
            needed, builder = GroundFormula(self.formula, nodes + conditions), Builder()
            atoms, count = needed.atoms.values(), len(nodes)
            names = distinct(Names.of("id", (str(atom.name) for atom in atoms)))
            leaves = builder.add_tuples(Tuples(names, np.zeros(len(atoms)), group_numbers([a.group for a in atoms])))
            with limited("compiling"):
                literals = needed.literals(builder, leaves, nodes + conditions)
                lineage = builder.finish(Names({"node": np.arange(count)}), literals[:count], literals[count:])
                found = compile_lineage(lineage), list(needed.atoms)
            self._circuits.keep(key, found)
        return found


class FormulaEvaluator:
    """A formula with its probabilities settled. A change of evidence counts from the next `propagate`."""

    def __init__(
        self, formula: Evaluatable, semiring: Any, conditions: tuple[Node, ...], probabilities: dict[int, float]
    ) -> None:
        self.formula, self.semiring, self._probabilities = formula, semiring, probabilities
        self._evidence = list(conditions)
        self._positions = {node: at for at, node in enumerate(dict.fromkeys(n for _, n, _ in formula.labeled()))}
        self.propagate()

    def propagate(self) -> None:
        self._conditions = tuple(self._evidence)
        self._of_queries, self._of_evidence = self._evaluated(tuple(self._positions))

    def evidence(self) -> Iterator[Node]:
        return (node for node in self._evidence if node != self.formula.TRUE)

    def has_evidence(self) -> bool:
        return bool(list(self.evidence()))

    def add_evidence(self, node: Node) -> None:
        self._evidence.append(node)

    def clear_evidence(self) -> None:
        self._evidence.clear()

    def evaluate(self, index: Node) -> float:
        if index in self._positions:
            return float(self._of_queries[self._positions[index]])
        return float(self._evaluated((index,))[0][0])

    evaluate_fact = evaluate

    def evaluate_evidence(self, recompute: bool = False) -> float:
        return self._of_evidence

    def _evaluated(self, nodes: tuple[Node, ...]) -> tuple[Floats, float]:
        """The probabilities of the nodes, and that of the evidence."""
        from problog.errors import InconsistentEvidenceError, InvalidValue

        try:
            circuit, atoms = self.formula.circuit_for(nodes, self._conditions)
            evaluation = circuit.evaluate(within_range([self._probabilities[atom] for atom in atoms]))
            return evaluation.probability, float(np.exp(evaluation.log_condition_probability))
        except ImpossibleError:
            raise InconsistentEvidenceError from None
        except BudgetError:
            raise
        except Error as error:
            raise InvalidValue(str(error)) from None
