import gzip
from fractions import Fraction
from itertools import product
from math import prod

import pytest
from hypothesis import given, strategies as st
from truth import values_in

import lineagec as lc

VARIABLES = 3
literals = st.integers(1, VARIABLES).flatmap(lambda variable: st.sampled_from([variable, -variable]))
weights = st.sampled_from(["0", "1", "-1", "0.3", "-0.3000000001", "2/3", "7", "-2.5", "1e-400", "1e400"])


def count_of(lineage):
    tuples, total = lineage.tuples, Fraction(0)
    for states in product([False, True], repeat=len(tuples)):
        world = {name for name, present in zip(tuples.names, states, strict=True) if present}
        if values_in(lineage, world, lineage.roots)[0]:
            total += prod(Fraction((tuples.complement, tuples.probability)[s][i]) for i, s in enumerate(states))
    return total * Fraction(tuples.scale[0]) * Fraction(2) ** tuples.scale[1]


@given(
    st.sampled_from(["cnf", "dnf"]),
    st.lists(st.lists(literals, max_size=3), max_size=4),
    st.dictionaries(literals, weights, max_size=4),
)
def test_counts_match_enumeration(tmp_path_factory, kind, clauses, written):
    lines = [f"p {kind} {VARIABLES} {len(clauses)}", *(f"c p weight {k} {w} 0" for k, w in written.items())]
    path = tmp_path_factory.getbasetemp() / f"f.{kind}"
    path.write_text("\n".join(lines + [" ".join(map(str, [*clause, 0])) for clause in clauses]))

    def weight(literal):
        return Fraction(written[literal]) if literal in written else 1 - Fraction(written.get(-literal, 0))

    outer, inner = (all, any) if kind == "cnf" else (any, all)
    worlds = product(*((v, -v) for v in range(1, VARIABLES + 1)))
    terms = [prod(map(weight, w)) for w in worlds if outer(inner(x in w for x in clause) for clause in clauses)]
    assert abs(count_of(lc.read(path)) - sum(terms)) <= sum(map(abs, terms)) / 10**12


def test_files_as_they_are_published(tmp_path):
    text = b"\xef\xbb\xbfc ind is a word\r\nP CNF 3  2\r\n\r\n 1\t-2\r\nc within a clause\r\n 3 0 2 0\r\n%\r\n0\r\n"
    (tmp_path / "f.cnf.gz").write_bytes(gzip.compress(text))
    lineage = lc.read(tmp_path / "f.cnf.gz")
    assert lineage.answers == ["f"] and count_of(lineage) == 3
    (tmp_path / "g.cnf").write_text("p cnf 2 5\n1 0\n")
    with pytest.warns(UserWarning, match="has 1 clauses, but its header declares 5"):
        assert count_of(lc.read(tmp_path / "g.cnf")) == 2


@pytest.mark.parametrize(
    ("lines", "count"),
    [
        ("c weights 0.25 0.75 2 3 1 1", (0.25 * 5 + 0.75 * 2) * 2),
        ("c weights 0.25 0.75\nc weights 2 3 1 1", (0.25 * 5 + 0.75 * 2) * 2),
        ("w 1 0.25\nw\t2\t-1", 0.25 * 2 + 0.75),
        ("w 1 0.25 0\nw -1 2 0", (0.25 * 2 + 2) * 2),
        ("c t pmc\nc p show 3 1 0\nc p show 2 0", 6),
        ("c weights are uniform\nc p cnf 9 9\nc problem 17\nc w is a letter\nc seed 1", 6),
    ],
)
def test_other_counters_declarations(tmp_path, lines, count):
    (tmp_path / "f.cnf").write_text(f"p cnf 3 1\n{lines}\n1 2 0\n")
    assert count_of(lc.read(tmp_path / "f.cnf")) == pytest.approx(count)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 0", "no header"),
        ("p cnf 2 2\n1 2 0\n-1", "line 3: the last clause"),
        ("p cnf 2 1\nc 3\n1 -3 0", "line 3: '-3' is beyond"),
        ("p cnf 2 1\n" + "9" * 30 + " 0", "line 2"),
        ("p cnf 2 1\n1 2.5 0", "line 2: '2.5' is not a literal"),
        ("p cnf 2 1\n1-2 0", "'1-2' is not a literal"),
        ("p cnf 2 1\n1 - 2 0", "'-' is not a literal"),
        ("p cnf 2 1\nx1 2 0", "line 2: 'x1 2 0' is not understood"),
        ("p cnf 2 0\np cnf 2 0", "line 2"),
        ("p cnf 2 0\nc p show 1 0", "projected"),
        ("p cnf 2 0\nc p weight 1 1/0 0", "'1/0' is not a weight"),
        ("p cnf 2 0\nc p weight 1 nan 0", "not a weight"),
        ("p cnf 2 0\nc p weight 1 1e99999 0", "not a weight"),
        ("p cnf 2 0\nc p weight 1", "not of the form"),
        ("p cnf 2 0\nc p weight 3 1 0", "variable 3 has a weight"),
        ("p cnf 2 0\nc p weight 1 1 0\nc p weight 1 2 0", "line 3: literal 1 has a second weight"),
        ("p cnf 99999999999 0", "limit"),
        ("p cnf 2 0\nc weights 0.5 0.5 1", "lists 3 weights"),
        ("p cnf 2 0\nc p distribution 0.5 0.5", "line 2: 'c p distribution 0.5 0.5' carries weights"),
        ("p cnf 2 0\nc w 1 0.5", "carries weights"),
        ("p cnf 2 0\nc weight -1 1/2 0", "carries weights"),
        ("p cnf 2 0\nc MUST MULTIPLY BY 2**3", "carries weights"),
        ("p cnf 2 0\nw 1 0.5 0", "-1 has none"),
        ("p wcnf 2 1\n2 1 0", "MaxSAT"),
        ("p cnf 2 0\nc p show 0", "projected"),
    ],
)
def test_bad_files_are_refused(tmp_path, text, message):
    (tmp_path / "f.cnf").write_text(text)
    with pytest.raises(lc.Error, match=message):
        lc.read(tmp_path / "f.cnf")
