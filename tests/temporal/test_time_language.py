"""The temporal language and its questions, on cases that are worked out by hand."""

from datetime import date, datetime
from itertools import combinations, product

import numpy as np
import pytest

import lineagec as lc
from lineagec.cli import main

JOBS = "0.8::job(ann)@[2000, 2010).  0.5::job(ann)@[2005, 2012).  0.4::job(bo)@[2008, tmax).\n"
ALLEN = "before meets overlaps starts during finishes equals finished_by contains started_by overlapped_by met_by after"


def database(text):
    db = lc.Database()
    db.add_rules(text)
    return db


def rows(answers):
    return [(*map(str, row[:-1]), pytest.approx(row[-1])) for row in answers]


def ask(text, goal=None, **options):
    return rows(database(text).query(goal, **options))


def test_answers_are_cut_and_rules_bind_what_was_not():
    db = database(JOBS + "started(S) :- job(_)@[S, _).")
    assert rows(db.query("job(ann)")) == [("2000", "2005", 0.8), ("2005", "2010", 0.9), ("2010", "2012", 0.5)]
    assert rows(db.query("started(S)")) == [("2000", 0.8), ("2005", 0.5), ("2008", 0.4)]
    assert rows(db.query("job(bo)@[S, E)")) == [("2008", "tmax", 0.4)]
    assert rows(db.query("job(cy)")) == [("tmin", "tmax", 0)]


def test_queries_of_every_form_share_one_table():
    queries = r"0.3::rich(ann). query(rich(_)). query(job(bo)). query(job(cy)). query(\+job(bo)). query(job(bo)@2009)."
    assert ask(JOBS + queries + " query(job(bo)@[_, _)). query(job(_)@sometime[2011, tmax)).") == [
        ("job(bo)@2009", "tmin", "tmax", 0.4),
        ("rich(ann)", "tmin", "tmax", 0.3),
        ("job(bo)@[2008,tmax)", "tmin", "tmax", 0.4),
        ("job(ann)@sometime[2011,tmax)", "tmin", "tmax", 0.5),
        ("job(bo)@sometime[2011,tmax)", "tmin", "tmax", 0.4),
        ("job(bo)", "2008", "tmax", 0.4),
        ("job(cy)", "tmin", "tmax", 0),
        ("\\+job(bo)", "tmin", "2008", 1),
        ("\\+job(bo)", "2008", "tmax", 0.6),
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"at": 2010}, [("ann", 0.5), ("bo", 0.4)]),
        ({"sometime": (None, 2006)}, [("ann", 0.9)]),
        ({"throughout": ("2004", 2011)}, [("ann", 0.4)]),
        ({"throughout": (2008, None)}, [("bo", 0.4)]),
    ],
)
def test_questions_about_a_time(options, expected):
    assert [row for row in ask(JOBS, "job(X)", **options) if row[1] != 0] == expected
    found = ask(JOBS + "query(job(ann)). query(job(bo)).", **options)
    assert [row for row in found if row[1] != 0] == [(f"job({who})", p) for who, p in expected]
    assert len(found) == 2


def test_exactly_one_of_allens_relations_holds():
    spans = list(combinations(range(4), 2))
    db = database("".join(f"i@[{start}, {end}). " for start, end in spans))
    db.add_rules(
        "".join(f"r({name}, A, B, C, D) :- i@[A, B), i@[C, D), {name}(A, B, C, D). " for name in ALLEN.split())
    )
    found = {row[1:5]: row[0] for row in db.query("r(R, A, B, C, D)")}
    assert len(db.query("r(R, A, B, C, D)")) == len(found) == len(spans) ** 2
    inverse = dict(zip(ALLEN.split(), reversed(ALLEN.split()), strict=True))
    assert all(found[*other, *one] == inverse[found[*one, *other]] for one, other in product(spans, spans))
    examples = (0, 1, 2, 3), (0, 1, 1, 3), (0, 2, 1, 3), (0, 1, 0, 3), (1, 2, 0, 3), (2, 3, 0, 3), (0, 1, 0, 1)
    assert [found[example] for example in examples] == ALLEN.split()[:7]
    for test, names in {
        "precedes": "before meets",
        "disjoint": "before meets met_by after",
        "\\+ disjoint": " ".join(ALLEN.split()[2:-2]),
        "\\+ within": "before meets overlaps finished_by contains started_by overlapped_by met_by after",
    }.items():
        pairs = {row[:4] for row in db.query(f"i@[A, B), i@[C, D), {test}(A, B, C, D)")}
        assert pairs == {pair for pair, name in found.items() if name in names.split()}


@pytest.mark.parametrize(
    ("interval", "head", "expected"),
    [
        ("[3, tmax)", "[S - 1, E + 5)", ("2", "tmax")),
        ("[tmin, 3)", "[S + 1, min(E, tmax))", ("tmin", "3")),
        ("[2024-01-31, 2024-02-01)", "[S + months(1), E + 30)", ("2024-02-29", "2024-03-02")),
        ("[2024-01-31, tmax)", "[S + hours(6), E - years(1))", ("2024-01-31 06:00:00", "tmax")),
        ("[2024-01-31T10:00, 2024-02-01)", "[S - minutes(1), E)", ("2024-01-31 09:59:00", "2024-02-01 00:00:00")),
        ("[1, 2)", "[E, S)", None),
    ],
)
def test_heads_compute_their_intervals(interval, head, expected):
    found = ask(f"0.5::a(x)@{interval}. b(X)@{head} :- a(X)@[S, E).", "b(X)")
    assert found == ([("x", *expected, 0.5)] if expected else [])


def test_an_open_interval_is_longer_than_any_number():
    assert ask(JOBS, "job(X)@[_S, _E), _E - _S > 8") == [("ann", 0.8), ("bo", 0.4)]
    assert ask(JOBS, "job(bo)@[_S, _E), N is _E - _S") == [("tmax", 0.4)]


def test_intervals_come_from_plain_arguments_and_tmax_is_otherwise_a_name():
    text = "raw(a, 1, 3). raw(b, 2, tmax). on(X)@[S, E) :- raw(X, S, E). gauge(tmax)."
    assert ask(text, "on(X)") == [("a", "1", "3", 1), ("b", "2", "tmax", 1)]
    assert ask(text, "gauge(G), G = tmax") == [("tmax", 1)]


def test_ground_rules_meet_time():
    text = (
        JOBS
        + r"0.5::busy :- job(ann), \+ job(bo). calm :- \+ idle@2009. idle :- \+ busy. job(cy) :- seed. seed :- z. z."
    )
    assert ask(text, "busy") == [
        ("2000", "2005", 0.4),
        ("2005", "2008", 0.45),
        ("2008", "2010", 0.27),
        ("2010", "2012", 0.15),
    ]
    assert ask(text, ["calm", r"\+job(ann)@throughout[2000, 2012)"]) == [
        ("calm", 0.27),
        ("\\+job(ann)@throughout[2000,2012)", 0.6),
    ]


def test_evidence_and_containment():
    assert ask(JOBS + "evidence(job(ann)@2011).", "job(ann)@2006") == [(1,)]
    assert ask(JOBS + "evidence(job(bo), false).", "job(X)@2020") == [("bo", 0)]
    alive = JOBS + r"0.5::alive(ann)@[1950, 2011). alive(bo). :- job(P), \+ alive(P)."
    assert ask(alive, "job(ann)@2006") == [(0.4 / 0.6,)]


def test_coalescing_merges_equivalent_pieces_and_not_equally_likely_ones():
    text = r"""0.5::a. 0.5::b. 0.5::c; 0.5::d. t@[0, 1) :- a. t@[1, 2) :- a, b. t@[1, 2) :- a, \+ b. t@[2, 3) :- b.
        t@[3, 4) :- c. t@[4, 5) :- c, \+ d. t@[6, tmax) :- c."""
    assert ask(text, "t", coalesce=True) == [("0", "2", 0.5), ("2", "3", 0.5), ("3", "5", 0.5), ("6", "tmax", 0.5)]


def test_answers_become_a_relation_with_their_pieces_and_lineage():
    db = database(JOBS)
    db.add_answers("worked", answers := db.query("job(Who)"))
    assert rows(db.query("worked(Who)")) == rows(db.query("worked(Who)@[S, E)")) == rows(answers)
    assert not any(db.query(r"worked(Who), \+ job(Who)").probability)
    db.add_answers("then", db.query("job(Who)", at=2009, top=1))
    assert rows(db.query("then(Who), job(Who)@2011")) == [("ann", 0.5)]


def test_ranking_explaining_and_learning():
    db = database(JOBS)
    assert rows(db.query("job(X)", top=1)) == [("ann", "2005", "2010", 0.9)]
    assert "job(ann)@[2000,2010)" in repr(db.explain("job(ann)@2006", by="influence"))
    db = database("t(_)::job(ann)@[1, 3). t(_)::job(ann)@[2, tmax).")
    db.learn({"job(ann)@1": 0.25, "job(ann)@2": 0.625})
    assert db.query("job(ann)").probability == pytest.approx([0.25, 0.625, 0.5], abs=0.01)
    db.learn({"X": ["ann"], "valid_from": [3], "valid_to": [None], "label": [0.9]}, goal="job(X)")
    assert db.query("job(ann)@3").probability == pytest.approx([0.9], abs=0.01)


def test_frames_have_typed_times_with_open_ends_missing():
    db = lc.Database()
    db.add_table("t", {"x": [1, 2], "valid_from": [date(2020, 1, 1)] * 2, "valid_to": [date(2021, 1, 1), None]})
    assert db.query("t(X)").arrow()["valid_to"].to_pylist() == [date(2021, 1, 1), None]
    assert database(JOBS).query("job(bo)").arrow()["valid_to"].to_pylist() == [None]
    assert rows(db.query("t(X)", at=datetime(2020, 12, 31, 23, 59))) == [("1", 1), ("2", 1)]


def test_stacked_intervals_share_their_lineage_in_joins_and_negations_too():
    rng, db, count = np.random.default_rng(0), lc.Database(), 1000
    for name in "abc":
        ends = np.sort(rng.permutation(2 * count).reshape(count, 2))
        db.add_table(name, {"valid_from": ends[:, 0], "valid_to": ends[:, 1], "p": np.full(count, 0.001)})
    assert len(db.ground("a").lineage.graph.arrays()[2]) < 25 * count
    assert len(db.ground(r"a, b, \+ c").lineage.graph.arrays()[2]) < 100 * count


@pytest.mark.parametrize(("count", "shared"), [(20_000, 0), (600, 0.01)])
def test_a_join_of_deep_stacks_stays_small_and_sees_shared_rows(count, shared):
    rng, db = np.random.default_rng(0), database("a :- row(K), K >= 0.  b :- row(K), K =< 0.")
    ends = np.sort(rng.permutation(2 * count).reshape(count, 2))
    kind = rng.choice([-1, 0, 1], count, p=[0.5 - shared, shared, 0.5])
    db.add_table(
        "row", {"kind": kind, "valid_from": ends[:, 0], "valid_to": ends[:, 1], "p": np.full(count, 4 / count)}
    )
    answers = db.query("a, b", memory="500MB")
    instants = answers["valid_from"][:: count // 100, None]
    covers = (ends[:, 0] <= instants) & (instants < ends[:, 1])
    no_a, no_b, neither = ((1 - 4 / count) ** (covers & rows).sum(axis=1) for rows in (kind >= 0, kind <= 0, True))
    assert answers.probability[:: count // 100] == pytest.approx(1 - no_a - no_b + neither)


def test_a_hard_part_that_answers_share_is_compiled_once():
    db, pairs = database("hard :- n(X), e(X, Y), m(Y). alarm(W) :- seen(W), hard."), np.indices((8, 8)).reshape(2, -1)
    db.add_table("e", {"x": pairs[0], "y": pairs[1], "p": np.full(64, 0.1)})
    for name in "nm":
        db.add_table(name, {"x": np.arange(8), "p": np.full(8, 0.5)})
    starts = np.arange(100)
    db.add_table("seen", {"w": starts // 4, "valid_from": starts, "valid_to": starts + 3, "p": np.full(100, 0.5)})
    assert len(db.query("alarm(W)").circuit.graph) < len(db.query("hard").circuit.graph) + 500


def test_the_command_line_asks_and_plots(tmp_path, capsys):
    (program := tmp_path / "jobs.pl").write_text(JOBS + "query(job(_)).")
    assert main(["run", str(program), "--sometime", "2012", "tmax"]) == 0
    assert capsys.readouterr().out.split() == ["answer,probability", "job(bo),0.4"]
    assert main(["run", str(program), "--coalesce", "--plot", str(tmp_path / "jobs.svg")]) == 0
    assert "job(bo)" in (tmp_path / "jobs.svg").read_text()


def test_the_plot_steps_through_the_pieces(tmp_path):
    (line,) = database(JOBS).query("job(X)").plot(tmp_path / "ann.png", only="ann").lines
    assert line.get_xdata()[1:-1].tolist() == [2000, 2005, 2010, 2012]
    assert line.get_ydata() == pytest.approx([0, 0.8, 0.9, 0.5, 0, 0])


REFUSALS = {
    "a@[3, 3). query(a).": r"line 2, column 1: the interval \[3, 3\) is empty or reversed",
    "a@[2020-02-30, tmax). query(a).": "not a valid date",
    "a@[1, 2020-01-01). query(a).": "must both be integers",
    "a@[1, 2]. query(a).": "an interval excludes its end",
    "a@5. query(a).": "one interval is expected",
    "job(cy)@[2020-01-01, tmax). query(job(_)).": "job has integers as some of its times and dates as others",
    "a@[2020-01-01, tmax). b :- a, job(_). query(b).": "times that are (dates|integers) meet",
    "query(job(_)@2020-01-01).": "times that are (dates|integers) meet",
    "a. b :- a@5. query(b).": "a has no valid time",
    "evidence(job(ann)). query(job(_)).": "say when",
    "a@[S, E + days(1)) :- job(_)@[S, E). query(a).": "to an integer, add a plain number",
    "a(N) :- job(_)@[S, E), N is (E - S) / 2. query(a(_)).": "E = tmax.*open end",
    r"a :- job(bo), \+ a. query(a).": r"negation runs in a cycle.*a@2008 -> \\\+ a@2008",
    r"a(X) :- job(X), \+ a(X). b(S) :- a(_)@[S, _). query(b(_)).": "negates it at each instant",
    "boss(X, !Y) :- job(X). a :- boss(_, _). query(a).": "both valid time and ontology rules",
    "world_weight(2) :- job(_). query(job(_)).": "cannot apply at each instant",
    "query(job(_)@always[1, 2)).": "sometime or throughout",
}


@pytest.mark.parametrize("text", REFUSALS)
def test_refusal(text):
    with pytest.raises(lc.Error, match=REFUSALS[text]):
        ask(JOBS + text)


@pytest.mark.parametrize(
    ("goal", "options", "message"),
    [
        ("job(X)", {"at": "tmax"}, "nothing holds at tmax"),
        ("job(X)", {"at": "soon"}, "is not a time"),
        ("job(X)", {"sometime": (5, 1)}, "empty or reversed"),
        ("job(X)", {"at": 1, "coalesce": True}, "only one of"),
        ("job(X)@[S, E)", {"at": 1}, "these have none"),
        (["job(ann)"], {}, "say when"),
    ],
)
def test_bad_questions(goal, options, message):
    with pytest.raises(lc.Error, match=message):
        ask(JOBS, goal, **options)


def test_world_weights_apply_to_intervals():
    assert ask(JOBS + "world_weight(3) :- job(bo)@[_, _).", "job(bo)") == [("2008", "tmax", 2 / 3)]


@pytest.mark.parametrize("step", ["path(X, Y), edge(Y, Z)", "edge(X, Y), path(Y, Z)", "path(X, Y), path(Y, Z)"])
def test_a_recursion_is_at_each_instant_that_of_the_graph_then(step):
    rng, rules = np.random.default_rng(0), f"path(X, Y) :- edge(X, Y). path(X, Z) :- {step}."
    edges = [(x, y, *sorted(rng.choice(9, 2, replace=False))) for x, y in product(range(4), repeat=2) if x != y]
    db = database(rules + "".join(f"0.5::edge({x}, {y})@[{start}, {end}). " for x, y, start, end in edges))
    for instant in 2, 5:
        then = rules + "".join(f"0.5::edge({x}, {y}). " for x, y, start, end in edges if start <= instant < end)
        for goal in "path(X, Y)", "path(X, 3)":
            assert rows(db.query(goal, at=instant)) == ask(then, goal)


def test_stacks_that_are_joined_by_time_keep_their_facts_apart():
    db, starts = lc.Database(), np.arange(4400) // 2
    for name, shift in ("a", 0), ("b", 1):
        who = np.arange(4400) % 2
        db.add_table(
            name, {"x": who, "valid_from": 2 * starts + shift, "valid_to": 2 * starts + shift + 2, "p": 0.2 + who / 2}
        )
    answers = db.query(r"a(X), \+ b(X)", above=0)
    inner = answers["valid_from"] > 0
    assert inner.sum() == 2 * 4399
    assert answers.probability[inner] == pytest.approx(np.where(answers["X"][inner], 0.21, 0.16))


def test_several_negations_follow_a_join_that_drops_a_variable():
    text = r"0.5::e(a, 1)@[0, 9). 0.5::p(a)@[2, 4). 0.5::q(a)@[3, 9). s(X) :- e(X, Y), \+ p(X), \+ q(X)."
    assert ask(text, "s(a)") == [("0", "2", 0.5), ("2", "3", 0.25), ("3", "4", 0.125), ("4", "9", 0.25)]


def test_a_game_is_won_at_each_instant_by_a_move_to_a_lost_position():
    moves = "0.5::move(a, b)@[0, 6). 0.5::move(b, c)@[2, 6). move(c, d)@[4, 5)."
    found = ask(moves + r"wins(X) :- move(X, Y), \+ wins(Y).", "wins(a)")
    assert found == [("0", "2", 0.5), ("2", "4", 0.25), ("4", "5", 0.5), ("5", "6", 0.25)]


def test_bound_ends_keep_their_type_in_data_frames():
    db = database("0.5::job(ann, 1)@[2000-01-01, tmax). 0.5::job(tmax, tmax)@[tmin, 2001-01-01).")
    found = db.query("job(Who, What)@[S, E)").arrow().to_pydict()
    assert found["Who"] == ["ann", "tmax"]
    assert (found["S"], found["E"]) == ([date(2000, 1, 1), None], [None, date(2001, 1, 1)])
    assert found["What"][-1] == "tmax"


def test_timestamps_are_spelt_alike_beside_open_ends_and_without():
    answers = database("0.5::on@[tmin, 2020-01-01T10:00). 0.5::on@[2020-01-01T10:00, 2020-01-02).").query("on")
    assert ".000" not in repr(answers)
    assert list(answers.to_dict()) == ["tmin,2020-01-01T10:00:00", "2020-01-01T10:00:00,2020-01-02T00:00:00"]


def test_pieces_are_not_counted_as_facts():
    db = database(JOBS)
    pieces = db.query("job(ann)")
    assert pieces.aggregate().expectation() == pytest.approx(pieces.probability)
    assert pieces.expected_sum(pieces["valid_to"] - pieces["valid_from"])["expected_sum"] == pytest.approx([9.5])


def test_an_option_that_a_call_does_not_take_is_named():
    db, goal = database(JOBS), "job(ann)@2005"
    answers = db.query("job(Who)", at=2009)
    calls = db.explain, db.explanations, lambda goal, **options: db.sample(1, goal, **options)
    for call in *calls, answers.aggregate, answers.expected_sum, lambda goal, **options: db.learn({goal: 1}, **options):
        with pytest.raises(lc.Error, match="has no option 'rank_only'; there are"):
            call(goal, rank_only=True)


def test_a_plot_takes_facts_as_tuples():
    answers = database("0.5::job(ann, acme)@[1, 5). 0.5::job(bo, acme)@[2, 6).").query("job(Who, Firm)")
    assert [line.get_label() for line in answers.plot(only=[("bo", "acme")]).lines] == ["bo,acme"]


def test_an_interval_in_other_brackets_is_refused():
    with pytest.raises(lc.Error, match=r"written \[START, END\)"):
        ask(JOBS, "job(ann)@(S, E)")
