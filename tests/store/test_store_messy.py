"""Tables with bad rows, inclusive ends and periods."""

import datetime as dt

import pytest
from test_store_tables import facts

import lineagec as lc
from lineagec.cli import main

MESSY = """who,valid_from,valid_to,one_of,p
ann,2020-01-01,2021-01-01,,0.5
bo,2020-01-01,2019-01-01,,0.5
cy,someday,,,0.5
di,2020-01-01,,,1.5
ed,2020-01-01,,,high
flo,2020-01-01,,g,0.7
gus,2020-01-01,,g,0.7
hal,2020-01-01,2020-01-01,,0.5
"""


@pytest.fixture
def messy(tmp_path):
    (tmp_path / "t.csv").write_text(MESSY)
    return tmp_path / "t.csv"


def test_one_refusal_has_every_kind(messy):
    with pytest.raises(lc.Error) as refusal:
        lc.Database().add_table("t", messy)
    head, *lines = str(refusal.value).splitlines()
    assert "7 of 8 rows" in head and "drop_bad_rows=True" in head
    parts = ["ends before", "'someday'", "(2 such rows; next line 6)", "not 1.4", "inclusive=True"]
    assert all(part in line for part, line in zip(parts, lines, strict=True))


def test_dropping_says_how_many(messy):
    db = lc.Database()
    with pytest.warns(UserWarning, match="dropped 6 of 8 rows"):
        assert db.add_table("t", messy, inclusive=True, drop_bad_rows=True).dropped == 6
    assert list(facts(db, "t")) == ["t(ann)@[2020-01-01,2021-01-02)", "t(hal)@[2020-01-01,2020-01-02)"]
    with pytest.warns(UserWarning, match="dropped 1 of 2 rows"):
        rows = [("ida", "2020-01-01", "2020-01-31", 0.5, None), ("jo", None, None, 2, None)]
        assert db.insert("t", rows, drop_bad_rows=True) == 1
    assert db.delete("t", {"valid_to": "2020-01-31"}) == 1


@pytest.mark.parametrize(
    ("start", "end", "options", "interval"),
    [
        (1990, 1990, {"inclusive": True}, "1990,1991"),
        ("2020-01-01 09:00", "2020-01-01 09:00", {"inclusive": True}, "2020-01-01T09:00:00,2020-01-01T09:00:00.000001"),
        (1990, 1995, {"periods": True}, "1990-01-01,1996-01-01"),
        ("1990-05", "1990-12", {"periods": True}, "1990-05-01,1991-01-01"),
        ("May 1990", "1992-##-##", {"periods": True}, "1990-05-01,1993-01-01"),
        ("+1990-00-00T00:00:00Z", "1990-02-00", {"periods": True}, "1990-01-01,1990-03-01"),
        ("1990", "1995-06-07", {"periods": True}, "1990-01-01,1995-06-07"),
        ("1990", "1995-06-07", {"periods": True, "inclusive": True}, "1990-01-01,1995-06-08"),
        ("05/1990", "present", {"periods": True, "inclusive": True}, "1990-05-01,tmax"),
    ],
)
def test_ends_and_periods(start, end, options, interval):
    db = lc.Database()
    db.add_table("t", {"valid_from": [start], "valid_to": [end]}, **options)
    assert list(facts(db, "t")) == [f"t@[{interval})"]


def test_a_few_plain_rows_are_stored_as_a_table_of_them_is():
    names = "n", "x", "s", "b", "valid_from", "valid_to", "p", "one_of"
    first = 1, 0.5, "a", True, dt.date(2020, 1, 1), dt.date(2021, 1, 1), 1, None
    rows = [
        (-2, 3, " it's\0", False, None, dt.date(2020, 1, 1), 0.25, 7),
        (None, 1e-300, "", None, None, None, 1, None),
    ]
    results = []
    for as_table in (False, True):
        db = lc.Database()
        db.add_table("t", {name: [cell] for name, cell in zip(names, first, strict=True)})
        db.insert("t", dict(zip(names, zip(*rows, strict=True), strict=True)) if as_table else rows)
        results.append((db.relations["t"], db.connection.table(db.relations["t"].stored).fetchall()))
    assert results[0] == results[1]


@pytest.mark.filterwarnings("default")
def test_the_flags(messy, capsys):
    (program := messy.with_name("q.pl")).write_text("query(t(hal)).")
    command = ["run", str(program), "--data", str(messy.parent), "--at", "2020-01-01", "--type", "t.who=text"]
    assert main(command) != 0 and "--drop-bad-rows" in capsys.readouterr().err
    assert main([*command, "--inclusive", "--periods", "--drop-bad-rows"]) == 0
    printed = capsys.readouterr()
    assert "t(hal),0.5" in printed.out and "dropped 6 of 8 rows" in printed.err


def test_a_period_that_ends_just_before_its_start_is_reversed_and_not_empty():
    rows = {"who": ["a"], "valid_from": [2018], "valid_to": [2017]}
    with pytest.raises(lc.Error, match=r"ends before it starts$"):
        lc.Database().add_table("job", rows, periods=True)
