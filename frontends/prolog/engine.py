"""ProbLog's engine, with our limits, our arithmetic, calls to tables, and our compiler behind `subquery`."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from problog import engine_builtin
from problog.engine_builtin import check_mode, term2str_noquote
from problog.engine_stack import BooleanBuiltIn, SimpleProbabilisticBuiltIn, StackBasedEngine
from problog.engine_unify import UnifyError, unify_value
from problog.errors import GroundingError, NonGroundQuery, ProbLogError
from problog.formula import LogicFormula
from problog.logic import Term, is_ground, term2list

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import Error
from lineagec.compiler.limits import current
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.names import Names
from lineagec.compiler.options import option
from lineagec.frontends.ground import MAX_COMPUTED_ATOMS

from .arithmetic import number, rounded, value_of
from .clauses import ClauseDatabase
from .coins import CoinEncoder
from .formula import GroundFormula, Node
from .tables import ROW

_OUR_SEMIRINGS = '"prob"', '"logprob"'  # Both give probabilities. A subquery in any other is left to ProbLog.
_MAX_NESTED_CALLS = 20_000  # ProbLog takes about six seconds to get this deep, which an endless recursion must wait.
_FRAMES_PER_CALL = 3  # A recursive call takes about this many entries of the engine's stack.
_MOST_ARGUMENTS = 9  # ProbLog defines try_call and its predicates for output with up to this many arguments.


class EngineFormula(LogicFormula):
    def add_name(self, name: Term, key: Node, label: str | None = None, keep_name: bool = False) -> None:
        """Do nothing. ProbLog would rename the atom of a fact after any rule that is equivalent to it."""


class Engine(StackBasedEngine):
    def __init__(self) -> None:
        super().__init__()
        self._limits = current()
        self._most_atoms = self._limits.max_atoms or MAX_COMPUTED_ATOMS
        self._most_calls = self._limits.max_atoms or _MAX_NESTED_CALLS

    def instances(self, clauses: ClauseDatabase, goal: Term, formula: EngineFormula, **scope: Any) -> dict[Term, Node]:
        """The instances of an atom, or of a negated one, that ProbLog finds, each with its node in the formula."""
        if not isinstance(goal, Term) or goal.is_constant():
            raise GroundingError("a query or evidence must be an atom, not a number or a variable")
        if goal.is_negated() or goal.signature in ("not/1", "\\+/1"):
            inside = self.instances(clauses, goal.args[0], formula, **scope)
            return {-atom: formula.negate(node) for atom, node in inside.items()}
        proofs = defaultdict(list)
        for arguments, node in self.proofs(clauses, goal, formula, **scope):
            if not is_ground(*arguments) and formula.is_probabilistic(node):
                raise NonGroundQuery(goal, clauses.lineno(goal.location))
            proofs[goal.with_args(*arguments)].append(node)
        return {atom: formula.add_or(nodes) for atom, nodes in proofs.items()} or {goal: formula.FALSE}

    def proofs(
        self, clauses: ClauseDatabase, atom: Term, formula: EngineFormula, **scope: Any
    ) -> list[tuple[Any, Node]]:
        """The arguments and the node of each way in which an atom holds."""
        return list(self._ground(clauses, atom, formula, silent_fail=False, **scope)[1])

    # ProbLog calls the methods from here on.

    def prepare(self, clauses: ClauseDatabase) -> ClauseDatabase:
        clauses.engine = self
        self._process_directives(clauses)
        return clauses

    def load_builtins(self) -> None:
        super().load_builtins()
        self.add_simple_builtin("is", 2, _is)
        self.add_builtin(ROW, 1, SimpleProbabilisticBuiltIn(_row))
        for arity in 2, 3, 5:
            self.add_simple_builtin("subquery", arity, _subquery)
            self.add_simple_builtin("subquery_in_scope", arity + 1, _subquery_in_scope)
        self.add_builtin("nl", 0, _printer("\n"))
        for arity in range(1, _MOST_ARGUMENTS + 1):
            self.add_builtin("try_call", arity, _try_call)
            for name, end in ("write", ""), ("writeln", "\n"), ("writenl", "\n"):
                self.add_builtin(name, arity, _printer(end))

    def eval_define(self, **call: Any) -> Any:
        if self.pointer > self._most_calls * _FRAMES_PER_CALL:
            raise self._endless(call["node"], call["database"], f"{self._most_calls:,} nested calls")
        return super().eval_define(**call)

    def eval_builtin(self, **call: Any) -> Any:
        self._limits.check()
        try:
            return super().eval_builtin(**call)
        except (ProbLogError, ArithmeticError, TypeError, ValueError) as error:
            if getattr(error, "location", None) or not call.get("call_origin"):
                raise
            message = error.base_message if isinstance(error, ProbLogError) else f"{call['call_origin'][0]}: {error}"
            raise GroundingError(message, call["database"].lineno(call["call_origin"][1])) from None

    def _clone_context(self, *arguments: Any, **options: Any) -> Any:
        """The engine calls this whenever a call returns a result."""
        if self.cycle_root is not None and len(self.cycle_root.results) > self._most_atoms:
            raise self._endless(self.cycle_root.node, self.cycle_root.database, f"{self._most_atoms:,} atoms")
        return super()._clone_context(*arguments, **options)

    def _endless(self, predicate: Any, clauses: ClauseDatabase, limit: str) -> Error:
        return clauses.root.place(predicate).error(
            f"grounding {predicate.functor} passed the limit of {limit} and seems endless; "
            f"bound the recursion, or raise the limit with {option('max_atoms')}"
        )

    def printStack(self, pointer: int | None = None) -> None:
        """Keep the engine's stack off the standard output when it fails."""


@contextmanager
def translating_errors() -> Iterator[None]:
    """In the block, whatever goes wrong in ProbLog or in Python code that it calls becomes an `Error`."""
    try:
        yield
    except (Error, TimeoutError, MemoryError):
        raise
    except ProbLogError as error:
        message, place = error.base_message, error.location
        if type(error).__name__ == "UnknownClause":
            message = f"unknown predicate {error.signature}: no fact, rule or table defines it"
        elif type(error).__name__ == "NegativeCycle":
            message = "negation runs in a cycle, so the program has no single meaning"
        elif type(error).__name__ == "NonGroundProbabilisticClause":
            message = "this probabilistic clause is called with a variable that has no value"
        has_place = isinstance(place, tuple) and len(place) == 3 and place[0]
        raise Error(f"{place[0]}, line {place[1]}, column {place[2]}: {message}" if has_place else message) from None
    except RecursionError:
        raise Error("the program nests terms or calls deeper than ProbLog's engine can follow") from None
    except Exception as error:
        raise Error(f"ProbLog's engine failed on this program ({type(error).__name__}: {error})") from error


def _is(result: Any, expression: Term, engine: Engine, **call: Any) -> list[tuple[Term, Term]]:
    check_mode((result, expression), ["*g"], functor="is", **call)
    value = value_of(expression, engine.functions)
    computed = number(rounded(value) if expression.args else value)
    return [(computed, expression)] if value is not None and _unifies(result, computed) else []


def _unifies(result: Any, value: Term) -> bool:
    """The result of a built-in is already bound when one answer is explained or labelled."""
    try:
        unify_value(result, value, {})
    except UnifyError:
        return False
    return True


def _try_call(goal: Term, *more: Term, **call: Any) -> Any:
    """Fail if the goal is faulty. ProbLog's own version also swallows Ctrl-C and timeouts, and so loses answers."""
    try:
        return engine_builtin._builtin_call(goal, more, **call)
    except (Error, TimeoutError, MemoryError):
        raise
    except Exception:
        return True, call["callback"].notifyComplete()


def _row(atom: Term, database: ClauseDatabase, target: EngineFormula, **_: Any) -> list[tuple[tuple[Term], int]]:
    assert database.root.tables is not None
    return [((row,), node) for row, node in database.root.tables.matches(atom, target)]


def _printer(end: str) -> Any:
    """A program's output goes to the standard error, so that it does not mix with the table of answers."""

    def write(*terms: Any, **_: Any) -> bool:
        print(*map(term2str_noquote, terms), end=end, file=sys.stderr)
        return True

    return BooleanBuiltIn(write)


def _subquery(goal: Term, result: Any, *more: Term, **call: Any) -> Any:
    if more[1:] and str(more[1]) not in _OUR_SEMIRINGS:
        return engine_builtin._builtin_subquery(goal, result, *more, **call)
    check_mode((goal, result, *more), ["c*Lgg"[: 2 + len(more)]], functor="subquery")
    return [(atom, p, *more) for atom, p in _probabilities(call["database"], goal, more) if _unifies(result, p)]


def _subquery_in_scope(scope: Term, goal: Term, result: Any, *more: Term, **call: Any) -> Any:
    if more[1:] and str(more[1]) not in _OUR_SEMIRINGS:
        return engine_builtin._builtin_subquery_in_scope(scope, goal, result, *more, **call)
    check_mode((scope, goal, result, *more), ["gc*Lgg"[: 3 + len(more)]], functor="subquery")
    found = _probabilities(call["database"], goal, more, include=engine_builtin._build_scope(scope))
    return [(scope, atom, p, *more) for atom, p in found if _unifies(result, p)]


def _probabilities(
    clauses: ClauseDatabase, goal: Term, more: tuple[Term, ...], **scope: Any
) -> Iterator[tuple[Term, Term]]:
    """Each instance of the goal with its probability, given the list of evidence that `more` may start with."""
    engine, formula, builder = Engine(), EngineFormula(), Builder()
    answers, evidence = engine.instances(clauses, goal, formula, **scope), term2list(more[0], False) if more else []
    roots = [*answers.values(), *(n for e in evidence for n in engine.instances(clauses, e, formula, **scope).values())]
    needed = GroundFormula(formula, roots)
    coins = CoinEncoder(builder, needed.atoms, clauses.root, None)
    if coins.decisions:
        raise GroundingError(f"the subquery {goal} depends on the decision {coins.decisions[0].atom}")
    literals = needed.literals(builder, coins.literals, roots)
    lineage = builder.finish(Names.of("answer", map(str, answers)), literals[: len(answers)], literals[len(answers) :])
    return zip(answers, (number(rounded(p)) for p in compile_lineage(lineage).probability().tolist()), strict=True)
