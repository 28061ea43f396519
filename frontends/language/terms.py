"""Reads one clause as a term, with Lark."""

from __future__ import annotations

import re
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from lineagec.compiler.errors import Error

from .constants import QUOTED
from .errors import MayNeedProlog, NeedsProlog
from .syntax import Place, Source

if TYPE_CHECKING:
    from lark import Lark, Token

# Syntax trees are walked by recursion, and this depth stays well inside Python's stack.
MAX_NESTING = 100
_CLAUSE = re.compile(rf"(?:{QUOTED}|%[^\n]*|/\*.*?\*/|(?<![A-Za-z_)])\.\d|[^.])*+\.?", re.DOTALL)
_DIRECTIVE = re.compile(
    r":-\s*(?:(use_module|consult|module|unknown|nocache)|(ensure_loaded|load_external|initialization|set_prolog_flag"
    r"|op|(?:table|dynamic|discontiguous)(?=[\s(]+\w+/\d)))\b"
)
_PROLOG = re.compile(
    r"(?P<a_list>\[)|(?P<a_decision>\?\s*::)|(?P<a_compound_term>=\.\.|(?<==)\.\.)|(?<=[\w)\]])(?P<a_scope>:)(?=[\w(\[])"
)
_NUMBER_BEFORE = re.compile(r"(?<!\w)\d+\Z")
_ADVICE_UNLESS_PROLOG = {  # ProbLog gives these signs a meaning, but they are likelier to be mistakes.
    "|": "write ; for 'or'",
    **dict.fromkeys(("#", "//"), "a comment starts with %, or stands between /* and */"),
}
_ADVICE = {
    "]": "an interval excludes its end, and is written [START, END)",
    "!": "the cut (!) is not supported; use \\+ to keep the cases apart",
    "->": "if-then-else (->) is not supported; write (If, Then ; \\+ If, Else)",
    "!=": "write \\= for 'differs from'",
    "<=": "write =< for 'at most'",
    "'": "this quote is not closed on its line",
    '"': "this quote is not closed on its line",
    "/*": "this comment is not closed",
    "~": "write \\+ for 'not'",
    "&": "write a comma for 'and'",
    "()": "an atom without arguments has no brackets",
    ":": "':' cannot stand here; a probability is followed by :: as in 0.5::a, and a rule has :- after its head",
    **dict.fromkeys("\u2018\u2019\u201c\u201d", "write straight quotes, ' or \", for these typographic ones"),
    "?-": "write query(...) to ask a question",
}


class ParsedTerm(NamedTuple):
    """A name, number or variable as written, or a functor or operator with its operands."""

    kind: Literal["name", "number", "variable", "existential", "call", "operator"]
    text: str
    offset: int
    children: tuple[ParsedTerm, ...] = ()
    depth: int = 0


def read_term(source: Source, start: int) -> tuple[ParsedTerm, int]:
    """The clause that begins at `start`, with offsets counted from there, and where it ends."""
    from lark import UnexpectedInput, UnexpectedToken

    if directive := _DIRECTIVE.match(source.text, start):
        if directive[1]:
            raise Place(source, start).error(f"the directive {directive[1]} needs Prolog", NeedsProlog)
        raise Place(source, start).error(f"directives such as {directive[2]} are not supported; remove this line")
    clause = _CLAUSE.match(source.text, start)
    assert clause is not None
    try:
        node = _parser().parse(clause[0])
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise Place(source, start).error("this clause does not end; add a full stop") from None
        raise _refusal(Place(source, start + (error.pos_in_stream or 0))) from None
    assert isinstance(node, ParsedTerm)
    if node.depth > MAX_NESTING:
        raise Place(source, start).error(f"this clause nests deeper than the limit of {MAX_NESTING} levels")
    return node, clause.end()


def _refusal(place: Place) -> Error:
    """The error for text that the grammar cannot read from here on."""
    text, offset = place.source.text, place.offset
    before = text[max(offset - 80, 0) : offset]
    if (construct := _PROLOG.match(text, offset)) and not (construct["a_scope"] and _NUMBER_BEFORE.search(before)):
        return place.error(f"{str(construct.lastgroup).replace('_', ' ')} needs Prolog", NeedsProlog)
    advice = _ADVICE | _ADVICE_UNLESS_PROLOG
    for sign in sorted(advice, key=len, reverse=True):
        if text.startswith(sign, offset) or (len(sign) > 1 and text.startswith(sign, offset - 1)):
            has_meaning = sign in _ADVICE_UNLESS_PROLOG or (sign == ":" and "library(scope)" in text)
            return place.error(advice[sign], MayNeedProlog if has_meaning else Error)
    if before.rstrip().endswith("!"):
        return place.error(_ADVICE["!"])
    found = re.compile(r"\w{1,40}|.", re.DOTALL).match(text, offset)
    assert found is not None
    if found[0] == ".":
        return place.error("the clause ends too early; is a bracket still open?", MayNeedProlog)
    missing = "; is a comma or a full stop missing before it?" if found[0][0].isalnum() else ""
    return place.error(f"{found[0]!r} cannot stand here{missing}", MayNeedProlog)


@cache
def _parser() -> Lark:
    from lark import Lark

    # The tables are kept with the bytecode, and are trusted as far as it is. Lark builds them if it cannot keep them.
    grammar, tables = Path(__file__).with_name("grammar.lark"), Path(cache_from_source(__file__)).with_suffix(".lalr")
    return Lark(grammar.read_text("utf-8"), parser="lalr", transformer=_Nodes(), cache=str(tables))


def _applied(
    kind: Literal["call", "operator"], text: str, offset: int | None, children: list[ParsedTerm]
) -> ParsedTerm:
    return ParsedTerm(kind, text, offset or 0, tuple(children), 1 + max(child.depth for child in children))


class _Nodes:
    """Lark calls the method that is named after each rule of the grammar, as it parses."""

    def name(self, parts: list[Token]) -> ParsedTerm:
        (token,) = parts
        return ParsedTerm(
            "variable" if token[0] == "_" or token[0].isupper() else "name", str(token), token.start_pos or 0
        )

    def number(self, parts: list[Token]) -> ParsedTerm:
        return ParsedTerm("number", str(parts[0]), parts[0].start_pos or 0)

    def existential(self, parts: list[Token]) -> ParsedTerm:
        return ParsedTerm("existential", str(parts[0]), parts[0].start_pos or 0)

    def call(self, parts: tuple[Token, *tuple[ParsedTerm, ...]]) -> ParsedTerm:
        name, *arguments = parts
        return _applied("call", str(name), name.start_pos, arguments)

    def infix(self, parts: tuple[ParsedTerm, Token, ParsedTerm]) -> ParsedTerm:
        left, operator, right = parts
        return _applied("operator", str(operator), left.offset, [left, right])

    def prefix(self, parts: tuple[Token, ParsedTerm]) -> ParsedTerm:
        operator, operand = parts
        if operator == "-" and operand.kind == "number" and operand.text[0] != "-":
            return ParsedTerm("number", "-" + operand.text, operator.start_pos or 0)
        return _applied("operator", str(operator), operator.start_pos, [operand])

    def conjunction(self, parts: list[ParsedTerm]) -> ParsedTerm:
        return _applied("operator", ",", parts[0].offset, parts)

    def disjunction(self, parts: list[ParsedTerm]) -> ParsedTerm:
        return _applied("operator", ";", parts[0].offset, parts)

    def timed(self, parts: list[ParsedTerm | Token]) -> ParsedTerm:
        nodes = [part if isinstance(part, ParsedTerm) else self.name([part]) for part in parts]
        return _applied("operator", "@", nodes[0].offset, nodes)
