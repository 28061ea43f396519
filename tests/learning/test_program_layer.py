import copy
import io
import runpy
from itertools import product
from pathlib import Path

import pytest

import lineagec as lc

torch = pytest.importorskip("torch")
ProgramLayer = pytest.importorskip("lineagec.torch").ProgramLayer

RULES = """
shown(I, V) :- die(I, V), lit(I).
shown(I, 9) :- die(I, _), \\+ lit(I).
:- die(0, 1), die(1, 1).
"""
INPUTS = {"die": {"number": 2, "face": [1, 2, 5]}, "lit": [2]}


def random(*shape):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(sum(shape)))


def worlds(die, lit):
    """What each of the two dice shows, with the weight of each sample. Face 0 stands for none."""
    die, lit = torch.cat([1 - die.sum(-1, keepdim=True), die], -1), torch.stack([1 - lit, lit], -1)
    for faces, lamps in product(product(range(4), repeat=2), product(range(2), repeat=2)):
        if faces != (1, 1):
            weight = die[..., 0, faces[0]] * die[..., 1, faces[1]] * lit[..., 0, lamps[0]] * lit[..., 1, lamps[1]]
            yield (
                [face and ([0, 1, 2, 5][face] if lamp else 9) for face, lamp in zip(faces, lamps, strict=True)],
                weight,
            )


@pytest.mark.parametrize("kind", ["logits", "complete", "remainder"])
def test_values_labels_and_gradients_equal_enumeration(kind):
    layer = ProgramLayer(RULES, "shown(I, V)", INPUTS, one_of="die", logits=kind == "logits")
    assert {heading: values.tolist() for heading, values in layer.axes.items()} == {"I": [0, 1], "V": [1, 2, 5, 9]}
    logits = random(3, 2, 3).requires_grad_(), random(3, 2).requires_grad_()
    die, lit = logits[0].softmax(-1) * (0.8 if kind == "remainder" else 1), logits[1].sigmoid()
    inputs, labels = logits if kind == "logits" else (die, lit), torch.tensor([[1, 2], [9, 9], [5, 1]])

    total = sum(weight for _, weight in worlds(die, lit))
    cells = [sum(w for shown, w in worlds(die, lit) if shown[i] == v) / total for i in (0, 1) for v in (1, 2, 5, 9)]
    joint = sum(w * (labels == torch.tensor(shown)).all(1) for shown, w in worlds(die, lit)) / total
    pairs = [(layer(*inputs), torch.stack(cells, 1).view(3, 2, 4)), (layer(*inputs, labels=labels), joint.log())]
    for found, expected in pairs:
        assert torch.allclose(found, expected)
        seeds = random(*found.shape)
        slopes = [torch.autograd.grad(each, logits, seeds, retain_graph=True) for each in (found, expected)]
        assert all(map(torch.allclose, *slopes))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_the_result_has_the_inputs_type_and_can_be_changed(dtype):
    rules = "pair(A, B) :- colour(left, A), colour(right, B), A \\= B."
    inputs = {"colour": [["left", "right"], ["red", "blue"]]}
    layer = ProgramLayer(rules, "pair(A, B)", inputs, one_of="colour", log=True)
    logits = random(4, 5, 2, 2).to(dtype).requires_grad_()
    found = layer(colour=logits.softmax(-1))
    assert found.dtype == dtype and found.shape == (4, 5, 2, 2) and found[..., 0, 0].isneginf().all()
    found.clamp_(min=-50).sum().backward()
    labelled = layer(colour=logits[0, :2].softmax(-1), labels={"A": ["red", "blue"], "B": ["blue", "red"]}).neg_()
    assert labelled.tolist() == pytest.approx([-found[0, 0, 1, 0].item(), -found[0, 1, 0, 1].item()])


def test_a_database_is_left_as_it_was_and_keeps_its_own_rows():
    db = lc.Database()
    db.add_table("edge", {"a": [0, 1], "b": [1, 2], "p": [0.5, 1]})
    layer = ProgramLayer(db, "on(_A), edge(_A, _)", {"on": 4})
    assert list(db.relations) == ["edge"]
    assert layer(torch.tensor([0.5, 0.2, 0.9, 0.9])).item() == pytest.approx(0.4)
    assert layer(torch.empty(0, 4)).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"die": torch.zeros(2, 3)}, "one tensor for each of die, lit"),
        ({"die": torch.zeros(3, 2), "lit": torch.zeros(2)}, r"die must be .* \[\.\.\., 2, 3\]"),
        ({"die": torch.zeros(4, 2, 3), "lit": torch.zeros(2)}, "same batch"),
        ({"die": torch.ones(2, 3), "lit": torch.zeros(2)}, "sum to 3"),
        ({"die": torch.zeros(2, 3), "lit": torch.zeros(2), "labels": [1, 3]}, "no answer has V = 3"),
        ({"die": torch.zeros(2, 3), "lit": torch.zeros(2), "labels": 1}, r"shape \[2\]"),
        ({"die": torch.zeros(2, 3), "lit": torch.zeros(2), "labels": {"W": 1}}, "not for 'W'"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(lc.Error, match=message):
        ProgramLayer(RULES, "shown(I, V)", INPUTS, one_of="die")(**arguments)


def test_the_example_learns_digits_from_their_sums():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "digit_sums.py"))
    assert example["train"](steps=400) > 0.9


def two_digits(rules, goal, **options):
    return ProgramLayer(rules, goal, {"digit": {"place": 2, "v": 3}}, one_of="digit", **options)


def test_sql_has_null_last_and_refuses_expectations():
    layer = two_digits("", "SELECT max(v) AS top FROM digit")
    assert layer.axes["top"].tolist() == [0, 1, 2, None]
    p = torch.full((2, 3), 0.25)
    assert layer(p).tolist() == pytest.approx([3 / 16, 5 / 16, 7 / 16, 1 / 16])
    assert layer(p, labels=torch.tensor(1)).exp().item() == pytest.approx(5 / 16)
    with pytest.raises(lc.Error, match="expected"):
        two_digits("", "SELECT expected(sum(v)) FROM digit")


@pytest.mark.parametrize("goal", ["digit(0, 1), digit(1, 2)", "digit(0, 1), digit(0, 2)"])
@pytest.mark.parametrize("kind", [torch.bool, torch.int64, torch.bfloat16])
def test_a_goal_without_columns_takes_true_and_false(goal, kind):
    layer, logits = two_digits("", goal, logits=True), random(2, 2, 3)
    p = layer(logits).tolist()
    for copied in layer, copy.deepcopy(layer):
        assert copied(logits, labels=torch.tensor([1, 0]).to(kind)).exp().tolist() == pytest.approx([p[0], 1 - p[1]])


def test_labels_may_be_single_precision_or_numbers_among_text_or_none_at_all():
    rules = "ratio(R) :- digit(0, A), digit(1, B), R is A / (B + 1). odd(V) :- digit(0, V). odd(no) :- digit(1, 0)."
    ratio, logits = two_digits(rules, "ratio(R)", logits=True), torch.zeros(2, 2, 3)
    assert ratio(logits, labels=torch.tensor([1 / 3, 1])).exp().tolist() == pytest.approx([1 / 9, 2 / 9])
    assert ratio(logits[:0], labels=torch.zeros(0)).shape == (0,)
    odd = two_digits(rules, "odd(V)", logits=True)
    assert odd(logits, labels=torch.tensor([1, 2])).exp().tolist() == pytest.approx([1 / 3, 1 / 3])


def test_a_layer_made_in_inference_mode_can_be_saved_and_trained():
    with torch.inference_mode():
        layer = two_digits("", "digit(0, V)", logits=True)
        layer(torch.zeros(2, 3))
    torch.save(layer, file := io.BytesIO())
    for each in layer, torch.load(io.BytesIO(file.getvalue()), weights_only=False):
        each(logits := torch.zeros(2, 3, requires_grad=True))[0].backward()
        assert logits.grad[0].tolist() == pytest.approx([2 / 9, -1 / 9, -1 / 9])
