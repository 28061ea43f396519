"""Long lists of atoms and of rows take shortcuts, which must change nothing."""

import numpy as np
from pytest import approx

import lineagec as lc


def test_atoms_in_a_list_mean_what_they_mean_alone():
    db = lc.Database()
    db.add_rules("0.1::e(1,a). 0.2::e(-2,b). 0.3::e(3,'x,y'). 0.4::e(0.5,c). 0.5::e(1). f(X,Y) :- e(X,Y).")
    atoms = ["f(1,a)", "f(-2,b)", "f( 1, a )", "e(1)", "e(1,a)", "f(9,z)", "f(1,a)", "\\+f(-2,b)", "f(0.5,c)"]
    expected = [0.1, 0.2, 0.1, 0.5, 0.1, 0, 0.1, 0.8, 0.4]
    assert db.query(atoms).probability == approx(expected)
    assert db.query([*atoms, "f(3,'x,y')"]).probability == approx([*expected, 0.3])


def test_equal_rows_of_a_large_table_are_told_apart():
    db = lc.Database()
    db.add_table("t", {"x": np.arange(20_000), "p": np.full(20_000, 0.5)})
    assert db.query("t(7)").lineage.variables == ["t(7)"]
    db.insert("t", [(7, 0.5)])
    assert db.query("t(7)").lineage.variables == ["t(7)", "t(7)#2"]
