"""A sketch in Graphviz's language."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .sketch import Sketch

_LINE, _MOST_LINES = 30, 3  # A label has at most three lines of 30 characters, so that nodes stay compact.
_NODES = {
    "answer": 'shape=box style="filled,rounded" fillcolor="#0072B2" color="#0072B2" fontcolor=white',
    "given": 'shape=box style="filled,rounded" fillcolor="#555555" color="#555555" fontcolor=white',
    "and": 'shape=box style=filled fillcolor="#D7EAF7"',
    "or": 'shape=ellipse style=filled fillcolor="#FCE7C3"',
    "decision": 'shape=ellipse style=filled fillcolor="#D5F0E6"',
    "tuple": "shape=box style=rounded",
    "constant": "shape=square width=0.22 height=0.22 margin=0 fixedsize=true",
    "more": 'shape=plaintext fontcolor="#666666"',
}
_EDGES = {"input": "", "then": "", "else": "style=dashed", "if": 'style=dotted label=" if"'}


def _quoted(*lines: str) -> str:
    """Escape the text, since Graphviz reads backslashes and HTML entities even within quotes."""
    escapes = {ord("\\"): "\\\\", ord('"'): '\\"', ord("&"): "&amp;"}
    printable = ("".join(letter if letter.isprintable() else " " for letter in line) for line in lines if line)
    return '"' + "\\n".join(line.translate(escapes) for line in printable) + '"'


def _wrapped(name: str) -> list[str]:
    """A long name in a few lines, which end after a comma or a bracket where they can."""
    lines = re.findall(rf".{{1,{_LINE}}}\Z|.{{{_LINE // 3},{_LINE - 1}}}[,() ]|.{{{_LINE}}}", name[:1000], re.DOTALL)
    return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], lines[_MOST_LINES - 1] + "…"]


def to_dot(sketch: Sketch, numerals: Mapping[int, str]) -> str:
    """`numerals` has the probabilities that are known, by place in the sketch."""
    lines = [
        "digraph {",
        "graph [ranksep=0.35 nodesep=0.2]",
        'node [fontname=Helvetica fontsize=10 height=0.3 width=0.4 margin="0.07,0.03" color="#777777"]',
        'edge [fontname=Helvetica fontsize=9 arrowhead=none color="#777777"]',
    ]
    for place, node in enumerate(sketch.nodes):
        name = _wrapped(node.text)
        label = _quoted(*name, numerals.get(place, ""), node.folded)
        extras = ' style="filled,dashed"' if node.folded else ""
        extras += f" tooltip={_quoted(node.text[:1000])}" if "".join(name) != node.text else ""
        lines.append(f"n{place} [label={label} {_NODES[node.role]}{extras}]")
    for edge in sketch.edges:
        negation = ' arrowhead=odot color="#D55E00"' * edge.negated
        lines.append(f"n{edge.upper} -> n{edge.lower} [{_EDGES[edge.role]}{negation}]".removesuffix(" []"))
    return "\n  ".join(lines) + "\n}\n"
