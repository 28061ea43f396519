"""An enum keeps the order in which its values were declared."""

import pandas as pd
import pytest

import lineagec as lc

LEVELS = ["low", "it's {fair}", "high"]


@pytest.fixture
def db():
    db = lc.Database()
    db.add_table("risk", pd.DataFrame({"level": pd.Categorical(LEVELS, LEVELS, ordered=True), "p": 0.5}))
    return db


def test_sql_follows_the_declared_order(db):
    assert dict(db.sql("SELECT max(level) FROM risk")) == {"high": 0.5, "it's {fair}": 0.25, "low": 0.125, None: 0.125}
    assert list(db.sql("SELECT level FROM risk ORDER BY level")["level"]) == LEVELS


def test_rules_join_it_as_text_and_do_not_order_it_so(db):
    assert db.query("risk(low)").probability == [0.5]
    with pytest.raises(lc.Error, match="enum"):
        db.query("risk(L), L > low")


def test_an_insert_keeps_the_order(db):
    db.insert("risk", [("high", 1.0)])
    with pytest.raises(lc.Error, match="value of its enum"):
        db.insert("risk", [("unheard of", 0.5)])
    assert dict(db.sql("SELECT max(level) FROM risk"))["high"] == 1
