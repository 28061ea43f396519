"""Writes any circuit as d-DNNF in c2d's format."""

from __future__ import annotations

import os
import zlib

import numpy as np

from lineagec.compiler.atomic import replacing
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import limited
from lineagec.compiler.model.literals import FALSE, FIRST_LEAF, SUM, TRUE, Ints, as_ints
from lineagec.kernels.base.graph import Graph
from lineagec.kernels.exchange.normal_form import decided_leaves, sort_gates
from lineagec.kernels.exchange.unfold import OVER_TUPLES, unfold
from lineagec.kernels.text.number_lines import format_lines

from .legend import Legend, legend_path


def write_nnf(circuit: Circuit, path: str | os.PathLike[str]) -> None:
    """Write the .nnf file, and beside it a legend with the names and the weights."""
    given = np.append(circuit.divisors, [circuit.condition])
    distinct = np.unique(given[given != TRUE])
    places = as_ints(np.where(given == TRUE, -1, len(circuit.roots) + np.searchsorted(distinct, given)))
    outputs = as_ints(np.concatenate([circuit.roots, distinct]))
    selectors = len(outputs) if len(outputs) > 1 else 0
    with limited(f"writing {os.fspath(path)}") as limits:
        graph, roots = unfold(circuit.graph, outputs, *circuit.tuples.members, OVER_TUPLES, selectors, limits.budget())
        graph, roots, _ = sort_gates(graph.first_gate, *graph.arrays(), roots if len(roots) else as_ints([FALSE]))
        header, body, nodes = _text(graph, roots)
    checksum = zlib.crc32(body, zlib.crc32(header))
    legend = Legend(checksum, circuit.tuples, circuit.answers, nodes[: len(outputs)], places[:-1], int(places[-1]))
    with replacing(legend_path(path)) as legend_draft, replacing(path) as draft, draft.open("wb") as file:
        legend_draft.write_text(legend.text())
        file.writelines([header, body])


def _text(graph: Graph, roots: Ints) -> tuple[bytes, memoryview, Ints]:
    """The header, the lines of the nodes, and the node of each root. The last root is the last node."""
    kinds, offsets, inputs = graph.arrays()
    used = np.zeros(2 * (graph.first_gate + len(kinds)), bool)
    used[inputs] = used[roots] = True
    node_of = as_ints(np.cumsum(used) - 1)
    leaves = as_ints(np.flatnonzero(used[2 * FIRST_LEAF : 2 * graph.first_gate]))
    constants = {FALSE: b"O 0 0\n", TRUE: b"A 0\n"}
    first_lines = b"".join(line for literal, line in constants.items() if used[literal])

    is_sum, arities = kinds == SUM, np.diff(offsets)
    heads = np.column_stack([decided_leaves(graph), arities])[np.column_stack([is_sum, np.ones_like(is_sum)])]
    numbers = [
        ((leaves >> 1) + 1) * (1 - 2 * (leaves & 1)),
        np.insert(node_of[inputs], offsets[:-1].repeat(1 + is_sum), heads),
    ]
    letters = [np.full(len(leaves), ord("L")), np.where(is_sum, ord("O"), ord("A"))]
    lengths = [np.array([0]), np.ones_like(leaves), arities + 1 + is_sum]
    nodes, edges = int(node_of[-1]) + 1, len(inputs)
    if node_of[roots[-1]] != nodes - 1:
        letters, numbers = [*letters, np.array([ord("A")])], [*numbers, np.array([1, node_of[roots[-1]]])]
        lengths, nodes, edges = [*lengths, np.array([2])], nodes + 1, edges + 1
    body = format_lines(
        np.concatenate(letters).astype(np.uint8),
        as_ints(np.cumsum(np.concatenate(lengths))),
        as_ints(np.concatenate(numbers)),
    )
    return f"nnf {nodes} {edges} {graph.first_gate - FIRST_LEAF}\n".encode() + first_lines, body.data, node_of[roots]
