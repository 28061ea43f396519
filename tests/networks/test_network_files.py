"""BIF and UAI files, well formed and not."""

import gzip
import math
from pathlib import Path

import pytest
from nets import as_bif, as_uai, marginals, random_tables

import lineagec as lc

SPRINKLER = (Path(__file__).parents[2] / "examples" / "sprinkler.bif").read_text()
PAIR = "BAYES\n2\n2 2\n2\n1 0\n2 0 1\n2\n0.4 0.6\n4\n1 0\n0.3 0.7\n"


def read(folder, name, text):
    (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return lc.read(folder / name)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("name", "bayesian"), [("a.bif", True), ("a.uai.gz", True), ("a.UAI", False)])
def test_a_file_gives_the_marginals_of_its_tables(seed, name, bayesian, tmp_path):
    tables, states = random_tables(seed, bayesian)
    network = read(tmp_path, name, as_bif(tables, states) if "bif" in name else as_uai(tables, states, bayesian))
    assert list(network.answers.columns) == ["variable", "state"]
    assert lc.compile(network).probability() == pytest.approx(marginals(tables, states))


def test_a_markov_network_whose_only_table_is_a_constant(tmp_path):
    network = read(tmp_path, "a.uai", "MARKOV\n1\n2\n1\n0\n1 5\n")
    result = lc.compile(network).evaluate()
    assert result.probability == pytest.approx([0.5, 0.5])
    assert result.log_condition_probability + network.log_normaliser == pytest.approx(math.log(10))


def test_pyagrums_order_of_rows_is_not_mistaken_for_the_standard_one(tmp_path):
    text = "BAYES\n3\n2 2 2\n3\n1 0   # a\n1 1   # b\n3 0 1 2   # c\n2 1 0\n2 0 1\n8 .1 .9 .2 .8 .3 .7 .4 .6\n"
    with pytest.raises(lc.Error, match=r"line 7: .*pyAgrum.*BIF"):
        read(tmp_path, "a.uai", text)
    assert lc.compile(read(tmp_path, "b.uai", text.replace("   # b", ""))).probability()[4] == pytest.approx(0.2)
    assert len(read(tmp_path, "c.uai", PAIR.replace("1 0\n2 0 1", "1 0   # a\n2 0 1   # b")).states) == 2


def test_the_dialects_of_bif(tmp_path):
    text = """\ufeff// a comment\r
        NETWORK "a {net}" { property "version = 1;"; }
        variable "light on" { type discrete[2] { "yes, lit" "no" }; property position = (1, 2); }
        variable age { type discrete [3] {<5, very old, table}; } /* two
        lines */ variable out { type discrete [2] {0, 1}; };
        probability ( "light on" "out" ) { table 0.6 0.05 0.4 0.95 ; }
        probability (age | out, "light on") { default .33 .33 .33; (1 no) 1E-1, 0.9, 0; }
        probability (out) { default 0.15 0.85; }"""
    network = read(tmp_path, "a.bif.gz", text)
    assert network.states == {"light on": ["yes, lit", "no"], "age": ["<5", "very old", "table"], "out": ["0", "1"]}
    tables = dict(network.tables)
    assert tables["out", "light on"].tolist() == [[0.6, 0.4], [0.05, 0.95]]
    assert tables["out", "light on", "age"].ravel() == pytest.approx([1 / 3] * 9 + [0.1, 0.9, 0])
    spaced = read(tmp_path, "b.bif", SPRINKLER.replace("light", "light rain").replace("heavy", "default"))
    assert (spaced.tuples.probability == read(tmp_path, "c.bif", SPRINKLER).tuples.probability).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(yes) 0.1, 0.9", "(yes) 0.1, 0.8", r"line 19: .*sprinkler=on\|cloudy=yes.* sum to 0.9"),
        ("(no) 0.5, 0.5", "(no) 0.5", "line 20: .* needs 2 numbers here, not 1"),
        ("(no) 0.5, 0.5", "(no) 0,5, 0,5", "line 20: .* a decimal needs a point"),
        ("(no) 0.5, 0.5", "(no) 1.5, -0.5", "line 20: '-0.5' is not a number"),
        ("(no) 0.5, 0.5", "(no) nan, 0.5", "line 20: 'nan' is not a number"),
        ("(no) 0.5, 0.5", "(no) 1e999, 0.5", "line 20: .* is inf"),
        ("(no) 0.5, 0.5", "(maybe) 0.5, 0.5", "line 20: 'cloudy' has no state 'maybe'"),
        ("(no) 0.5, 0.5", "(yes) 0.5, 0.5", "line 20: an earlier row has the same states"),
        ("(no) 0.5, 0.5", "(no 0.5, 0.5", "line 20: a bracket has no partner"),
        ("(no) 0.5, 0.5", ")no( 0.5, 0.5", "line 20: a bracket has no partner"),
        ("(no) 0.5, 0.5;", "", r"line 18: .* lacks the row \(no\)"),
        ("(on, light)", "(on)", "line 28: the row names 1 states"),
        ("table 0.4", "tabel 0.4", "line 16: expected"),
        ("table 0.4, 0.6;\n}", "table 0.4, 0.6;", "line 15: expected `probability"),
        ("rain | cloudy", "rain | clouds", "line 22: no variable 'clouds'"),
        ("( cloudy ) {\n  table", "( cloudy | grass ) {\n  default", r"line \d+: .* is its own ancestor"),
        ("( cloudy ) {\n  table", "( cloudy | cloudy ) {\n  default", "line 15: a table names .* twice"),
        ("( cloudy )", "( grass )", "line 26: the variable 'grass' has a second table"),
        ("probability ( cloudy ) {\n  table 0.4, 0.6;\n}", "", "line 3: the variable 'cloudy' has no table"),
        ("[ 3 ]", "[ 4 ]", "line 10: 'rain' is declared with 4 states, but lists 3"),
        ("wet, dry", "wet, wet", "line 13: 'grass' lists a state twice"),
        ("variable rain", "variable cloudy", "line 9: 'cloudy' is declared twice"),
        ("type discrete [ 3 ]", "type continuous", "line 9: expected `variable"),
        pytest.param(SPRINKLER, "", "line 1: the file declares no variable", id="empty"),
    ],
)
def test_a_bad_bif_file_is_refused_with_its_line(old, new, message, tmp_path):
    with pytest.raises(lc.Error, match=message):
        read(tmp_path, "a.bif", SPRINKLER.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("BAYES", "BAYS", "line 1: a UAI file starts with"),
        ("2 2\n", "2 0\n", "line 3: a variable's number of states must be"),
        ("2 0 1", "2 0 2", "line 6: a table's variable must be a whole number from 0 to 1"),
        ("2 0 1", "2 1 0", "line 6: the variable '0' has a second table"),
        ("\n4\n", "\n3\n", "line 9: table 1 has 3 entries, but its variables need 4"),
        ("0.3 0.7", "0.3 0.6", "line 11: .* sum to 0.9, not 1; .* MARKOV"),
        ("0.3 0.7", "0,3 0,7", "line 11: '0,3' is not a number"),
        ("0.3 0.7", "0.3", "line 11: the file ends before"),
        ("0.3 0.7", "0.3 0.7\n1", "line 12: the file goes on"),
    ],
)
def test_a_bad_uai_file_is_refused_with_its_line(old, new, message, tmp_path):
    with pytest.raises(lc.Error, match=message):
        read(tmp_path, "a.uai", PAIR.replace(old, new))


@pytest.mark.parametrize(
    ("text", "observed"),
    [("0", {}), ("1\n0", {}), ("1 1 0", {"1": "0"}), ("1\n1 1 0", {"1": "0"}), ("2\n0 1\n1 0", {"0": "1", "1": "0"})],
)
def test_evidence_files_with_and_without_a_number_of_samples(text, observed, tmp_path):
    (tmp_path / "a.evid").write_text(text)
    assert lc.read_evidence(tmp_path / "a.evid") == observed
