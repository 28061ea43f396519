import json
from itertools import combinations, product
from math import prod

import pytest
from evaluation.circuits import circuits
from hypothesis import assume, given, strategies as st
from oracle import Model
from strategies import lineage_of, models
from structure import check_structure

import lineagec as lc
from lineagec.compiler.formats import read_nnf, write_nnf
from lineagec.compiler.obdd import compile_obdd


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("nnf") / "q.nnf"


def read(path, text):
    plain = path.with_name("plain.nnf")
    plain.write_bytes(text.encode())
    return read_nnf(plain)


def truth(text):
    """By the definition of c2d's format: the worlds of each node, and what keeps the file from being d-DNNF."""
    header, *lines = (line.split() for line in text.splitlines())
    worlds = list(product([False, True], repeat=int(header[3])))
    true, scope, faults, edges = [], [], set(), 0
    for letter, *numbers in lines:
        numbers = list(map(int, numbers))
        if letter == "L":
            true.append({world for world in worlds if world[abs(numbers[0]) - 1] == (numbers[0] > 0)})
            scope.append({abs(numbers[0])})
            continue
        count, *children = numbers[letter == "O" :]
        assert count == len(children)
        edges += count
        for a, b in combinations(children, 2):
            if scope[a] & scope[b] if letter == "A" else true[a] & true[b]:
                faults.add("decomposable" if letter == "A" else "deterministic")
        if letter == "O" and numbers[0]:
            low, high = ({world[numbers[0] - 1] for world in true[child]} for child in children)
            assert not low & high
            assert max(len(low), len(high)) <= 1
        parts = [true[child] for child in children]
        true.append(set(worlds).intersection(*parts) if letter == "A" else set().union(*parts))
        scope.append(set().union(*(scope[child] for child in children)))
    assert (len(lines), edges) == (int(header[1]), int(header[2]))
    return true, faults


@given(circuits() | models().map(lambda model: (lc.compile(lineage_of(model)), model)))
def test_any_circuit_becomes_standard_d_dnnf(path, pair):
    circuit, model = pair
    assume(model.weight())
    write_nnf(circuit, path)
    true, faults = truth(path.read_text())
    assert not faults
    legend = json.loads(path.with_name("q.nnf.json").read_text())
    weights = list(zip(legend["negative"], legend["positive"], strict=True))

    def count(output):
        """As another tool would: from the root, with this output's selector on and the others off."""
        outputs = len(legend["outputs"])
        selectors = [(i != output, i == output) for i in range(outputs)] if outputs > 1 else []
        return sum(prod(w[value] for w, value in zip(weights + selectors, world, strict=True)) for world in true[-1])

    counted = [count(i) / (count(divisor) if divisor >= 0 else 1) for i, divisor in enumerate(legend["divisors"])]
    assert counted == pytest.approx(model.probabilities())
    back = read_nnf(path)
    assert back.answers == circuit.answers
    assert back.probability() == pytest.approx(model.probabilities())
    assert back.variables == circuit.variables
    check_structure(back)
    before, after = circuit.evaluate(), back.evaluate()
    assert after.gradient.toarray() == pytest.approx(before.gradient.toarray(), abs=1e-9)
    assert after.posterior == pytest.approx(before.posterior)
    assert read(path, path.read_text()).probability() == pytest.approx([len(true[-1])])


def test_groups_come_back(path):
    red, green, blue = lc.one_of({"red": 0.2, "green": 0.3, "blue": 0.4})
    lc.compile({"q": blue, "r": ~(red | green)}).save(path)
    back = lc.load(path)
    assert back.evaluate().gradient.toarray().tolist() == [[0, 0, 1], [-1, -1, 0]]
    assert back.probability({"red": 0.1}) == pytest.approx([0.4, 0.6])
    assert back.probability(evidence={"green": False}) == pytest.approx([4 / 7, 5 / 7])


@pytest.mark.parametrize("change", [{"group": [0, 2]}, {"group": [0]}, {"group": [0, 1]}, {"probability": [0.7, 0.7]}])
def test_groups_must_fit_the_weights(path, change):
    lc.compile(lc.one_of({"red": 0.2, "blue": 0.4})).save(path)
    legend = path.with_name("q.nnf.json")
    fields = json.loads(legend.read_text())
    legend.write_text(json.dumps(fields | {"exclusive": fields["exclusive"] | change}))
    with pytest.raises(lc.Error, match="not the legend"):
        lc.load(path)


@st.composite
def any_nnf(draw):
    lines = [f"L {sign * variable}" for variable in (1, 2, 3, 4) for sign in (1, -1)]
    edges = 0
    for _ in range(draw(st.integers(1, 6))):
        recent = st.integers(0, len(lines) - 1).map(lambda back: len(lines) - 1 - back)
        children = [len(lines) - 1, *draw(st.lists(recent, max_size=2))]
        lines.append(" ".join([draw(st.sampled_from(["A", "O 0"])), *map(str, [len(children), *children])]))
        edges += len(children)
    return "\n".join([f"nnf {len(lines)} {edges} 4", *lines])


@given(any_nnf())
def test_reads_d_dnnf_and_nothing_else(path, text):
    true, faults = truth(text)
    if faults:
        with pytest.raises(lc.Error, match=rf"line \d+: .* not ({'|'.join(faults)})"):
            read(path, text)
    else:
        circuit = read(path, text)
        check_structure(circuit)
        assert circuit.probability() == [len(true[-1])]


@pytest.mark.parametrize("repeated", [1, 513, 1300])
def test_finds_a_shared_variable_among_many(path, repeated):
    leaves = [f"L {variable}" for variable in range(1, 1301)]

    def text(*more):
        halves = [" ".join(map(str, ["A", 650, *range(start, 1300, 2)])) for start in (0, 1)]
        either = " ".join(map(str, ["A", 1300, *range(1300)]))
        lines = [*leaves, either, *halves, f"A {2 + len(more)} 1301 1302 {' '.join(more)}", "L 1301", "L -1301"]
        lines += ["A 2 1304 1300", "A 2 1305 1303", "O 1301 2 1306 1307"]
        return "\n".join([f"nnf {len(lines)} 0 1301", *lines])

    assert read(path, text()).probability() == [2]
    with pytest.raises(lc.Error, match=f"line 1305: .* share variable {repeated},"):
        read(path, text(str(repeated - 1)))


D4 = "o 1 0\no 2 0\nt 3 0\nf 4 0\n2 3 -2 3 0\n2 3 2 0\n1 2 1 0\n1 4 -1 0\n"


@pytest.mark.parametrize("text", [D4, "\ufeffc from d4\r\n\r\n" + D4.upper().replace("\n", " \r\n"), D4.strip()])
def test_d4(path, text):
    circuit = read(path, text)
    for counting in circuit.probability, lambda: circuit.save(path), lambda: circuit.save(path.with_suffix(".lcc")):
        with pytest.raises(lc.Error, match="how many variables"):
            counting()
    assert lc.load(path.with_name("plain.nnf"), dict.fromkeys("123", 0.5)).probability() == [3 / 8]
    assert (list(circuit.answers), list(circuit.variables)) == (["plain"], ["1", "2", "3"])


def test_weights_by_variable_number(path):
    nnf, cnf = path.with_name("d4.nnf"), path.with_name("d4.cnf")
    nnf.write_text(D4)
    assert lc.load(nnf, {1: 0.5, 2: 0.25, 3: 0.5, 9: 0.1}).probability() == [0.5 * (0.25 + 0.75 * 0.5)]
    with pytest.raises(lc.Error, match=r"variable 2 .* no probability"):
        lc.load(nnf, {1: 0.5, 3: 0.5})
    cnf.write_text("p cnf 4 2\nc p weight 1 3 0\nc p weight -1 1 0\n1 0\n2 3 0\n")
    assert lc.load(nnf, cnf).probability() == pytest.approx([3 * 3 * 2])
    cnf.write_text("p cnf 2 0\n")
    with pytest.raises(lc.Error, match="weights for only 2"):
        lc.load(nnf, cnf)


def test_weights_do_not_count_against_another_tools_circuit(path):
    cnf = path.with_name("d4.cnf")
    for clauses, is_right in ("1 0\n2 3 0\n", True), ("1 0\n2 4 0\n", False):
        cnf.write_text(f"p cnf 4 2\nc p weight 2 1 0\nc p weight -2 -1 0\n{clauses}")
        assert bool(lc.verify(read(path, D4), lc.read(cnf))) == is_right


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no nodes"),
        ("nnf 1 0\nL 1", "line 1: the header"),
        ("nnf 3 2 2\nL 1\nL 2", "has 2 nodes.*says 3"),
        ("nnf 1 0 1\nL 2", "line 2: variables are 1 to 1"),
        ("nnf 1 0 1\nL 0", "line 2: variables are 1 to 1"),
        ("nnf 1 0 1\nA", "line 2: .*cut short"),
        ("nnf 1 0 1\nX 1", "line 2: a node starts"),
        ("nnf 2 1 1\nL 1\nA 2 0", "line 3: the form"),
        ("nnf 2 1 1\nL 1\nA 1 1", "line 3: a child must be an earlier"),
        ("nnf 1 0 1\nL 1.5", "line 2: this is not"),
        ("nnf 1 0 1\nL 99999999999999999999", "line 2: this is not"),
        ("nnf 1 0 999999999\nL 1", "the limit is"),
        ("L 1\nA 1 0", "line 1: .*start with `nnf"),
        ("t 2 0", "node 1"),
        ("t 1 0\nf 1 0", "line 2: .*declared before"),
        ("o 1 0\n1 2 0", "line 2: .*undeclared"),
        ("o 1 0\nt 2 0", "line 1: .*no arcs"),
        ("o 1 0\nt 2 0\n1 2 3", "line 3: d4's lines"),
        ("o 1 0\nt 2 0\n1 2 0\n2 1 0", "line 4: .*constant"),
        ("o 1 0\na 2 0\n1 2 0\n2 1 0", "cycle"),
        ("o 1 0\nt 2 0\n1 2 1 0\n1 2 2 0", r"line 1: .*\['1', '2'\].*not deterministic"),
        ("o 1 0\nt 2 0\n1 2 1 1 0", "line 3: .*not decomposable"),
    ],
)
def test_refusals(path, text, message):
    with pytest.raises(lc.Error, match=message):
        read(path, text)


@given(st.data())
def test_damage_is_an_error_or_another_circuit(path, data):
    words = data.draw(st.sampled_from([D4, "nnf 5 4 2\nL 1\nL -1\nL 2\nA 2 1 2\nO 1 2 0 3\n"])).split(" ")
    words[data.draw(st.integers(0, len(words) - 1))] = data.draw(st.sampled_from(["", "-3", "0", "2", "7", "\n", "a"]))
    try:
        check_structure(read(path, " ".join(words)))
    except lc.Error as error:
        assert "plain.nnf" in str(error)


def test_an_unfinished_proof_is_no_pass(path, monkeypatch):
    monkeypatch.setattr("lineagec.compiler.formats.nnf_reader.SECONDS_FOR_A_PROOF", 0)
    with pytest.raises(lc.BudgetError, match="trust=True"):
        read(path, "o 1 0\nt 2 0\n1 2 1 2 0\n1 2 1 -2 0\n1 2 -1 0\n")
    assert lc.load(path.with_name("plain.nnf"), dict.fromkeys("12", 0.5), trust=True).probability() == [1]


def test_a_legend_must_fit_its_file(path):
    write_nnf(compile_obdd(lineage_of(Model({"a": 0.5, "b": 0.5}, {"q": ("or", "a", "b")}))), path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_nnf(path).probability({"a": 0}) == [0.5]
    path.write_text(D4)
    with pytest.raises(lc.Error, match="written for another"):
        read_nnf(path)
    path.with_name("q.nnf.json").write_text("[1]")
    with pytest.raises(lc.Error, match="not the legend"):
        read_nnf(path)
