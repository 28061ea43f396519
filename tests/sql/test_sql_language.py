"""Each construct of SQL against DuckDB run in every world, and what is refused."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from sql_oracle import by_row

import lineagec as lc

QUERIES = [
    "SELECT * FROM emp",
    "FROM EMP e SELECT E.* EXCLUDE (hired, remote) REPLACE (pay * 1.075 AS pay) RENAME (id AS n)",
    "SELECT COLUMNS('^(id|dept)$'), id AS a, a + 1 AS b, id, 'x', NULL FROM emp WHERE b > 2 -- a comment",
    "SELECT name.upper().lower(), hired + id, list_transform([id, 1], lambda x: x + id)[2], {'k': id}.k FROM emp",
    "SELECT name FROM emp WHERE remote AND name COLLATE nocase IN ('ann', 'DI') OR name LIKE '%{0}'",
    "SELECT if(name COLLATE nocase LIKE 'a%', 'a', 'b'), name COLLATE nocase IN (SELECT upper(name) FROM emp) FROM emp",
    "SELECT dept, count_if(remote), bool_or(remote), bool_and(pay > 1) FROM emp GROUP BY dept",
    "SELECT * FROM dept JOIN city USING (city)",
    "SELECT name, city FROM emp FULL JOIN dept USING (name)",
    "SELECT * FROM dept NATURAL RIGHT JOIN city",
    "SELECT id FROM emp SEMI JOIN dept d ON dept = d.name AND city = 'Oslo'",
    "SELECT id, part FROM emp, unnest(string_split(name, 'n')) AS u(part)",
    "SELECT id, n FROM emp LEFT JOIN LATERAL (SELECT n FROM range(id) r(n) WHERE n > 1) ON true",
    "SELECT id, (SELECT median(size) FROM city WHERE size > id * 3) FROM emp",
    "FROM dept JOIN (SELECT city, string_agg(size, '+') FROM city GROUP BY ROLLUP (city)) USING (city)",
    "SELECT city, lag(size) OVER (ORDER BY size) FROM city",
    "WITH big(c) AS (SELECT city FROM city WHERE size > 9) SELECT name FROM dept WHERE city IN (FROM big)",
    "WITH emp AS (SELECT id + 1 AS id FROM emp) SELECT id FROM emp",
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT name FROM emp, n WHERE id = i",
    "SELECT name, (SELECT city FROM dept d WHERE d.name = e.dept) FROM emp e",
    "SELECT id FROM emp WHERE (dept, 'Lima') NOT IN (SELECT name, city FROM dept)",
    "SELECT name, pay FROM emp UNION BY NAME SELECT city, name FROM dept",
    "SELECT DISTINCT ON (dept) name FROM emp ORDER BY dept, hired DESC",
    "SELECT sum(pay), avg(pay), min(name), max(hired), sum(remote), count(pay) FROM emp",
    "SELECT sum(share), avg(share / 3) FROM dept",
    "SELECT upper(dept) AS d, count(*) AS n FROM emp GROUP BY ALL HAVING n BETWEEN 1 AND 1",
    "SELECT year(hired) // 10, count(*) FROM emp GROUP BY year(hired) HAVING sum(pay) IS NOT NULL",
    "SELECT 1 FROM emp HAVING sum(pay) = 70",
    "SELECT 1 FROM emp HAVING coalesce(sum(pay), 0) / 2 <= 0 OR avg(pay) >= 35.15",
    "SELECT dept FROM emp GROUP BY 1 HAVING sum(pay) > (SELECT sum(share) FROM dept) - 2 * count(*)",
    "SELECT dept FROM emp GROUP BY 1 HAVING count(*) = (SELECT count(*) FROM dept)",
    "SELECT id FROM emp WHERE hired < (SELECT max(hired) FROM emp)",
    "SELECT id, rank() OVER w, row_number() OVER (ORDER BY id DESC) FROM emp WINDOW w AS (ORDER BY dept)",
    "SELECT dept, rank() OVER (ORDER BY count(*) DESC) FROM emp GROUP BY dept",
]
EXPECTATIONS = [
    "SELECT expected(sum(a.pay * b.id)) FROM emp a, emp b",
    "SELECT expected(count(*)) FROM dept a, dept b, (SELECT DISTINCT city FROM city) c WHERE a.city = c.city",
    "SELECT dept, expected(avg(pay)) FROM emp GROUP BY dept",
    "SELECT expected(sum(2 * total)) FROM (SELECT dept, sum(pay) AS total FROM emp GROUP BY 1 HAVING count(*) < 2)",
    "SELECT expected(max(pay) - min(pay)) FROM emp",
    "SELECT n, expected(count(*)) FROM (SELECT count(id) AS n FROM dept d LEFT JOIN emp ON dept = d.name "
    "GROUP BY city) GROUP BY n",
    "SELECT city, expected_variance(sum(pay * share)) FROM emp JOIN dept d ON dept = d.name GROUP BY city",
]


@pytest.fixture(scope="module")
def db(worlds):
    return worlds.database(lc.Database())


@pytest.mark.parametrize("query", QUERIES)
def test_rows(db, worlds, query):
    assert by_row(db.sql(query)) == pytest.approx(worlds.probabilities(query + "\n"))


@pytest.mark.parametrize("query", EXPECTATIONS)
def test_expectations(db, worlds, query):
    assert by_row(db.sql(query)) == pytest.approx(worlds.moments(query), nan_ok=True)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(pay) FROM emp",
        "SELECT count(pay) FROM emp WHERE id <> 3",
        "SELECT dept, sum(id - 2) AS s FROM emp GROUP BY dept HAVING s < 2",
        "SELECT city, count(id) > 1, sum(pay) FROM dept d LEFT JOIN emp ON dept = d.name GROUP BY city",
        "SELECT city, count(id) > 1 FROM dept d LEFT JOIN emp ON dept = d.name GROUP BY city",
        "SELECT city, sum(pay) FROM dept d LEFT JOIN emp ON dept = d.name GROUP BY city",
    ],
)
def test_a_lone_aggregate_of_many_rows_comes_from_its_distribution(db, worlds, query, monkeypatch):
    monkeypatch.setattr("lineagec.frontends.query.sql.marginals.MANY_ROWS", {"count": 0, "sum": 0})
    answers = db.sql(query)
    assert by_row(answers) == pytest.approx(worlds.probabilities(query))
    assert answers.circuit.probability() == pytest.approx(answers.probability)


def test_columns_are_named_as_in_duckdb(db):
    answers = db.sql("SELECT ID, id, count(*), 1 AS probability, name AS lower FROM emp GROUP BY ALL")
    assert list(answers.columns) == ["id", "id_1", "count_star()", "probability_1", "lower_1", "probability"]


@pytest.mark.parametrize(
    ("clauses", "names"),
    [
        ("ORDER BY probability DESC LIMIT 2", ["Cy", "Di"]),
        ("ORDER BY round(probability), 1 DESC LIMIT 2 OFFSET 1", ["Di", "Cy"]),
        ("ORDER BY pay DESC NULLS FIRST", ["Cy", "Ann", "Bé'{0}", "Di"]),
        ("LIMIT 1 + 1", ["Ann", "Bé'{0}"]),
        ("LIMIT 0", []),
    ],
)
def test_the_outermost_order_and_limit_arrange_the_answers(db, clauses, names):
    answers = db.sql(f"SELECT name FROM emp {clauses}")
    assert answers["name"].tolist() == list(answers.lineage.answers) == names
    assert answers.circuit.probability() == pytest.approx(answers.probability)


def test_a_tie_at_the_limit_goes_by_the_other_terms(db):
    assert list(db.sql("SELECT n FROM emp, range(5) r(n) ORDER BY probability DESC, n DESC LIMIT 2")["n"]) == [4, 3]
    assert list(db.sql("SELECT city FROM city ORDER BY size DESC, probability LIMIT 2")["city"]) == ["Lima", "Oslo"]


def test_the_outermost_order_may_have_a_collation(db):
    query = "SELECT id FROM emp ORDER BY if(id = 1, lower(name), name) COLLATE nocase"
    assert list(db.sql(query)["id"]) == [1, 2, 3, 4]


def test_ties_in_a_subquery_go_by_the_order_of_the_rows(db):
    query = "SELECT id FROM (SELECT id FROM emp ORDER BY dept LIMIT 1)"
    assert by_row(db.sql(query)) == {(1,): 0.5, (2,): 0.125, (3,): 0.375}


def test_arithmetic_combines_expectations(db):
    query = "SELECT dept, expected(sum(id)) / expected(count(*)) AS x FROM emp GROUP BY 1 HAVING x < 4 ORDER BY x DESC"
    answers = db.sql(query)
    assert list(answers) == [("shop", 3), ("lab", pytest.approx(4 / 3))]
    assert list(answers.take([1])["dept"]) == ["lab"]
    with pytest.raises(lc.Error, match="no probability"):
        _ = answers.probability


def test_numbers_keep_their_digits(db):
    answers = db.sql("SELECT 2 ** 70, (2 ** 70)::HUGEINT + id, 1234567890123456.01 + id FROM emp WHERE id = 1")
    assert [str(cell) for cell in next(iter(answers))[1:3]] == [str(2**70 + 1), "1234567890123457.01"]


def test_parameters_stay_values(db):
    assert by_row(db.sql("SELECT id FROM emp WHERE name = ? OR name = ?", ["Bé'{0}", "' OR 1=1 --\0"])) == {(2,): 0.25}
    named = {"day": date(2020, 1, 1), "ids": [1, 2], "n": np.int64(1)}
    assert list(db.sql("SELECT id FROM emp WHERE hired > $day AND id IN $ids LIMIT $n", named)) == [(2, 0.25)]
    assert list(db.sql("SELECT id FROM emp WHERE hired > ?", [np.datetime64("2021-01-01", "ns")])) == [(2, 0.25)]
    assert list(db.sql("SELECT id FROM emp WHERE pay IS NOT DISTINCT FROM ?", [pd.NA])) == [(3, 1)]
    with pytest.raises(lc.Error, match="cannot be the value"):
        db.sql("SELECT ?", [object()])
    for parameters, message in ([], r"column 8: no value .* \$1"), ([1, 2], r"\$2, which"), ("a", "a list"):
        with pytest.raises(lc.Error, match=message):
            db.sql("SELECT ?", parameters)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT 'é',\n  nme FROM emp", "line 2, column 3: there is no column nme; did you mean name"),
        ("SELECT sze FROM city", 'column 8: .*"sze"'),
        ("SELECT p FROM emp", "a probability is no column"),
        ("SELECT name FROM emp, dept", "column 8: .* ambiguous; write emp.name or dept.name"),
        ("SELECT * FROM emps", "column 15: there is no table emps; did you mean emp"),
        ("SELECT * FROM lineagec_rows_1", "no table"),
        ("SELECT 1 FROM emp, emp", "two tables named emp"),
        ("SELECT FROM WHERE", "column 13: syntax error"),
        ("SELECT 1 + upper(id) FROM emp", r"column 12: .*upper\(INTEGER\)"),
        ("SELECT id,\n name::INTEGER FROM emp", "line 2, column [26]: Could not convert string '.*' to INT32$"),
        ("SELECT name, count(*) FROM emp GROUP BY dept", "column 8: the column name must be in GROUP BY"),
        ("SELECT id FROM emp WHERE count(*) > 1", "column 26: count.* cannot stand here"),
        ("UPDATE emp SET id = 1", "UPDATE is not supported, as only a SELECT"),
        ("WITH t AS (SELECT 1) DELETE FROM emp", "DELETE is not supported"),
        ("SELECT 1; DROP TABLE emp", "DROP is not supported"),
        ("SHOW TABLES", "SHOW, .* not supported"),
        ("FROM emp, checkpoint()", r"column 11: checkpoint\(\) is not supported"),
        ("FROM query('SELECT random()')", r"query\(\) is not supported"),
        ("SELECT (FROM read_csv('emp.csv'))", "add the file as a table"),
        ("SELECT count(DISTINCT name COLLATE nocase) FROM emp", "column 23: .* COLLATE"),
        ("SELECT DISTINCT trim(name COLLATE nocase) FROM emp", "COLLATE"),
        ("SELECT 1 // (id - 1) FROM emp", "Division by zero$"),
        ("SELECT id * 2000000000 FROM emp", r"Overflow .* INT32 .*!$"),
        ("SELECT 1; SELECT 2", "2 statements"),
        ("", "0 statements"),
        pytest.param(f"SELECT 0{' + id' * 600} FROM emp", "levels of nesting", id="deep"),
        ("SELECT uuid() FROM emp", r"uuid\(\) is not deterministic"),
        ("SELECT id FROM emp WHERE hired < current_date", "current_date is not deterministic"),
        ("SELECT id FROM emp USING SAMPLE 1", "SAMPLE"),
        ("SELECT dept, median(pay) FROM emp GROUP BY dept", r"column 14: median\(\) is not supported"),
        ("SELECT lag(id) OVER () FROM emp", r"lag\(\) OVER is not supported"),
        ("SELECT unnest([id]) FROM emp", "only in FROM"),
        ("SELECT dept FROM emp GROUP BY CUBE (dept)", "CUBE"),
        ("SELECT 1 FROM emp ASOF JOIN dept ON id > share", "ASOF"),
        ("SELECT (SELECT id FROM emp)", "column 8: this subquery can give more than one row"),
        ("SELECT id FROM emp UNION SELECT 1, 2", "1 and 2 columns"),
        ("SELECT * FROM (SELECT expected(count(*)) FROM emp)", "only in the outermost"),
        ("SELECT expected(id) FROM emp", "takes one aggregate"),
        ("SELECT expected(count(*)), max(id) FROM emp", "column 28: max varies"),
        ("WITH RECURSIVE t(n) AS (SELECT id FROM emp UNION SELECT max(n) FROM t) FROM t", "own recursion"),
    ],
)
def test_errors_name_the_place_and_the_cause(db, query, message):
    with pytest.raises(lc.Error, match=message) as caught:
        db.sql(query)
    assert "t0." not in str(caught.value)
    assert db.relation("emp").row_count == 4
