"""Reads one clause as a term, with Lark."""

from __future__ import annotations

import re
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from .constants import QUOTED
from .syntax import Place, Source

if TYPE_CHECKING:
    from lark import Lark, Token

MAX_NESTING = 100
_CLAUSE = re.compile(rf"(?:{QUOTED}|%[^\n]*|/\*.*?\*/|(?<![A-Za-z_)])\.\d|[^.])*+\.?", re.DOTALL)
_DIRECTIVE = re.compile(
    r":-\s*(use_module|consult|module|ensure_loaded|load_external|initialization|set_prolog_flag|unknown|op"
    r"|(?:table|dynamic|discontiguous)(?=[\s(]+\w+/\d))\b"
)
_ADVICE = {
    "[": "lists are not supported; give each element a fact or a row of its own",
    "]": "an interval excludes its end, and is written [START, END)",
    "!": "the cut (!) is not supported; use \\+ to keep the cases apart",
    "->": "if-then-else (->) is not supported; write (If, Then ; \\+ If, Else)",
    "!=": "write \\= for 'differs from'",
    "<=": "write =< for 'at most'",
    "=..": "compound terms (=..) are not supported",
    "'": "this quote is not closed on its line",
    '"': "this quote is not closed on its line",
    "/*": "this comment is not closed",
    "~": "write \\+ for 'not'",
    "&": "write a comma for 'and'",
    "|": "write ; for 'or'",
    "()": "an atom without arguments has no brackets",
    ":": "':' cannot stand here; a probability is followed by :: as in 0.5::a, and a rule has :- after its head",
    **dict.fromkeys(("#", "//"), "a comment starts with %, or stands between /* and */"),
    **dict.fromkeys("\u2018\u2019\u201c\u201d", "write straight quotes, ' or \", for these typographic ones"),
    "?-": "write query(...) to ask a question",
}


class Node(NamedTuple):
    """A name, number or variable as written, or a functor or operator with its operands."""

    kind: Literal["name", "number", "variable", "existential", "call", "operator"]
    text: str
    offset: int
    children: tuple[Node, ...] = ()
    depth: int = 0


def read_term(source: Source, start: int) -> tuple[Node, int]:
    """The clause that begins at `start`, with offsets counted from there, and where it ends."""
    from lark import UnexpectedInput, UnexpectedToken

    if directive := _DIRECTIVE.match(source.text, start):
        raise Place(source, start).error(f"directives such as {directive[1]} are not supported; remove this line")
    clause = _CLAUSE.match(source.text, start)
    assert clause is not None
    try:
        node = _parser().parse(clause[0])
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise Place(source, start).error("this clause does not end; add a full stop") from None
        place = Place(source, start + (error.pos_in_stream or 0))
        raise place.error(_advice(source.text, place.offset)) from None
    assert isinstance(node, Node)
    if node.depth > MAX_NESTING:
        raise Place(source, start).error(f"this clause nests deeper than the limit of {MAX_NESTING} levels")
    return node, clause.end()


def _advice(text: str, offset: int) -> str:
    for sign in sorted(_ADVICE, key=len, reverse=True):
        if text.startswith(sign, offset) or (len(sign) > 1 and text.startswith(sign, offset - 1)):
            return _ADVICE[sign]
    if text[max(offset - 80, 0) : offset].rstrip().endswith("!"):
        return _ADVICE["!"]
    found = re.compile(r"\w{1,40}|.", re.DOTALL).match(text, offset)
    assert found is not None
    if found[0] == ".":
        return "the clause ends too early; is a bracket still open?"
    missing = "; is a comma or a full stop missing before it?" if found[0][0].isalnum() else ""
    return f"{found[0]!r} cannot stand here{missing}"


@cache
def _parser() -> Lark:
    from lark import Lark

    # The tables are kept with the bytecode, and are trusted as far as it is. Lark builds them if it cannot keep them.
    grammar, tables = Path(__file__).with_name("grammar.lark"), Path(cache_from_source(__file__)).with_suffix(".lalr")
    return Lark(grammar.read_text("utf-8"), parser="lalr", transformer=_Nodes(), cache=str(tables))


def _applied(kind: Literal["call", "operator"], text: str, offset: int | None, children: list[Node]) -> Node:
    return Node(kind, text, offset or 0, tuple(children), 1 + max(child.depth for child in children))


class _Nodes:
    """Lark calls the method that is named after each rule of the grammar, as it parses."""

    def name(self, parts: list[Token]) -> Node:
        (token,) = parts
        return Node("variable" if token[0] == "_" or token[0].isupper() else "name", str(token), token.start_pos or 0)

    def number(self, parts: list[Token]) -> Node:
        return Node("number", str(parts[0]), parts[0].start_pos or 0)

    def existential(self, parts: list[Token]) -> Node:
        return Node("existential", str(parts[0]), parts[0].start_pos or 0)

    def call(self, parts: tuple[Token, *tuple[Node, ...]]) -> Node:
        name, *arguments = parts
        return _applied("call", str(name), name.start_pos, arguments)

    def infix(self, parts: tuple[Node, Token, Node]) -> Node:
        left, operator, right = parts
        return _applied("operator", str(operator), left.offset, [left, right])

    def prefix(self, parts: tuple[Token, Node]) -> Node:
        operator, operand = parts
        if operator == "-" and operand.kind == "number" and operand.text[0] != "-":
            return Node("number", "-" + operand.text, operator.start_pos or 0)
        return _applied("operator", str(operator), operator.start_pos, [operand])

    def conjunction(self, parts: list[Node]) -> Node:
        return _applied("operator", ",", parts[0].offset, parts)

    def disjunction(self, parts: list[Node]) -> Node:
        return _applied("operator", ";", parts[0].offset, parts)

    def timed(self, parts: list[Node | Token]) -> Node:
        nodes = [part if isinstance(part, Node) else self.name([part]) for part in parts]
        return _applied("operator", "@", nodes[0].offset, nodes)
