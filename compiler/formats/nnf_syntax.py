"""From the text of c2d's and d4's .nnf files to gates."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import FIRST_LEAF, PRODUCT, SUM, Bools, Ints, as_ints
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import group_by
from lineagec.kernels.text.number_lines import parse_lines

MAX_VARIABLES = 100_000_000
_FORMATS = "c2d's lines are `nnf`, `L`, `A` or `O`, and d4's are `o`, `a`, `t`, `f` or arcs, each with whole numbers"


@dataclass(frozen=True)
class Gates:
    """The gates of a file, in any order. Gate i is node i of the file and stands on `lines[i]`.

    d4's format has no header, so `variables` is only the greatest that it uses, and `has_header` is false.
    """

    variables: int
    kinds: NDArray[np.uint8]
    offsets: Ints
    inputs: Ints
    lines: Ints
    root: int
    has_header: bool = True

    @property
    def first_gate(self) -> int:
        return FIRST_LEAF + self.variables


@dataclass(frozen=True)
class _Lines:
    file: str
    letters: NDArray[np.uint8]
    lines: Ints
    offsets: Ints
    numbers: Ints

    def marked(self, letters: str) -> Bools:
        return np.isin(self.letters, list(letters.encode()))

    def column(self, place: int) -> Ints:
        """The number at this place of each line, or anything where the line is too short."""
        return self.numbers.take((self.offsets[:-1] if place >= 0 else self.offsets[1:]) + place, mode="clip")

    def require(self, holds: Bools, problem: str, rows: Ints | None = None) -> None:
        if not holds.all():
            row = holds.argmin() if rows is None else rows[holds.argmin()]
            raise Error(f"{self.file}, line {self.lines[row]}: {problem}")


def parse_nnf(text: bytes, file: str, budget: Budget) -> Gates:
    try:
        letters, lines, offsets, numbers = parse_lines(text.removeprefix(b"\xef\xbb\xbf"), budget)
    except ValueError as error:
        raise Error(f"{file}, line {error.args[0]}: this is not a line of an .nnf file; {_FORMATS}") from None
    if not len(numbers):
        raise Error(f"{file} has no nodes; {_FORMATS}")
    if letters[0] != ord("n"):
        return _from_d4(_Lines(file, letters, lines, offsets, numbers))
    if offsets[1] != 3 or numbers[:3].min() < 0:
        raise Error(f"{file}, line {lines[0]}: the header must be `nnf NODES EDGES VARIABLES`")
    if numbers[0] != len(lines) - 1 or not numbers[0]:
        raise Error(f"{file} has {len(lines) - 1:,} nodes, and its header says {numbers[0]:,}; is it cut short?")
    return _from_c2d(_Lines(file, letters[1:], lines[1:], offsets[1:] - 3, numbers[3:]), int(numbers[2]))


def _leaves(text: _Lines, literals: Ints, variables: int, rows: Ints) -> Ints:
    if variables > MAX_VARIABLES:
        raise Error(f"{text.file} has {variables:,} variables; the limit is {MAX_VARIABLES:,}")
    text.require((literals != 0) & (np.abs(literals) <= variables), f"variables are 1 to {variables}", rows)
    return as_ints(2 * (np.abs(literals) - 1 + FIRST_LEAF) + (literals < 0))


def _from_c2d(text: _Lines, variables: int) -> Gates:
    text.require(text.marked("lao"), "a node starts with L, A or O")
    is_leaf, is_sum = text.marked("l"), text.marked("o")
    heads = as_ints(np.where(is_leaf, 0, 1 + is_sum))
    arities = np.diff(text.offsets) - heads
    text.require((arities >= 0) & (len(text.numbers) > 0), "the line is cut short")
    stated = np.where(is_leaf, 1, np.where(is_sum, text.column(1), text.column(0)))
    text.require(arities == stated, "the form is `L literal`, `A count children...` or `O variable count children...`")
    children = np.delete(text.numbers, np.concatenate([text.offsets[:-1][~is_leaf], text.offsets[:-1][is_sum] + 1]))
    rows = np.repeat(np.arange(len(heads), dtype=np.int32), arities)
    of_leaf = is_leaf[rows]
    text.require(of_leaf | (children >= 0) & (children < rows), "a child must be an earlier node, counted from 0", rows)
    leaves = _leaves(text, children[of_leaf], variables, rows[of_leaf])
    inputs = 2 * (children + (FIRST_LEAF + variables))
    inputs[of_leaf] = leaves
    kinds = np.where(is_sum, SUM, PRODUCT).astype(np.uint8)
    return Gates(variables, kinds, as_ints(np.append([0], np.cumsum(arities))), inputs, text.lines, len(kinds) - 1)


def _from_d4(text: _Lines) -> Gates:
    """Each arc becomes a product of its literals and its target, after the gates of the nodes."""
    is_arc, lengths = text.letters == 0, np.diff(text.offsets)
    text.require(is_arc | text.marked("oatf"), f"{_FORMATS}; c2d's start with `nnf NODES EDGES VARIABLES`")
    whole = np.where(is_arc, lengths >= 3, lengths == 2) & (text.column(-1) == 0)
    text.require(whole, "d4's lines are `o|a|t|f ID 0` or `FROM TO literals... 0`; c2d's need their `nnf` header")
    nodes, arcs = as_ints(np.flatnonzero(~is_arc)), as_ints(np.flatnonzero(is_arc))
    nodes = nodes[np.argsort(text.column(0)[nodes], kind="stable")]
    ids = text.column(0)[nodes]
    text.require(np.diff(ids) != 0, "this node was declared before", nodes[1:])
    if 1 not in ids:
        raise Error(f"{text.file} does not declare node 1, which is the root")
    ends = np.array([text.column(0)[arcs], text.column(1)[arcs]])
    sources, targets = as_ints(np.searchsorted(ids, ends).clip(max=len(ids) - 1))
    text.require((ids[sources] == ends[0]) & (ids[targets] == ends[1]), "the arc names an undeclared node", arcs)
    text.require(text.marked("oa")[nodes][sources], "the arc starts at a constant", arcs)
    text.require(
        text.marked("tf")[nodes] | np.isin(np.arange(len(ids)), sources),
        "the node has no arcs; is the file cut short?",
        nodes,
    )

    is_literal = np.repeat(is_arc, lengths)
    is_literal[text.offsets[arcs]] = is_literal[text.offsets[arcs] + 1] = is_literal[text.offsets[1:] - 1] = False
    literals, counts = text.numbers[is_literal], lengths[arcs] - 3
    variables = int(np.abs(literals).max(initial=0))
    first_gate = FIRST_LEAF + variables
    leaves = _leaves(text, literals, variables, arcs.repeat(counts))
    products = 2 * (first_gate + len(nodes) + np.arange(len(arcs), dtype=np.int32))
    offsets, inputs = group_by(sources, products, len(nodes))
    return Gates(
        variables,
        np.append(np.where(text.marked("of")[nodes], SUM, PRODUCT), np.full(len(arcs), PRODUCT)).astype(np.uint8),
        as_ints(np.append(offsets, offsets[-1] + np.cumsum(counts + 1))),
        as_ints(np.append(inputs, np.insert(leaves, np.cumsum(counts), 2 * (first_gate + targets)))),
        np.append(text.lines[nodes], text.lines[arcs]),
        int(np.searchsorted(ids, 1)),
        has_header=False,
    )
