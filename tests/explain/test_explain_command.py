import pytest

import lineagec as lc
from lineagec.cli import main

PROGRAM = """
0.9::born(ann, rome). 0.6::born(ann, oslo). 0.3::born(bob, oslo). 0.5::speaks(bob, norwegian).
:- born(P, A), born(P, B), A \\= B.
nordic(P) :- born(P, oslo).
nordic(P) :- speaks(P, norwegian).
"""


@pytest.fixture
def run(tmp_path, capsys):
    def run(*arguments, program=PROGRAM, command="explain"):
        (tmp_path / "p.pl").write_text(program)
        status = main([command, str(tmp_path / "p.pl"), *arguments])
        out, err = capsys.readouterr()
        return out.splitlines() if status == 0 else f"{status} {err}"

    return run


def test_database_explains_goals():
    database = lc.Database()
    database.add_rules(PROGRAM)
    assert database.explain().present == ["born(ann,rome)"]
    assert database.explain("nordic(bob)").present == ["speaks(bob,norwegian)"]
    assert database.explain("nordic(ann)", by="database").absent == ["born(ann,rome)"]
    assert [each.probability for each in database.explanations()] == pytest.approx([0.36, 0.06, 0.04])


def test_ranked_and_sampled_rows(run):
    lines = run("--query", "nordic(bob)", "--by", "derivation", "--top", "5")
    assert [line.rpartition(",")[0] for line in lines] == [
        "rank,fact,holds,probability",
        '1,"speaks(bob,norwegian)",true,0.5',
        '2,"born(bob,oslo)",true,0.3',
    ]
    rows = run("--query", "nordic(ann)", "--samples", "1", "--seed", "0")
    assert sorted(rows) == ['1,"born(ann,oslo)",true', '1,"born(ann,rome)",false', "sample,fact,holds"]


def test_derivations_in_bulk(run):
    assert run("--query", "nordic(bob)", "--all") == run("--query", "nordic(bob)", "--by", "derivation", "--top", "9")
    assert run("--query", "nordic(bob)", "--count", "--min-probability", "0.4") == ["derivations", "1"]
    assert run("--query", "nordic(bob)", "--max-size", "0") == ["rank,fact,holds,probability,joint"]
    assert run("--query", "a", "--by", "derivation", "--top", "2", program="a.")[1:] == ["1,true,true,1,1"]
    assert "for --by derivation" in run("--query", "nordic(bob)", "--count", "--by", "shapley")


def test_draws_a_program(run):
    assert '"nordic(bob)\\n0.65"' in "".join(run(command="draw", program=PROGRAM + "query(nordic(bob))."))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--query", "nordic(P)"], "put constants"),
        (["--query", "nordic(eve)"], "in no world"),
        (["--query", "born(ann, rome), born(ann, oslo)"], "in no world"),
        (["--query", "nordic(bob)", "--plot", "x.png"], "--plot draws"),
        (["--query", "nordic(bob)", "--by", "hypothesis", "--top", "2"], "come in order"),
        (["--samples", "2", "--top", "2"], "leave out"),
        (["--given", "nordic(bob)"], "evidence(nordic(bob))"),
        (["--probs", "p.csv"], "is a program"),
    ],
)
def test_refusals(run, arguments, message):
    printed = run(*arguments)
    assert printed.startswith("2 ")
    assert message in printed


def test_clashing_evidence_is_named(run):
    evidence = "evidence(born(ann, rome)). evidence(born(ann, oslo))."
    assert "cannot all hold" in run("--query", "nordic(bob)", program=PROGRAM + evidence)


def test_a_world_names_the_alternative_that_the_query_never_reads():
    database = lc.Database()
    database.add_table("m", {"x": ["a", "b"], "p": [0.4, 0.3], "one_of": [1, 1]})
    database.add_rules("0.5::z. 0.5::y. q :- z, \\+ m(a). q :- y, m(a).")
    worlds = list(database.explanations("q"))
    assert "m(a)" in worlds[0].present
    assert [world.probability for world in worlds] == pytest.approx([0.1] * 2 + [0.075] * 4)
