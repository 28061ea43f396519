from decimal import Decimal

import pytest

import lineagec as lc


@pytest.fixture
def db():
    db = lc.Database()
    db.add_table("w", {"k": [0, 1, 2], "n": [Decimal(7), Decimal(2**70), Decimal(2**70 + 1)], "p": [0.5] * 3})
    return db


@pytest.mark.parametrize("expression", ["_N + 1", "_N mod 2", "_N // 2", "-_N", "_N >> 1", "max(_N, 1) - 1"])
def test_integer_arithmetic_never_rounds(db, expression):
    with pytest.raises(lc.Error, match=r"too many digits|no value"):
        db.query(f"w(_, _N), X is {expression}")


def test_narrow_integers_and_floats_are_computed(db):
    assert db.query("w(0, _N), _N mod 2 =:= 1").probability == [0.5]
    assert db.query("w(1, _N), X is _N / 1024, X =:= float(_N) / 1024")["X"] == [2.0**60]
