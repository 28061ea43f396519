import pytest

import lineagec as lc

torch = pytest.importorskip("torch")
layers = pytest.importorskip("lineagec.torch")


@pytest.fixture(scope="module")
def circuit():
    a, b, c = lc.variables({"a": 0.5, "b": 0.2, "c": 0.4})
    red, green = lc.one_of({"red": 0.3, "green": 0.4})
    return lc.compile({"q": a & (b | ~red), "r": (c ^ green) | (a & red), "_seen": a | c}, given=["_seen"])


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("inputs", [None, ["green", "a"]])
@pytest.mark.parametrize("batch", [(), (2, 3)])
def test_gradcheck(circuit, log, inputs, batch):
    layer = layers.CircuitLayer(circuit, inputs, log=log)
    p = 0.1 + 0.3 * torch.rand(*batch, layer.width, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    assert layer(p).shape == (*batch, 2)
    assert torch.autograd.gradcheck(layer, p.requires_grad_())


def test_values_and_types_follow_the_input(circuit):
    layer = layers.CircuitLayer(circuit, ["b"])
    found = layer(torch.tensor([[0.25], [1]]))
    assert found.dtype == torch.float32
    assert found.numpy() == pytest.approx(circuit.probability({"b": [0.25, 1]}))
    with pytest.raises(lc.Error, match=r"\[\.\.\., 1\]"):
        layer(torch.zeros(3))


def test_a_second_derivative_is_an_error(circuit):
    layer, p = layers.CircuitLayer(circuit, ["a", "b"]), torch.tensor([0.2, 0.3], requires_grad=True)
    with pytest.raises(lc.Error, match="first derivatives"):
        torch.autograd.functional.hessian(lambda p: layer(p)[0], p)
    (slope,) = torch.autograd.grad(layer(p)[0], p, create_graph=True)
    assert slope.tolist() == pytest.approx(circuit.evaluate({"a": 0.2, "b": 0.3}).gradient.toarray()[0, :2])


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.float16, 0.03), (torch.bfloat16, 0.2)])
def test_a_softmax_leaves_nothing_over(dtype, tolerance):
    left, right = (lc.one_of({f"{side}{i}": 0.2 for i in range(5)}) for side in "lr")
    layer = layers.CircuitLayer(lc.compile(~lc.any_of(a & b for a, b in zip(left, right, strict=True))), log=True)
    logits = torch.randn(50, 2, 5, generator=torch.Generator().manual_seed(1))
    logits[:, :, 3] += torch.linspace(0, 7 if dtype == torch.float16 else 20, 50)[:, None]
    low, high = logits.to(dtype).clone().requires_grad_(), logits.to(dtype).double().requires_grad_()
    p = high.softmax(-1)
    expected = (p[:, 0, :, None] * p[:, 1, None, :] * (1 - torch.eye(5))).sum((1, 2)).log()
    found = layer(low.softmax(-1).flatten(1))[:, 0]
    (expected.sum() + found.sum()).backward()
    assert found.tolist() == pytest.approx(expected.tolist(), abs=tolerance)
    assert (low.grad - high.grad).abs().max() < tolerance


def test_tuples_that_are_no_inputs_keep_their_complements():
    lineage = lc.read({"answer": ["q"], "lineage": ["~a & b"]}, {"id": ["a", "b"], "p": ["0." + "9" * 20, "0.5"]})
    layer = layers.CircuitLayer(lc.compile(lineage), ["b"])
    assert layer(torch.tensor([0.25], dtype=torch.float64)).item() == pytest.approx(0.25e-20, rel=1e-12, abs=0)


def test_logits_keep_both_tails(circuit):
    layer = layers.CircuitLayer(circuit, ["green", "a", "red"], log=True, logits=True)
    logits = torch.tensor([[0.3, -1, 2]], dtype=torch.float64, requires_grad=True)
    green, red = logits[0, ::2].softmax(0).tolist()
    expected = circuit.evaluate({"green": green, "red": red, "a": logits[0, 1].sigmoid().item()}).log_probability
    assert layer(logits)[0].tolist() == pytest.approx(expected)
    assert torch.autograd.gradcheck(layer, logits)
    sure = torch.tensor([80.0], requires_grad=True)
    layers.CircuitLayer(lc.compile(~lc.variables({"a": 0.5})[0]), log=True, logits=True)(sure).backward()
    assert sure.grad.item() == pytest.approx(-1)
    with pytest.raises(lc.Error, match="only some rivals of 'red'"):
        layers.CircuitLayer(circuit, ["red"], logits=True)
