import pytest

import lineagec as lc


@pytest.mark.parametrize(
    ("test", "first", "second"),
    [
        ("(_A > 1 ; s(_B))", 0.25, 0.5),
        ("(s(_A) ; s(_B))", 0.25, 0),
        ("(_A > 9 ; _B > 3 ; s(_B)), (s(_A) ; _B > 0)", 0.25, 0.5),
        ("\\+ (_A > 1 ; s(_B))", 0.25, 0),
        ("\\+ (_A > 1, s(_B))", 0.5, 0.5),
    ],
)
def test_an_alternative_that_ignores_a_missing_value_still_holds(test, first, second):
    db = lc.Database()
    db.add_table("t", {"k": [1, 2], "a": [None, 5], "b": [3, 4], "p": [0.5, 0.5]})
    db.add_rules("0.5::s(3).")
    found = dict(iter(db.query(f"t(K, _A, _B), {test}")))
    assert [found.get(1, 0), found.get(2, 0)] == pytest.approx([first, second])
