"""Formulas that do not factor, and a way to keep the exact compiler out of a test."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from hypothesis import strategies as st
from oracle import Model
from strategies import certain_too, models

import lineagec as lc
from lineagec.frontends.analysis.bounds import refinement


@st.composite
def tangles(draw, probability=certain_too, conditions=True):
    """Disjunctions of overlapping clauses, with some negation and groups."""
    base = draw(models(tuples=8, gates=2, probability=probability, conditions=conditions))
    names = st.sampled_from(list(base.p))
    literals = st.one_of(names, names, names, names.map(lambda name: ("not", name))) if draw(st.booleans()) else names
    clauses = st.lists(literals, min_size=2, max_size=3).map(lambda parts: ("and", *parts))
    formulas = st.lists(clauses, min_size=3, max_size=9).map(lambda parts: ("or", *parts))
    answers = {f"q{i}": draw(formulas) for i in range(draw(st.integers(1, 4)))}
    return Model(
        base.p, answers, base.groups, [("not", draw(formulas)) for _ in base.conditions[1:]] + base.conditions[:1]
    )


@contextmanager
def small_steps(work=600):
    """Take steps this small, and let the compiler finish nothing until the bounds have had many of them."""
    compile_lineage = refinement.compile_lineage

    def late(lineage, *, work, **options):
        if work is not None and work < 2:
            raise lc.BudgetError("not yet")
        return compile_lineage(lineage, **options)

    limits = {"_FIRST_STEP": work, "_LARGEST_STEP": work, "_FIRST_COMPILATION": 1, "_COMPILER_SHARE": 0.05 / work}
    with patch.multiple(refinement, compile_lineage=late, _WORK_PER_GATE=0, **limits):
        yield


def bipartite(sizes, density, p, seed=0):
    """For each size, the answer R(x), S(x, y), T(y) on a random graph. `p` has the probabilities of R, S and T."""
    builder, random, roots = lc.Builder(), np.random.default_rng(seed), []
    for size in sizes:
        x, y = np.nonzero(random.random((size, size)) < density)
        r, s, t = (
            builder.add_tuples(
                lc.Tuples(lc.Names.of("id", [f"{table}{size}_{i}" for i in range(count)]), np.full(count, chance))
            )
            for table, count, chance in zip("rst", (size, len(x), size), p, strict=True)
        )
        roots.append(builder.any_of([builder.all_of(np.column_stack([r[x], s, t[y]]))])[0])
    return builder.finish(lc.Names.of("answer", [f"q{size}" for size in sizes]), roots)
