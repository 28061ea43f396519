"""Random circuits of every kind of gate, made without the compiler, each with the oracle's model of it."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from strategies import certain_too, models, tuples_of

from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.literals import AND, DECISION, FALSE, PRODUCT, SUM, TRUE, UNDEFINED, as_ints
from lineagec.compiler.model.names import Names
from lineagec.kernels.base.graph import graph_from_arrays


class Wires:
    """Gates by hand."""

    def __init__(self, tuples):
        self.tuples, self.first_gate, self.gates = tuples, 2 + len(tuples) + tuples.group_count, {}
        self.leaves = [2 * (2 + i) for i in range(len(tuples))]

    def gate(self, kind, *inputs):
        return 2 * (self.first_gate + self.gates.setdefault((kind, inputs), len(self.gates)))

    def circuit(self, roots, condition=TRUE):
        kinds = np.array([kind for kind, _ in self.gates], np.uint8)
        offsets = as_ints(np.cumsum([0, *(len(inputs) for _, inputs in self.gates)]))
        inputs = as_ints([literal for _, inputs in self.gates for literal in inputs])
        graph = graph_from_arrays(self.first_gate, kinds, offsets, inputs)
        answers = Names.of("answer", [f"q{i}" for i in range(len(roots))])
        return Circuit(self.tuples, graph, answers, as_ints(roots), as_ints([condition] * len(roots)), condition)


@st.composite
def circuits(draw, probability=certain_too):
    """(circuit, model). A part is (literal, where it is true, where it is false)."""
    model = draw(models(tuples=7, gates=1, answers=1, conditions=False, probability=probability))
    wires, random = Wires(tuples_of(model)), draw(st.randoms(use_true_random=True))
    leaf = dict(zip(model.p, wires.leaves, strict=True))
    made = {}

    def states(variable):
        names = [name for name in variable if name]
        if names not in model.groups:
            return None
        none = 2 * (2 + len(leaf) + model.groups.index(names))
        return [*((leaf[name], name) for name in names), (none, ("not", ("or", *names)))]

    def part(variables, total):
        key = tuple(next(iter(variable)) for variable in variables), total
        if key not in made or random.random() < 0.5:
            made[key] = new_part(variables, total)
        literal, true, false = made[key]
        return (literal ^ 1, false, true) if random.random() < 0.5 else made[key]

    def conjunction(kind, parts):
        true = ("and", *(t for _, t, _ in parts))
        false = ("and", ("not", true), *(("or", t, f) for _, t, f in parts))
        return wires.gate(kind, *(literal for literal, _, _ in parts)), true, false

    def new_part(variables, total):
        if not variables or random.random() < 0.05:
            return (FALSE, False, True) if total or random.random() < 0.8 else (UNDEFINED, False, False)
        first, rest = variables[0], variables[1:]
        if rest and random.random() < 0.4:
            cuts = sorted(random.choices(range(1, len(variables)), k=random.randint(1, 3)))
            kind = random.choice([AND, PRODUCT])
            runs = [variables[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True) if a != b]
            return conjunction(kind, [part(run, total or kind == AND) for run in runs])
        if alternatives := states(first):
            chosen = [state for state in alternatives if total or random.random() < 0.8]
            parts = [conjunction(PRODUCT, [(x, where, False), part(rest, total)]) for x, where in chosen]
            true, false = (("or", *(p[side] for p in parts)) for side in (1, 2))
            return wires.gate(SUM, *(p[0] for p in parts)), true, false
        name = next(iter(first))
        if not rest:
            return leaf[name], name, ("not", name)
        cut = random.randint(1, len(rest))
        test = (leaf[name], name, ("not", name)) if cut == 1 else part(variables[:cut], total)
        a, b = part(variables[cut:], total), part(variables[cut + random.randint(0, 1) :], total)
        true, false = (("or", ("and", test[1], a[side]), ("and", test[2], b[side])) for side in (1, 2))
        return wires.gate(DECISION, test[0], a[0], b[0]), true, false

    variables = random.sample(model.variables, len(model.variables))
    answers = [part(variables, False) for _ in range(2)]
    if draw(st.booleans()):
        formulas = {f"q{i}": true for i, (_, true, _) in enumerate(answers)}
        return wires.circuit([literal for literal, _, _ in answers]), replace(model, answers=formulas)
    # Given that a partial function is defined, ask whether it is true, and whether it is false.
    literal, true, false = answers[0]
    circuit = wires.circuit([literal, literal ^ 1], wires.gate(DECISION, literal, TRUE, TRUE))
    if draw(st.booleans()):
        return circuit, replace(model, answers={"q0": true, "q1": false}, conditions=[("or", true, false)])
    return wires.circuit([literal], literal), replace(model, answers={"q0": True}, conditions=[true])
