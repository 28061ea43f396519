"""Hypothesis strategies for the oracle's models, and the lineage that a model stands for."""

from fractions import Fraction
from functools import cache
from itertools import combinations

import numpy as np
from hypothesis import strategies as st
from oracle import Model

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples

ordinary = st.integers(1, 63).map(lambda sixty_fourths: sixty_fourths / 64)
certain_too = st.one_of(ordinary, ordinary, st.sampled_from([0.0, 1.0]))
extreme = st.one_of(certain_too, st.sampled_from([2.0**-30, 2.0**-70, 2.0**-400, 2.0**-900, 1 - 2.0**-40]))


@st.composite
def models(draw, tuples=6, gates=8, answers=3, negation=True, groups=True, conditions=True, probability=certain_too):
    """Formulas that share parts. Sizes are upper limits. The conditions may be impossible: `model.weight() == 0`."""
    names = [f"t{i}" for i in range(draw(st.integers(min(2, tuples), tuples)))]
    p = {name: draw(probability) for name in names}
    labels = [draw(st.sampled_from([None, None, 0, 1])) for _ in names] if groups and draw(st.booleans()) else []
    exclusive = [[n for n, label in zip(names, labels, strict=True) if label == g] for g in sorted({*labels} - {None})]
    for group in exclusive:
        left = Fraction(1)
        for name in group:
            p[name] = p[name] if p[name] <= left else float(left) if float(left) == left else 0.0
            left -= Fraction(p[name])
        if 0 < left < 2.0**-50:  # too small to tell from the rounding of the probabilities
            p.update(dict.fromkeys(group, 1 / 64))

    pool = list(names)

    def pick(recent=False):
        formula = pool[-1 - draw(st.integers(0, min(2, len(pool) - 1) if recent else len(pool) - 1))]
        return ("not", formula) if negation and draw(st.integers(0, 3)) == 3 else formula

    for _ in range(draw(st.integers(1, gates))):
        parts = [pick(recent=True), *(pick() for _ in range(draw(st.integers(1, 3))))]
        pool.append((draw(st.sampled_from(["and", "or"])), *parts))
    formulas = {f"q{i}": pick(recent=not i) for i in range(draw(st.integers(1, answers)))}
    given = [pick() for _ in range(draw(st.integers(0, 2)))] if conditions else []
    return Model(p, formulas, exclusive, given)


def evidence_for(model):
    return st.dictionaries(st.sampled_from(list(model.p)), st.booleans(), max_size=3)


def tuples_of(model):
    group = {name: number for number, members in enumerate(model.groups) for name in members}
    numbers = np.array([group.get(name, -1) for name in model.p] if group else [], np.int32)
    return Tuples(Names.of("id", model.p), np.array([float(p) for p in model.p.values()]), numbers)


def lineage_of(model):
    builder = Builder()
    leaves = dict(zip(model.p, builder.add_tuples(tuples_of(model)).tolist(), strict=True))

    @cache
    def literal(formula):
        if isinstance(formula, bool | str):
            return leaves.get(formula, formula is True) + 0
        match formula:
            case ("not", part):
                return literal(part) ^ 1
            case ("and" | "or" as kind, *parts):
                gate = builder.all_of if kind == "and" else builder.any_of
                return int(gate([[literal(part) for part in parts]])[0])
            case ("atleast", least, *parts):
                return literal(("or", *(("and", *chosen) for chosen in combinations(parts, least))))
            case ("xor", first, *rest):
                other = ("xor", *rest) if rest else False
                return literal(("or", ("and", first, ("not", other)), ("and", ("not", first), other)))

    roots, conditions = ([literal(f) for f in formulas] for formulas in (model.answers.values(), model.conditions))
    return builder.finish(Names.of("answer", model.answers), roots, conditions)
