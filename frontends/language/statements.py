"""Decides what a term means: a fact, a rule, a constraint, evidence or a query."""

from __future__ import annotations

import re
from dataclasses import replace
from decimal import Context, Decimal
from itertools import chain, count

from lineagec.compiler.errors import Error

from .constants import DECIMAL, LongProbability, read_probability, respell, text_of
from .errors import MayNeedProlog, NeedsProlog
from .functions import COMPARISONS, FUNCTIONS
from .marks import LEARNED
from .predicates import Predicate
from .syntax import (
    ALWAYS,
    NEVER,
    And,
    Atom,
    Builtin,
    Clause,
    Constant,
    Constraint,
    EvidenceStatement,
    Expression,
    Goal,
    Head,
    Not,
    Operation,
    Or,
    Place,
    Query,
    Source,
    Statement,
    Term,
    Variable,
    When,
    WorldWeight,
    outside_negation,
    variables_in,
)
from .terms import ParsedTerm, read_term

TERM_ORDERS = {"@<": "<", "@>": ">", "@=<": "<=", "@>=": ">="}
TYPE_TESTS = ("atom", "atomic", "float", "integer", "number")
_TRUTHS: dict[str, Goal] = {"true": ALWAYS, "fail": NEVER, "false": NEVER}
BUILT_IN = {"between": 3, "succ": 2} | dict.fromkeys(TYPE_TESTS, 1)
RESERVED = (*_TRUTHS, *BUILT_IN, "evidence", "not", "query", "world_weight")
_DIRECTIVES = "query/1", "evidence/1", "evidence/2", "world_weight/1"
_ONLY_PROBLOG = re.compile("a(cosh|sinh|tanh?)|erfc?|exp|float_(integer|fractional)_part|l?gamma")
_WIDE = Context(prec=400)  # This holds 1 less the smallest double.
_EXACT = {"+": _WIDE.add, "-": _WIDE.subtract, "*": _WIDE.multiply}
TRUE, FALSE = Constant("true"), Constant("false")


def read_statement(source: Source, start: int) -> tuple[Statement, int]:
    """The statement that begins at `start`, and where it ends."""
    node, end = read_term(source, start)
    return _Reader(source, start).statement(node), end


def read_goal(text: str, origin: str = "the query") -> tuple[Goal, Place]:
    """A goal is written as the body of a rule is, with or without a full stop."""
    source = goal_source(text, origin)
    node, end = read_term(source, 0)
    if end < len(source.text):
        raise Place(source, end).error("give one goal; join several with commas")
    return _Reader(source, 0).goal(node), Place(source, 0)


def goal_source(text: str, origin: str = "the query") -> Source:
    """A goal as the text of a clause."""
    if not text.strip():
        raise Error(f"{origin} is empty; write a goal such as p(X)")
    return Source(origin, re.sub(r"^(\s*)\?-", r"\1  ", text).rstrip().removesuffix(".") + "\n.")


def _is(node: ParsedTerm, *operators: str) -> bool:
    return node.kind == "operator" and node.text in operators


def _signature(node: ParsedTerm) -> str:
    return f"{node.text}/{len(node.children)}" if node.kind in ("name", "call") else ""


def _decimal(node: ParsedTerm) -> Decimal | None:
    """The exact value of a decimal number, or of sums and products of them such as 1 - 1e-20."""
    if node.kind == "number":
        return Decimal(node.text) if re.fullmatch(DECIMAL, node.text) else None
    if not _is(node, *_EXACT) or len(node.children) != 2:
        return None
    left, right = map(_decimal, node.children)
    return None if left is None or right is None else _EXACT[node.text](left, right)


class _Reader:
    def __init__(self, source: Source, start: int) -> None:
        self.source, self.start = source, start
        self.wildcards = count()

    def place(self, node: ParsedTerm) -> Place:
        return Place(self.source, self.start + node.offset)

    def statement(self, node: ParsedTerm) -> Statement:
        place = self.place(node)
        if not _is(node, ":-", "<-"):
            return self.headed(node, ALWAYS, place)
        *head, body = node.children
        return self.headed(head[0], self.goal(body), place) if head else Constraint(self.goal(body), place)

    def headed(self, head: ParsedTerm, body: Goal, place: Place) -> Statement:
        match _signature(head):
            case "query/1":
                return Query(*self.literal(head.children[0]), body)
            case "evidence/1" | "evidence/2":
                atom, negated = self.literal(head.children[0])
                truth = self.term(head.children[1]) if head.children[1:] else TRUE
                if truth not in (TRUE, FALSE) and (negated or isinstance(truth, Constant)):
                    kind = MayNeedProlog if truth == Constant("none") else Error  # ProbLog ignores such evidence.
                    raise self.place(head.children[1]).error(f"evidence is true or false, not {truth}", kind)
                return EvidenceStatement(atom, (FALSE if truth == TRUE else TRUE) if negated else truth, body)
            case "world_weight/1":
                return WorldWeight(self.expression(head.children[0]), body, place)
        parts = head.children if _is(head, ";", ",") else (head,)
        if _is(head, ",") and parts[0].kind == "number":
            raise place.error("write a probability with a decimal point, as in 0.5")
        heads = tuple(map(self.head, parts))
        if _is(head, ";") and not all(each.uncertain for each in heads):
            raise place.error("each alternative needs a probability, as in 0.3::a; 0.7::b")
        keys = {head.keys for head in heads if head.learnable}
        if len(keys) > 1:
            raise place.error("the t(...) marks of one clause must have the same variables after their starts")
        for key in variables_in(*chain(*keys)):
            if key not in variables_in(*(head.atom for head in heads), *outside_negation(body)):
                raise place.error(f"{key} is in t(...), so it must be in the head or the body too")
        return Clause(heads, body, place, conjoined=_is(head, ","))

    def head(self, node: ParsedTerm) -> Head:
        label, node = node.children if _is(node, "::") else (None, node)
        inside = node.children[0] if _is(node, "\\+", "not", "@") else node
        if _signature(inside) in _DIRECTIVES:
            raise self.place(inside).error(f"{inside.text} stands alone as a head, with no probability, sign or time")
        atom, negated = self.literal(node, in_head=True)
        if label is None:
            return Head(atom, negated=negated)
        if label.kind != "call" or label.text != "t":
            return self.with_probability(Head(atom, negated=negated), label)
        (start, *keys), learned = label.children, list[tuple[str, float]]()
        if start.kind == "call" and start.text == LEARNED:
            start, *pairs = start.children
            if len(pairs) % 2 or any(value.kind != "number" for value in pairs[1::2]):
                raise self.place(label).error(f"{LEARNED}(...) has a start, and then a probability after each key")
            learned = [(text_of(key.text), float(p.text)) for key, p in zip(pairs[::2], pairs[1::2], strict=True)]
        head = Head(atom, None, True, negated, tuple(map(self.term, keys)), tuple(learned))
        return head if start.text == "_" else self.with_probability(head, start)

    def with_probability(self, head: Head, label: ParsedTerm) -> Head:
        probability = self.expression(label)
        if isinstance(probability, Constant) and probability.kind not in ("integer", "float"):
            raise self.place(label).error(f"a probability is a number, not {probability}")
        if (exact := _decimal(label)) is None or not 0 <= exact <= 1:
            return replace(head, probability=probability)
        value = read_probability(exact)
        digits = value.digits if isinstance(value, LongProbability) else None
        return replace(head, probability=Constant(repr(float(value))), digits=digits)

    def literal(self, node: ParsedTerm, in_head: bool = False) -> tuple[Atom, bool]:
        negated = _is(node, "\\+", "not")
        inside = node.children[0] if negated else node
        if self.builtin(inside) is not None:
            raise self.place(inside).error(f"{inside.text} is built in, and cannot stand here", MayNeedProlog)
        return self.atom(inside, in_head), negated

    def goal(self, node: ParsedTerm) -> Goal:
        if _is(node, ",", ";"):
            return (And if node.text == "," else Or)(tuple(map(self.goal, node.children)))
        if _is(node, "\\+", "not"):
            return Not(self.goal(node.children[0]))
        builtin = self.builtin(node)
        return self.atom(node) if builtin is None else builtin

    def builtin(self, node: ParsedTerm) -> Goal | None:
        place, operands, signature = self.place(node), node.children, _signature(node)
        if node.kind == "name" and node.text in _TRUTHS:
            return _TRUTHS[node.text]
        if _is(node, "=", "==", "\\=", "\\=="):
            return Builtin("=" if node.text[0] == "=" else "\\=", tuple(map(self.term, operands)), place)
        if _is(node, *TERM_ORDERS) or (node.text in TYPE_TESTS and len(operands) == 1):
            return Builtin(node.text, tuple(map(self.term, operands)), place)
        if _is(node, *COMPARISONS):
            return Builtin(node.text, tuple(map(self.expression, operands)), place)
        if _is(node, "is"):
            return Builtin("is", (self.term(operands[0]), self.expression(operands[1])), place, rounds=True)
        if signature == "between/3":
            return Builtin("between", (self.term(operands[2]), *map(self.expression, operands[:2])), place)
        if signature == "succ/2":
            return Builtin("succ", tuple(map(self.term, operands)), place)
        return None

    def atom(self, node: ParsedTerm, in_head: bool = False) -> Atom:
        if _is(node, "@"):
            return self.dated(node, in_head)
        if node.kind == "variable" or (node.kind == "call" and (node.text[0].isupper() or node.text[0] == "_")):
            raise self.place(node).error(
                f"{node.text} is a variable; a predicate's name starts in lower case", MayNeedProlog
            )
        if node.kind == "existential":
            raise self.place(node).error("write \\+ for 'not'; the cut (!) is not supported")
        if node.kind not in ("name", "call"):
            raise self.place(node).error(f"an atom such as p(X) is expected, not {node.text!r}", MayNeedProlog)
        arguments = tuple(self.term(child, in_head) for child in node.children)
        return Atom(Predicate(respell(node.text), len(arguments)), arguments, self.place(node))

    def dated(self, node: ParsedTerm, in_head: bool) -> Atom:
        inside, *times = node.children
        when: When = None if times[1:] else "at"
        if times[2:]:
            word, *times = times
            if word.text not in ("sometime", "throughout"):
                raise self.place(word).error(f"sometime or throughout may stand before an interval, not {word.text}")
            when = "sometime" if word.text == "sometime" else "throughout"
        atom, ends = self.atom(inside, in_head), [*map(self.expression, times)]
        if atom.interval or (when and in_head):
            raise self.place(node).error("one interval is expected here, as in p(X)@[Start, End)")
        return replace(atom, interval=(ends[0], ends[-1]), when=when)

    def term(self, node: ParsedTerm, in_head: bool = False) -> Term:
        if node.kind == "existential":
            if not in_head or not node.text[0].isupper():
                raise self.place(node).error("! stands only before a variable in the head of a rule")
            return Variable(node.text, existential=True)
        if node.kind == "variable":
            return Variable(f"_#{next(self.wildcards)}" if node.text == "_" else node.text)
        if node.children:
            shown = f"{node.text}(...)" if node.kind == "call" else f"made with {node.text} (`is` would compute it)"
            raise self.place(node).error(f"the compound term {shown} needs Prolog", NeedsProlog)
        if re.fullmatch(r"0[0-9]+|[0-9]+\.[0-9]+0", node.text):
            self.source.padded.setdefault(node.text, self.start + node.offset)
        try:
            return Constant(respell(node.text))
        except ValueError as error:
            kind = MayNeedProlog if node.text.lstrip("-").isdigit() else Error
            raise self.place(node).error(f"{node.text[:40]} is not a valid number or date: {error}", kind) from None

    def expression(self, node: ParsedTerm) -> Expression:
        if not node.children:
            return self.term(node)
        if node.text == ",":
            raise self.place(node).error("a pair is not a value; an interval is written [START, END)")
        if (node.text, len(node.children)) not in FUNCTIONS:
            known = ", ".join(dict.fromkeys(name for name, _ in FUNCTIONS if re.match("[a-z]", name)))
            message = f"{node.text}/{len(node.children)} is not arithmetic; there are {known}"
            raise self.place(node).error(message, MayNeedProlog if _ONLY_PROBLOG.fullmatch(node.text) else Error)
        return Operation(node.text, tuple(map(self.expression, node.children)))
