"""The best strategy, against trying every strategy in every world."""

import math
import random
from itertools import product

import pytest
from problog.program import PrologString
from problog.tasks.dtproblog import dtproblog

import lineagec as lc
from lineagec.cli import main
from lineagec.frontends.analysis import decisions

UMBRELLA = """0.3::rain. 0.5::wind. ?::umbrella. ?::raincoat.
    broken :- umbrella, rain, wind.
    dry :- rain, raincoat.  dry :- rain, umbrella, \\+broken.  dry :- \\+rain.
    utility(broken, -40). utility(raincoat, -20). utility(umbrella, -2). utility(dry, 60)."""


def decide(text):
    db = lc.Database()
    db.add_rules(text)
    return db.decide()


@pytest.mark.parametrize("seed", range(40))
def test_the_strategy_is_the_best_of_all(seed, monkeypatch):
    monkeypatch.setattr(decisions, "_BEAM", 1 + seed % 2)
    rng, free, choice = random.Random(seed), ["a", "b", "c", "d"], ["x", "y", "z"]
    facts = {name: rng.randint(1, 9) / 10 for name in ("f", "g", "h")}

    def body(atoms):
        return [(atom, rng.random() < 0.7) for atom in rng.sample(atoms, rng.randint(1, 3))]

    def spelt(literals):
        return ", ".join("\\+" * (not sign) + atom for atom, sign in literals)

    atoms = [*free, *choice, *facts]
    gains = {f"u{i}": (rng.randint(-9, 9), [body(atoms) for _ in range(rng.randint(1, 2))]) for i in range(6)}
    forbidden = [body(rng.choice([atoms, free, list(facts)])) for _ in range(rng.randint(0, 2))]
    text = ["?::a. ?::b. ?::c. ?::d. ?::x; ?::y; ?::z.", *(f"{p}::{name}." for name, p in facts.items())]
    text += [f"utility({name}, {amount})." for name, (amount, _) in gains.items()]
    text += [f"{name} :- {spelt(each)}." for name, (_, bodies) in gains.items() for each in bodies]
    text += [f":- {spelt(each)}." for each in forbidden]

    def utility(strategy):
        total = mass = 0
        for values in product([False, True], repeat=len(facts)):
            world = strategy | dict(zip(facts, values, strict=True))
            weight = math.prod(p if world[name] else 1 - p for name, p in facts.items())
            if not any(all(world[atom] == sign for atom, sign in each) for each in forbidden):
                holding = (n for n, bodies in gains.values() if any(all(world[a] == s for a, s in b) for b in bodies))
                total, mass = total + weight * sum(holding), mass + weight
        return total / mass if mass else -math.inf

    strategies = [
        dict(zip(free, values, strict=True)) | {name: name == chosen for name in choice}
        for *values, chosen in product(*[[False, True]] * len(free), choice)
    ]
    if (best := max(map(utility, strategies))) == -math.inf:
        with pytest.raises(lc.ImpossibleError):
            decide("\n".join(text))
    else:
        found = decide("\n".join(text))
        assert found.expected_utility == pytest.approx(best) == utility(strategies[0] | found.to_dict())


def test_it_agrees_with_problog_and_has_a_command(tmp_path, capsys):
    choices, score, _ = dtproblog(PrologString(UMBRELLA))
    found = decide(UMBRELLA)
    assert found.to_dict() == {str(name): bool(value) for name, value in choices.items()}
    assert found.expected_utility == pytest.approx(score)
    (tmp_path / "p.pl").write_text(UMBRELLA)
    assert main(["decide", str(tmp_path / "p.pl")]) == 0
    assert "umbrella,true,43" in capsys.readouterr().out.lower()


def test_a_long_chain_of_decisions_is_not_enumerated():
    found = decide("""?::on(N) :- between(1, 60, N).  0.5::meet(N) :- on(N), M is N + 1, on(M).
        utility(on(N), 1) :- between(1, 60, N).  utility(meet(N), -3) :- between(1, 59, N).""")
    assert found.expected_utility == pytest.approx(30) and len(found) == 60 and "on(7)" in found.to_dict()


def test_programs_without_decisions_or_utilities():
    assert decide("0.25::a. utility(a, 8). utility(\\+a, 4).").expected_utility == 5
    with pytest.raises(lc.Error, match="nothing to gain"):
        decide("?::a.")
    with pytest.raises(lc.Error, match="utility of a is a number"):
        decide("?::a. utility(a, high).")


def test_a_decision_with_a_body_is_named_by_its_atom():
    found = decide("?::go. ?::walk; ?::ride :- go. utility(walk, 1). utility(ride, 3).")
    assert found.to_dict() == {"go": True, "walk": False, "ride": True}


def test_equal_amounts_from_different_rows_are_not_counted_once():
    rows = "?::visit. order(1, a, 100). order(2, a, 100). "
    with pytest.raises(lc.Error, match="derived 2 times"):
        decide(rows + "buys(a) :- visit. utility(buys(C), V) :- order(_, C, V).")
    keyed = "buys(I) :- visit, order(I, _, _). utility(buys(I), V) :- order(I, _, V)."
    assert decide(rows + keyed + " utility(visit, -5) :- order(_, _, _).").expected_utility == 195


def test_equal_rows_without_a_key_are_not_one_utility():
    db = lc.Database()
    db.add_table("margin", {"shop": ["a", "a", "b"], "amount": [100, 100, 5]})
    db.add_rules("?::open(a). utility(open(S), V) :- margin(S, V).")
    with pytest.raises(lc.Error, match=r"2 rows margin\(a,100\)"):
        db.decide()
