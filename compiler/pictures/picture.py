"""A picture, and the probabilities on its nodes."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lineagec.compiler.atomic import replacing
from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import TRUE, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.scaled import Scaled

from .dot import to_dot
from .sketch import Sketch, sketch_of

MAX_NODES = 2000  # Graphviz needs minutes for more.
_NODES_INLINE, _SECONDS_INLINE = 40, 1  # A notebook's picture must stay legible and appear at once.
DOT_SUFFIXES, IMAGE_SUFFIXES = (".dot", ".gv"), (".svg", ".png", ".pdf")


@dataclass(frozen=True, repr=False)
class Picture:
    """Shows itself in a notebook. `dot` is its source; any other format needs Graphviz."""

    dot: str

    def svg(self) -> str:
        return self._rendered("svg").decode()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write .dot, .svg, .png or .pdf."""
        suffix = Path(path).suffix.lower()
        if suffix not in DOT_SUFFIXES + IMAGE_SUFFIXES:
            raise Error(f"cannot tell the format of the picture {os.fspath(path)}; end it in .dot, .svg, .png or .pdf")
        content = self.dot.encode() if suffix in DOT_SUFFIXES else self._rendered(suffix[1:])
        with replacing(path) as draft:
            draft.write_bytes(content)

    def _rendered(self, form: str) -> bytes:
        try:
            import graphviz
        except ImportError:
            raise Error("pictures need graphviz: pip install 'lineagec[plot]'; a .dot file needs nothing") from None
        try:
            return bytes(graphviz.pipe("dot", form, self.dot.encode(), quiet=True))
        except graphviz.ExecutableNotFound:
            raise Error("pictures need Graphviz's program `dot` on the PATH; a .dot file needs nothing") from None
        except graphviz.CalledProcessError as error:
            raise Error(f"Graphviz failed: {error.stderr.decode(errors='replace').strip()}") from None

    def _repr_svg_(self) -> str | None:
        with suppress(Error):  # Without Graphviz, the notebook shows the source.
            return self.svg()
        return None

    def __repr__(self) -> str:
        return self.dot


def picture_of(
    source: Lineage | Circuit, answers: Iterable[object] | str | None, nodes: int, timeout: float
) -> Picture:
    if not 3 <= nodes <= MAX_NODES:
        raise Error(f"a picture has 3 to {MAX_NODES:,} nodes, not {nodes}")
    if answers is not None:
        positions = source.answers.positions([answers] if isinstance(answers, str) else answers, "answer")
    else:
        positions = as_ints(np.flatnonzero(~source.helper) if isinstance(source, Lineage) else range(len(source.roots)))
    sketch = sketch_of(source, positions, nodes)
    return Picture(to_dot(sketch, _numerals(source, sketch, timeout)))


def preview(source: Lineage | Circuit) -> str | None:
    """A small picture for a notebook, as SVG."""
    with suppress(Error):  # The conditions may be impossible. The notebook then shows the text.
        return picture_of(source, None, _NODES_INLINE, _SECONDS_INLINE)._repr_svg_()
    return None


def _numerals(source: Lineage | Circuit, sketch: Sketch, timeout: float) -> dict[int, str]:
    """The probability of each node of the sketch, as text. To find them, each node is made an answer."""
    literals = {place: node.literal for place, node in enumerate(sketch.nodes) if node.literal is not None}
    places = as_ints(sorted(literals, key=literals.__getitem__))  # Small gates go first, as time may run out.
    inner, roots = Names({"answer": places}), as_ints([literals[place] for place in places.tolist()])
    outer, unscaled = Names({"answer": np.arange(len(sketch.positions))}), replace(source.tuples, scale=None)
    circuits: list[Circuit | None] = []
    if isinstance(source, Circuit):
        circuits.append(Circuit(unscaled, source.graph, inner, roots, np.full_like(roots, TRUE)))
        circuits.append(
            replace(
                source, answers=outer, roots=source.roots[sketch.positions], divisors=source.divisors[sketch.positions]
            )
        )
    else:
        gates = Lineage(unscaled, source.graph, inner, roots, np.zeros(len(roots), bool))
        for lineage in (gates, replace(source.take(sketch.positions), answers=outer)):
            try:
                circuits.append(compile_lineage(lineage, timeout=timeout / 2))
            except BudgetError as error:
                circuits.append(error.circuit)
    numerals: dict[int, str] = {}
    for circuit in filter(None, circuits):
        numerals.update(zip(map(int, circuit.answers), _short(circuit.evaluate().scaled_probability), strict=True))
    return numerals


def _short(values: Scaled) -> list[str]:
    """Three digits, or as many as keep a value from looking certain."""
    numerals = []
    for value, text, beyond in zip(values.value.tolist(), values.text().tolist(), values.beyond_double, strict=True):
        if beyond:
            numerals.append(f"{text.partition('e')[0][:4]}e{text.partition('e')[2]}")
        else:
            numerals.append(f"1 \N{MINUS SIGN} {1 - value:.2g}" if 0.9995 <= value < 1 - 1e-14 else f"{value:.3g}")
    return numerals
