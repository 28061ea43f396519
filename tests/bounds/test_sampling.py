import numpy as np
import pytest
from hard_lineage import bipartite, tangles
from hypothesis import assume, given, settings, strategies as st
from oracle import Model
from scipy.stats import binom
from strategies import lineage_of, models, ordinary

from lineagec.frontends.analysis.bounds.confidence import mean_interval
from lineagec.frontends.analysis.bounds.partial import formulas_over
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.bounds.sampling import METHODS, Sampler


def sampler_for(lineage):
    formulas = formulas_over(lineage.tuples)
    return Sampler(formulas, formulas.adopt(lineage.graph, lineage.roots)[0], 1, Budget())


rare = st.one_of(ordinary, st.sampled_from([2.0**-8, 2.0**-12, 2.0**-30]))


@settings(max_examples=2 * settings().max_examples)
@given(st.one_of(tangles(rare, conditions=False), models(gates=12, probability=rare, conditions=False)))
def test_every_method_is_unbiased(model):
    lineage = lineage_of(model)
    assume(lineage.roots[0] > 1)
    sampler, truth = sampler_for(lineage), model.probabilities()[0]
    low, high = mean_interval(*sampler.draw(1000), 1e-9)
    assert low <= float(1 - truth if sampler.negated else truth) / sampler.scale * (1 + 1e-12)
    assert high >= float(1 - truth if sampler.negated else truth) / sampler.scale * (1 - 1e-12)


def test_rare_clauses_are_sampled_by_karp_and_luby():
    assert METHODS[sampler_for(bipartite([20], 1, (0.3, 0.3, 0.3))).method] == "worlds"
    assert METHODS[sampler_for(bipartite([20], 1, (1e-3, 0.3, 1e-4))).method] == "clauses"


def test_a_rare_event_with_too_many_clauses_samples_only_the_shared_tuples():
    p = {"a": 0.5, "b": 0.5} | {f"t{i}{j}": 1e-3 for i in range(30) for j in "ab"}
    formula = ("and", *(("or", ("and", "a", f"t{i}a"), ("and", "b", f"t{i}b")) for i in range(30)))
    sampler = sampler_for(lineage_of(Model(p, {"q": formula})))
    assert METHODS[sampler.method] == "shared"
    low, high = (sampler.scale * end for end in mean_interval(*sampler.draw(100), 1e-6))
    assert low <= 0.25 * (1 - 0.999**2) ** 30 + 0.5 * 1e-90 <= high <= 1.3 * low


@pytest.mark.parametrize("p", [0.001, 0.03, 0.5, 0.97])
def test_an_interval_misses_no_more_often_than_delta(p):
    hits = np.arange(257)
    missed = [not low <= p <= high for low, high in (mean_interval(256, k, k, 0.05) for k in hits.tolist())]
    assert binom.pmf(hits, 256, p) @ missed <= 0.05
