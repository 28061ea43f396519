"""Chooses what a picture shows: the nodes nearest to the answers, with the rest folded away."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import AND, DECISION, FALSE, FIRST_LEAF, SUM, TRUE, Ints, as_ints
from lineagec.kernels.base.overlap import Overlap

_WIDE = 8  # If the picture must be cut, a gate with more inputs than this shows only half this many.


@dataclass
class SketchNode:
    """`role` is a key of the styles in dot.py. The node stands for `literal`, if it has one."""

    role: str
    text: str
    literal: int | None = None
    folded: str = ""


@dataclass(frozen=True)
class SketchEdge:
    """`role` is "input", "if", "then" or "else"."""

    upper: int
    lower: int
    role: str = "input"
    negated: bool = False


@dataclass
class Sketch:
    """The first nodes are the answers at `positions`."""

    positions: Ints
    nodes: list[SketchNode] = field(default_factory=list)
    edges: list[SketchEdge] = field(default_factory=list)


def sketch_of(source: Lineage | Circuit, positions: Ints, limit: int) -> Sketch:
    """Everything if it fits in about `limit` nodes. Otherwise wide gates show a few inputs, and far ones none."""
    if isinstance(source, Lineage) and len(source.conditions) > _WIDE:
        source = _nearest_conditions_first(source, source.roots[positions[:limit]])
    whole = _Sketcher(source, positions, limit, max(limit, _WIDE))
    return whole.sketch if whole.is_whole else _Sketcher(source, positions, limit, _WIDE).sketch


def _nearest_conditions_first(lineage: Lineage, roots: Ints) -> Lineage:
    """Sort the conditions that bear on the answers to the front, since only the first few are shown."""
    labels = Overlap(lineage.graph, as_ints(lineage.tuples.group), as_ints(np.append(roots, lineage.conditions))).labels
    far = ~np.isin(labels[len(roots) :], labels[: len(roots)])
    return replace(lineage, conditions=lineage.conditions[np.argsort(far, kind="stable")])


class _Sketcher:
    def __init__(self, source: Lineage | Circuit, positions: Ints, limit: int, widest: int) -> None:
        self._source, self._first_gate, self._widest = source, source.graph.first_gate, widest
        self._kinds, self._offsets, self._inputs = source.graph.arrays()
        self._places: dict[int, int] = {}
        self._waiting: deque[int] = deque()
        self.is_whole = len(positions) <= widest
        shown = positions[:widest]
        self.sketch = Sketch(shown, [SketchNode("answer", name) for name in source.answers.take(shown)])
        for place, root in enumerate(source.roots[shown].tolist()):
            self._link(place, root)
        if len(shown) < len(positions):
            self._add(SketchNode("more", f"{len(positions) - len(shown):,} more answers"))
        conditions = source.conditions if isinstance(source, Lineage) else [source.condition]
        if conditions := [literal for literal in map(int, conditions[: widest + 1]) if literal != TRUE]:
            total = (
                len(source.conditions) if isinstance(source, Lineage) and len(conditions) > widest else len(conditions)
            )
            self._link_all(self._add(SketchNode("given", "given")), conditions, total)
        while self._waiting:
            self._expand(self._waiting.popleft(), limit)

    def _add(self, node: SketchNode) -> int:
        self.sketch.nodes.append(node)
        return len(self.sketch.nodes) - 1

    def _link_all(self, upper: int, literals: list[int], total: int) -> None:
        shown = literals if total <= self._widest else literals[: self._widest // 2]
        for literal in shown:
            self._link(upper, literal)
        if len(shown) < total:
            self.is_whole = False
            self.sketch.edges.append(SketchEdge(upper, self._add(SketchNode("more", f"{total - len(shown):,} more"))))

    def _link(self, upper: int, literal: int, role: str = "input") -> None:
        literal = self._plainly(literal)
        if literal >> 1 < FIRST_LEAF:  # A constant is drawn once for each use, which avoids long edges.
            lower = self._add(SketchNode("constant", {FALSE: "0", TRUE: "1"}.get(literal, "∅")))
            self.sketch.edges.append(SketchEdge(upper, lower, role))
            return
        if literal >> 1 not in self._places:
            self._places[literal >> 1] = self._add(self._node(literal))
            if literal >> 1 >= self._first_gate:
                self._waiting.append(self._places[literal >> 1])
        lower = self._places[literal >> 1]
        self.sketch.edges.append(SketchEdge(upper, lower, role, self.sketch.nodes[lower].literal != literal))

    def _plainly(self, literal: int) -> int:
        """The input of a sum whose other inputs are never true, or else the literal itself."""
        gate = (literal >> 1) - self._first_gate
        if gate < 0 or self._kinds[gate] != SUM or len(inputs := self._inputs_of(literal)) > _WIDE:
            return literal
        kept = [each for each in (inputs ^ (literal & 1)).tolist() if not self._is_guard(each ^ 1)]
        return kept[0] if len(kept) == 1 else literal

    def _node(self, literal: int) -> SketchNode:
        """A gate is drawn under the sign that it is first met with, so that a negated conjunction is an OR."""
        node, tuples = literal >> 1, self._source.tuples
        if (position := node - FIRST_LEAF) < len(tuples):
            return SketchNode("tuple", tuples.names[position], 2 * node)
        if node < self._first_gate:
            offsets, members = tuples.members
            first, end = offsets[position - len(tuples) :][:2]
            return SketchNode(
                "tuple", f"none of {tuples.names[int(members[first])]}{', …' * int(end - first > 1)}", 2 * node
            )
        kind = self._kinds[node - self._first_gate]
        if kind == DECISION:
            tested = self._tested(self._inputs_of(literal))
            return SketchNode("decision", "if" if tested is None else tuples.names[tested], literal)
        if kind == AND:
            return SketchNode("or", "OR", literal) if literal & 1 else SketchNode("and", "AND", literal)
        if kind == SUM:
            return SketchNode("or", "+", literal)
        inputs = self._inputs_of(literal)
        is_guarded = len(inputs) == 2 and any(map(self._is_guard, inputs.tolist()))
        return SketchNode("and", "\N{MULTIPLICATION SIGN}", literal if is_guarded else 2 * node)

    def _is_guard(self, literal: int) -> bool:
        """Whether it only picks alternatives of a group. That is never false, so it is drawn without negation."""
        if isinstance(self._source, Lineage) or literal & 1 or literal >> 1 < FIRST_LEAF:
            return False
        tuples, node = self._source.tuples, literal >> 1
        if node < self._first_gate:
            return node - FIRST_LEAF >= len(tuples) or bool(len(tuples.group) and tuples.group[node - FIRST_LEAF] >= 0)
        inputs = self._inputs_of(literal)
        is_flat_sum = self._kinds[node - self._first_gate] == SUM and (inputs < 2 * self._first_gate).all()
        return bool(is_flat_sum) and all(map(self._is_guard, inputs.tolist()))

    def _inputs_of(self, literal: int) -> Ints:
        gate = (literal >> 1) - self._first_gate
        return self._inputs[self._offsets[gate] : self._offsets[gate + 1]]

    def _tested(self, decision: Ints) -> int | None:
        position = (int(decision[0]) >> 1) - FIRST_LEAF
        return position if 0 <= position < len(self._source.tuples) else None

    def _expand(self, place: int, limit: int) -> None:
        node = self.sketch.nodes[place]
        assert node.literal is not None
        inputs, sign = self._inputs_of(node.literal), node.literal & 1
        is_decision = node.role == "decision"
        shown, total = (inputs[: self._widest] ^ sign).tolist(), len(inputs)
        if node.text == "+" and not is_decision:
            kept = [literal for literal in shown if not self._is_guard(literal ^ 1)]
            shown, total = kept, total - len(shown) + len(kept)
        elif sign and node.role == "and":
            shown[0 if self._is_guard(shown[0] ^ 1) else 1] ^= 1
        names_its_test = is_decision and self._tested(inputs) is not None
        new = sum(literal >> 1 not in self._places for literal in shown[names_its_test:])
        if len(self.sketch.nodes) + new > limit:
            node.folded, self.is_whole = "…" if is_decision else f"{len(inputs):,} inputs", False
        elif not is_decision:
            self._link_all(place, shown, total)
        else:
            if not names_its_test:
                self._link(place, int(inputs[0]) & ~1, "if")
            for role, branch in zip(("else", "then") if inputs[0] & 1 else ("then", "else"), shown[1:], strict=True):
                self._link(place, branch, role)
