"""3.1 in one text file never meets 3.10 in another as equal, unless the user says that both are numbers."""

import pytest
from hypothesis import given, settings, strategies as st

import lineagec as lc

TWINS = r"3\.10? in \S+ would match 3\.10? .*--text"
RULES = """c(V) :- a(_, V). d(V) :- b(_, V). not_d(V) :- \\+ b(_, V). large(V) :- V > 3.
    either(V) :- a(_, V). either(V) :- b(_, V). loop(V) :- a(_, V). loop(V) :- back(V). back(V) :- loop(V) ; d(V).
    named('3.10'). named('7.5')."""


def write(path, cells, p=0.5):
    path.write_text("k,v,p\n" + "".join(f"{k},{cell},{p}\n" for k, cell in enumerate(cells)))
    return path


def database(folder, a=("3.1", "3.9"), b=("3.10", "3.9"), p=0.5, **options):
    db = lc.Database()
    db.add_table("a", write(folder / "a.csv", a, p), **options)
    db.add_table("b", write(folder / "b.csv", b, p), **options)
    db.add_rules(RULES)
    db.add_view("seen", "SELECT v AS w FROM b")
    return db


@pytest.fixture(scope="module", params=[0.5, 1], ids=["uncertain", "certain"])
def db(request, tmp_path_factory):
    return database(tmp_path_factory.mktemp("twins"), p=request.param)


@pytest.mark.parametrize(
    "goal",
    [
        *(f"a(_, V), {other}" for other in ("b(_, V)", "d(V)", "not_d(V)", "\\+ b(_, V)", "seen(V)", "b(_, W), V = W")),
        *("c(V), b(_, V)", "a(_, '3.10')", "either(V)", "loop(V)", "a(_, V) ; b(_, V)", "a(_, V), b(_, W), V \\= W"),
        "a(_, V), b(_, W), [V] = [W]",
        "a(_, V), named(V)",
        ["a(0, '3.10')", "a(1, '3.9')"],
    ],
)
def test_rules_refuse_twins(db, goal):
    with pytest.raises(lc.Error, match=TWINS):
        db.query(goal)


@pytest.mark.parametrize(
    "query",
    [
        *(f"SELECT a.k FROM a {join}" for join in ("JOIN b ON a.v = b.v", "LEFT JOIN b USING (v)", "NATURAL JOIN b")),
        "SELECT 1 FROM a, b WHERE a.v::VARCHAR IS DISTINCT FROM b.v::VARCHAR",
        "SELECT 1 FROM a, b WHERE (a.k, a.v) = (b.k, b.v)",
        "SELECT k FROM a WHERE v NOT IN (SELECT v FROM b)",
        "SELECT k FROM a WHERE v IN ('2.5', '3.10')",
        "SELECT k FROM a x WHERE EXISTS (FROM b WHERE v = x.v)",
        "SELECT k FROM a WHERE v = (SELECT min(v) FROM b)",
        "SELECT coalesce(a.v, b.v) FROM a FULL JOIN b USING (k)",
        "FROM a UNION FROM b",
        "SELECT v FROM a EXCEPT SELECT * EXCLUDE (k) FROM b",
        "SELECT v, k FROM a UNION BY NAME FROM b",
        "WITH t(x, y) AS (FROM b) SELECT x FROM (SELECT v AS z FROM a) JOIN t ON y = z",
        "WITH RECURSIVE r(x) AS (SELECT v FROM a UNION SELECT v FROM r, b WHERE x < v) FROM r",
        "SELECT count(DISTINCT v) FROM (FROM a UNION ALL FROM b)",
        "SELECT count(*) FROM (FROM a UNION ALL FROM b) GROUP BY v",
        "SELECT sum(v) FROM (SELECT DISTINCT v FROM (FROM a UNION ALL FROM b))",
        "SELECT sum(v) FROM (FROM a UNION FROM b)",
        "SELECT rank() OVER (PARTITION BY v ORDER BY k) FROM (FROM a UNION ALL FROM b)",
        "SELECT 1 FROM (SELECT * RENAME (v AS w) FROM a), b WHERE w = v",
        "SELECT 1 FROM (SELECT #2 AS v FROM a) JOIN b USING (v)",
        "SELECT 1 FROM a, b WHERE a.v IN [b.v]",
        "SELECT 1 FROM a, b WHERE a.k || '-' || a.v = b.k || '-' || b.v",
        "SELECT k FROM a JOIN seen ON w = v",
        "SELECT k FROM a JOIN d t(x) ON x = a.v",
    ],
)
def test_sql_refuses_twins(db, query):
    with pytest.raises(lc.Error, match=TWINS):
        db.sql(query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT COLUMNS('v') FROM a UNION SELECT v FROM b",
        "SELECT 1 FROM a, b WHERE a = b",
        "SELECT 1 FROM a, unnest((SELECT list(v ORDER BY k) FROM b)) t(w) WHERE w = v",
        "SELECT 1 FROM (SELECT lag(v) OVER (ORDER BY k) AS v FROM a) JOIN b USING (v)",
    ],
)
def test_sql_on_certain_rows_refuses_twins(tmp_path, query):
    with pytest.raises(lc.Error, match=TWINS):
        database(tmp_path, p=1).sql(query)


def test_text_from_python_and_evidence_is_checked(tmp_path):
    db = database(tmp_path)
    with pytest.raises(lc.Error, match=TWINS):
        db.insert("a", [(5, "3.10", 0.5)])
    with pytest.raises(lc.Error, match=TWINS):
        db.ground("a(K, V)", among={"V": ["3.10"]})
    with pytest.raises(lc.Error, match=r"'1\.2\.3', which is not of type float"):
        db.insert("a", write(tmp_path / "new.csv", ["1.2.3"]))
    db.add_rules("evidence(a(0, '3.10')).")
    with pytest.raises(lc.Error, match=TWINS):
        db.query("b(K, _)")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT sum(v) AS x FROM (FROM a UNION ALL FROM b)", 14),
        ("SELECT max(v) AS x FROM (FROM a UNION ALL FROM b) GROUP BY k HAVING k = 1", 3.9),
        ("SELECT sum(2 * coalesce(a.v, b.v)) AS x FROM a FULL JOIN b USING (k)", 14),
        ("SELECT count(*) AS x FROM a JOIN b ON a.v::DECIMAL(9, 2) = b.v::DECIMAL(9, 2)", 2),
    ],
)
def test_prices_of_two_files_may_be_computed_with(db, query, expected):
    assert max(filter(None, db.sql(query)["x"])) == pytest.approx(expected)


def test_columns_that_do_not_meet_are_no_error(db):
    assert len(db.query("a(_, V), b(_, W), V < W, a(_, 3.10), b(_, '3.9')")) == 1
    assert len(db.query("a(K, V), b(K, W), large(V), large(W), M is max(V, W), V =:= W")) == 2
    assert len(db.sql("SELECT a.v, b.v FROM a JOIN b USING (k) WHERE a.v <= b.v AND a.v + 0 = b.v")) == 2
    assert len(db.sql("SELECT a.v || ' to ' || b.v FROM a JOIN b USING (k)")) == 2
    assert len(db.sql("SELECT 1 FROM a, b, b c WHERE (a.v, b.v) = (a.v, c.v)")) == 1


@pytest.mark.parametrize(("kind", "found"), [("text", ["3.9"]), ("float", ["3.1", "3.9"])])
def test_a_declared_kind_decides(tmp_path, kind, found):
    db = database(tmp_path, types={"v": kind})
    assert list(db.query("a(_, V), b(_, V)").to_dict()) == found
    assert sorted(db.sql("SELECT v FROM a JOIN b USING (v)").to_dict()) == found


def test_many_rows_of_text_are_checked(tmp_path):
    with pytest.raises(lc.Error, match="trailing zeros"):
        database(tmp_path).insert("a", {"k": 0, "v": [f"{n}.10" for n in range(4, 700)], "p": 0.5})


def test_later_rows_are_checked_too(tmp_path):
    db, join = database(tmp_path, b=["2.5"]), "SELECT v FROM a JOIN b USING (v)"
    for change in db.insert, db.delete:
        with pytest.raises(lc.Error, match=TWINS):
            change("a", write(tmp_path / "new.csv", ["3.10"]))
    assert len(db.sql(join)) == 0
    db.insert("b", tmp_path / "new.csv")
    with pytest.raises(lc.Error, match=TWINS):
        db.sql(join)


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["{}", "{:.2f}", "{:.3f}", "{:#.4g}"]), min_size=2, max_size=2), st.booleans())
def test_long_columns_join_only_cells_that_are_spelt_alike(tmp_path_factory, formats, both_long):
    a = [formats[0].format(n / 100) for n in range(1, 1200) if n % 100]
    b = [formats[1].format(n / 100) for n in range(1, 1200, 1 if both_long else 13) if n % 100]
    db = database(tmp_path_factory.mktemp("long"), a, b)
    try:
        assert len(db.query("a(_, V), b(_, V)")) == len(set(a) & set(b))
    except lc.Error as error:
        assert "--type a.v=float" in str(error)
        assert formats[0] != formats[1] or "g" in formats[0]


@pytest.mark.parametrize(("stray", "cause"), [("4.50", "both 4.5 and 4.50"), ("n/a", "line 3: v is 'n/a'")])
@pytest.mark.parametrize("p", [0.5, 1])
def test_sql_does_not_order_numbers_that_became_text(tmp_path, stray, cause, p):
    path, db = write(tmp_path / "t.csv", ["4.5", stray, "12.5"], p), lc.Database()
    db.add_table("t", path)
    db.add_rules("copy(K, V) :- t(K, V).")
    db.add_view("seen", "FROM t")
    with pytest.raises(lc.Error, match=cause):
        db.query("seen(_, V), seen(_, W), V < W")
    assert len(db.query("seen(K, V), copy(K, V)")) == 3
    for query in (
        *(f"SELECT max(v) FROM {name}" for name in ("copy", "seen")),
        *(f"SELECT {item} FROM t" for item in ("max(v)", "sum(v)", "v * 2", "v > 5", "rank() OVER (ORDER BY v)")),
        *(f"SELECT v AS w FROM t ORDER BY {key} LIMIT 1" for key in ("v", "w", "1", "ALL")),
        "SELECT 1 FROM t, t u WHERE t.v < u.v",
        "SELECT 1 FROM t WHERE v BETWEEN '1' AND '2'",
        "SELECT k FROM t WHERE v >= ALL (SELECT v FROM t)",
    ):
        with pytest.raises(lc.Error, match=cause):
            db.sql(query)
    assert len(db.sql("SELECT v FROM t WHERE v <> '' ORDER BY v")) == 3
    assert list(db.sql("SELECT k FROM t WHERE TRY_CAST(v AS DOUBLE) > 5")["k"]) == [2]
    db.add_table("declared", path, types={"v": "text"})
    for query in "FROM t WHERE v::VARCHAR < '2'", "FROM declared WHERE v < '2'":
        assert list(db.sql(query)["k"]) == [2]
