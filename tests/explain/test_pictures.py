import re
import shutil
from xml.etree import ElementTree

import pytest
from hypothesis import assume, given, strategies as st
from oracle import Model, holds
from strategies import lineage_of, models

import lineagec as lc
from lineagec.frontends.analysis.explain import explain
from lineagec.frontends.analysis.pictures import draw

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def labels(picture):
    return [label.split("\\n") for label in re.findall(r'^  n\d+ \[label="(.*?)" ', picture.dot, re.MULTILINE)]


def truth(picture, node, world):
    """What a reader makes of the picture."""
    text = labels(picture)[node][0]
    edges = re.findall(rf"^  n{node} -> n(\d+)(.*)", picture.dot, re.MULTILINE)
    below = [truth(picture, int(lower), world) != ("odot" in style) for lower, style in edges]
    if not edges:
        return text in world or text == "1"
    if text in ("AND", "OR"):
        return all(below) if text == "AND" else any(below)
    return below[0] if len(below) == 1 or text in world else below[1]


@given(models(groups=False, conditions=False), st.booleans())
def test_a_picture_says_what_its_source_says(model, compiled):
    lineage = lineage_of(model)
    picture = draw(lc.compile(lineage, target="obdd") if compiled else lineage, "q0")
    for world in list(model.worlds)[:8]:
        assert truth(picture, 0, world) == holds(model.answers["q0"], world)


@given(models(), st.sampled_from([None, "dnnf", "obdd"]), st.integers(3, 30))
def test_answers_show_their_probabilities(model, target, nodes):
    assume(model.weight())
    lineage = lineage_of(model)
    shown = labels(draw(lc.compile(lineage, target=target) if target else lineage, nodes=nodes))
    for (name, numeral), answer, expected in zip(shown, model.answers, model.probabilities(), strict=False):
        value = 1 - float(numeral[4:]) if numeral.startswith("1 ") else float(numeral)
        assert (name, value) == (answer, pytest.approx(float(expected), rel=6e-3))


def test_large_lineage_is_folded():
    names = [f"t{i}" for i in range(3000)]
    terms = [("and", *names[i : i + 2]) for i in range(0, 3000, 2)]
    answers = {"all": ("or", *terms)} | {f"q{i}": term for i, term in enumerate(terms[:100])}
    shown = labels(draw(lineage_of(Model(dict.fromkeys(names, 0.01), answers)), nodes=40))
    assert len(shown) <= 40
    assert ["1,496 more"] in shown
    assert ["93 more answers"] in shown


def test_the_conditions_that_bear_on_an_answer_are_those_shown():
    p = {f"{letter}{i}": 0.5 for letter in "ab" for i in range(50)}
    model = Model(p, {"q": "a40"}, [], [("or", f"a{i}", f"b{i}") for i in range(50)])
    assert ["b40", "0.5"] in labels(draw(lineage_of(model)))


@needs_graphviz
def test_names_stay_text(tmp_path):
    names = ['a"];b[', "c\\N\\", "<script>&amp;", "é\n日本"]
    lineage = lineage_of(Model(dict.fromkeys(names, 0.5), {"$q$": ("or", *names)}))
    svg = ElementTree.fromstring(draw(lineage)._repr_svg_())
    texts = {element.text for element in svg.iter() if element.tag.endswith("text")}
    assert {*names[:3], "é 日本", "$q$", "0.938"} <= texts
    draw(lineage).save(tmp_path / "q.png")
    assert (tmp_path / "q.png").read_bytes().startswith(b"\x89PNG")


def test_without_graphviz_only_dot_is_written(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    picture = draw(lineage_of(Model({"a": 0.5}, {"q": "a"})))
    picture.save(tmp_path / "q.dot")
    assert (tmp_path / "q.dot").read_text() == picture.dot
    assert picture._repr_svg_() is None
    for name, message in [("q.svg", "on the PATH"), ("q.txt", "format")]:
        with pytest.raises(lc.Error, match=message):
            picture.save(tmp_path / name)


@needs_graphviz
def test_lineage_and_circuits_show_themselves_in_a_notebook():
    lineage = lineage_of(Model({"a": 0.5, "b": 0.5}, {"q": ("or", "a", "b")}))
    for source in (lineage, lc.compile(lineage)):
        assert ">0.75<" in source._repr_svg_()
    assert lineage_of(Model({"a": 0.0}, {"q": "a"}, [], ["a"]))._repr_svg_() is None


def test_long_names_are_wrapped():
    (a,) = lc.variables({"wedding(deniro,abbott)@[1976-07-29,1976-07-30)": 0.5})
    assert labels(draw(a))[1] == ["wedding(deniro,abbott)", "@[1976-07-29,1976-07-30)", "0.5"]


def test_bar_chart(tmp_path):
    model = Model({"a": 0.5, "b": 0.25, "c": 0.5}, {"q": ("and", "a", ("not", "b"), "c")})
    axes = explain(lineage_of(model), "q", by="influence").plot(tmp_path / "q.svg", top=2)
    assert [label.get_text() for label in axes.get_yticklabels()] == ["a", "c"]
    assert [bar.get_width() for bar in axes.patches] == [0.375, 0.375]
