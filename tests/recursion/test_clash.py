"""A clash is contradictory, and no part of it is."""

from dataclasses import replace

from hypothesis import given
from oracle import Model
from strategies import lineage_of, models

from lineagec.compiler.sat.clash import minimal_clash


@given(models(answers=6, gates=5))
def test_a_clash_is_minimal(model):
    conditions = [*model.conditions, *model.answers.values()]

    def possible(positions):
        return replace(model, conditions=[conditions[i] for i in positions]).weight() > 0

    clash = minimal_clash(lineage_of(replace(model, conditions=conditions))).tolist()
    assert possible(range(len(conditions))) == (not clash)
    assert not clash or not possible(clash)
    assert all(possible(set(clash) - {spared}) for spared in clash)


def test_a_long_chain_among_innocent_conditions():
    chain = [("or", ("not", f"t{i}"), f"t{i + 1}") for i in range(200)]
    model = Model({f"t{i}": 0.5 for i in range(201)}, conditions=["t50", *chain, ("not", "t150")])
    assert minimal_clash(lineage_of(model)).tolist() == [0, *range(51, 151), 201]


def test_alternatives_that_sum_to_one_leave_no_other():
    conditions = [("not", "a"), "d", ("not", "b"), ("not", "c")]
    model = Model({"a": 0.1, "b": 0.2, "c": 0.7, "d": 0.5}, groups=[["a", "b", "c"]], conditions=conditions)
    assert minimal_clash(lineage_of(model)).tolist() == [0, 2, 3]
