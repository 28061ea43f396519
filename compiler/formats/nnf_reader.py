"""Reads d-DNNF as a circuit. Any other NNF would silently give wrong values, so it is refused."""

from __future__ import annotations

import os
import zlib

import numpy as np

from lineagec.compiler.compression import read_bytes, uncompressed_name
from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.unfolding import as_lineage
from lineagec.compiler.limits import Limits, current, limited
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import (
    DECISION,
    FALSE,
    FIRST_LEAF,
    SUM,
    TRUE,
    UNDEFINED,
    Ints,
    as_ints,
    tuple_literals,
)
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.progress import report
from lineagec.compiler.sat.solver import first_possible
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph, graph_from_arrays
from lineagec.kernels.exchange.normal_form import decided_leaves, shared_leaf, sort_gates

from .legend import Legend, legend_path, read_legend
from .nnf_syntax import Gates, parse_nnf

# Proving determinism can take exponential time. After this long, the user is told how to skip the proof.
SECONDS_FOR_A_PROOF = 30


def read_nnf(path: str | os.PathLike[str], tuples: Tuples | None = None, trust: bool = False) -> Circuit:
    """Read c2d's or d4's format, with the legend beside it if there is one.

    Variable i is tuple i - 1 of `tuples`, which are independent. Without them and without a legend, every literal
    weighs 1, so the circuit counts models. With `trust`, determinism is not checked.
    """
    file, budget = os.fspath(path), current().budget()
    with limited(f"reading {file}"):
        text = read_bytes(path)
        gates = parse_nnf(text, file, budget)
        is_ours = legend_path(path).exists()
        legend = _own_legend(file, text, gates) if is_ours else _plain_legend(file, gates)
        del text
        tuples = legend.tuples if tuples is None else tuples
        outputs = 2 * (gates.first_gate + legend.outputs)
        try:
            graph, roots, origins = sort_gates(gates.first_gate, gates.kinds, gates.offsets, gates.inputs, outputs)
        except ValueError as error:
            raise Error(f"{file}, line {gates.lines[error.args[0]]}: this node lies on a cycle") from None
        lines = gates.lines[origins]
        del gates
        if shared := shared_leaf(graph, budget):
            problem = f"two children of this AND share variable {shared[1] + 1}, so the file is not decomposable"
            raise Error(f"{file}, line {lines[shared[0]]}: {problem}; compile it to d-DNNF")

        partial, roots = _as_partial(graph, roots, tuples, file)
        roots = as_ints(np.append(roots, [TRUE]))
        answers, condition = roots[: len(legend.answers)], int(roots[legend.condition])
        circuit = Circuit(tuples, partial, legend.answers, answers, roots[legend.divisors], condition, {"nnf": 1})
        if not (is_ours or trust):
            doubtful = as_ints(np.flatnonzero((graph.arrays()[0] == SUM) & (decided_leaves(graph) == 0)))
            _prove_deterministic(circuit, doubtful + len(partial) - len(graph), lines[doubtful], file)
    return circuit


def _prove_deterministic(circuit: Circuit, sums: Ints, lines: Ints, file: str) -> None:
    report(f"proving {file} deterministic")
    try:
        found = _overlap(circuit, sums, Limits(timeout=SECONDS_FOR_A_PROOF).budget()) if len(sums) else None
    except TimeoutError:
        current().check()  # The caller's own timeout may be what ran out.
        raise BudgetError(
            f"{len(sums):,} ORs of {file}, the first on line {lines.min()}, decide no variable, and "
            f"{SECONDS_FOR_A_PROOF} s did not prove them deterministic; if lineagec wrote it, put "
            f"{legend_path(file).name} beside it, and if you know it to be d-DNNF, use `lineagec.load(..., trust=True)`"
        ) from None
    if found:
        problem = f"two children of this OR hold when just the variables {found[1]!r} are true"
        raise Error(f"{file}, line {lines[found[0]]}: {problem}, so the file is not deterministic")


def _own_legend(file: str, text: bytes, gates: Gates) -> Legend:
    """The legend beside a file. Its checksum shows that the file is as we wrote it, and therefore deterministic."""
    legend = read_legend(legend_path(file))
    intact = legend.checksum in (zlib.crc32(text), zlib.crc32(text.replace(b"\r", b"")))
    fits = len(legend.tuples) <= gates.variables and ((legend.outputs >= 0) & (legend.outputs < len(gates.kinds))).all()
    if not (intact and fits):
        raise Error(f"{legend_path(file)} was written for another {file}; write both again, or remove it")
    return legend


def _plain_legend(file: str, gates: Gates) -> Legend:
    count = gates.variables
    names = Names({"id": np.arange(1, count + 1)})
    tuples = Tuples(names, np.full(count, 0.5), scale=(1.0, count), may_lack_variables=not gates.has_header)
    return Legend(
        0, tuples, Names.of("answer", [uncompressed_name(file).stem]), as_ints([gates.root]), as_ints([-1]), -1
    )


def _as_partial(graph: Graph, roots: Ints, tuples: Tuples, file: str) -> tuple[Graph, Ints]:
    """The inputs of a SUM may not be defined in the same world, so each literal is made undefined where it is false.

    In our own files a group's variables occur only in runs ¬a ∧ ¬b ∧ c, which is its tuple c, and ¬a ∧ ¬b ∧ ¬c, which
    is none of them. The last literal of a run therefore stands for all of it.
    """
    kinds, offsets, inputs = graph.arrays()
    used = np.zeros(2 * (graph.first_gate + len(kinds)), bool)
    used[inputs] = used[roots] = True
    used[: 2 * FIRST_LEAF] = False
    leaves = np.flatnonzero(used[: 2 * graph.first_gate])
    if len(leaves) and (last := (leaves[-1] >> 1) - FIRST_LEAF + 1) > len(tuples):
        raise Error(f"{file} uses variable {last}, and there are weights for only {len(tuples)}")
    starts, members = tuples.members
    present, first_none = tuple_literals(members), FIRST_LEAF + len(tuples)
    first_gate = first_none + tuples.group_count
    used[present] = used[present + 1] = False
    leaves = leaves[used[leaves]]
    renamed = as_ints(2 * (first_gate - 1 + np.cumsum(used)))
    renamed[[FALSE, TRUE]] = FALSE, TRUE
    renamed[present], renamed[present + 1] = present, TRUE
    renamed[present[starts[1:] - 1] + 1] = 2 * np.arange(first_none, first_gate)
    decisions = np.column_stack([leaves, np.full_like(leaves, TRUE), np.full_like(leaves, UNDEFINED)])
    partial = graph_from_arrays(
        first_gate,
        np.concatenate([np.full(len(leaves), DECISION, np.uint8), kinds]),
        as_ints(np.concatenate([3 * np.arange(len(leaves), dtype=np.int32), offsets + 3 * len(leaves)])),
        as_ints(np.concatenate([as_ints(decisions).ravel(), renamed[inputs]])),
    )
    return partial, renamed[roots]


def _overlap(circuit: Circuit, sums: Ints, budget: Budget) -> tuple[int, Names] | None:
    """The first of these gates that has two true inputs in some world, and that world.

    Any two inputs differ in some bit of their positions, so it is enough to split the inputs in two by each bit.
    """
    _, offsets, inputs = circuit.graph.arrays()
    arities = np.diff(offsets)[sums]
    owners = np.repeat(np.arange(len(sums)), arities)
    places = np.arange(len(owners)) - np.repeat(np.cumsum(arities) - arities, arities)
    branches = inputs[offsets[sums][owners] + places]
    unfolded = as_lineage(Circuit(circuit.tuples, circuit.graph, circuit.answers, branches, branches), budget)
    builder = Builder()
    literals = builder.include(unfolded, unfolded.roots)
    bits = range(int(places.max()).bit_length())
    halves = [builder.any_by(2 * owners + (places >> bit & 1), literals, 2 * len(sums)) for bit in bits]
    clashes = builder.any_of(np.column_stack([builder.all_of(half.reshape(-1, 2)) for half in halves]))
    questions = builder.finish(Names({"answer": sums}), clashes)
    return first_possible(questions, questions.roots, budget)
