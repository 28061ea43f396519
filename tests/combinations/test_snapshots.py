"""Rules that mention no time say at each instant what they would say of the facts that hold then."""

import pytest
from hypothesis import assume, given, note, settings, strategies as st
from rules_oracle import Program
from rules_strategies import programs

import lineagec as lc

INSTANTS = range(3)
INTERVALS = [(0, 1), (0, 2), (0, 3), (0, 3), (1, 3), (2, 3)]


@settings(max_examples=settings().max_examples // 4)
@given(programs(constraints=False, worlds=100), st.randoms(use_true_random=True))
def test_recursion_negation_and_choices_at_each_instant(program, rng):
    assume(not program.has_negative_cycle)
    rules = [rule for rule in program.rules if rule.body]
    facts = [(rule, *rng.choice(INTERVALS)) for rule in program.rules if not rule.body]
    dated = [str(fact).replace(")", f")@[{start}, {end})") for fact, start, end in facts]
    note(text := "\n".join([*dated, str(Program(rules, program.queries))]))
    db = lc.Database()
    db.add_rules(text)
    pieces = list(db.query())
    for instant in INSTANTS:
        then = Program([*(fact for fact, start, end in facts if start <= instant < end), *rules], program.queries)
        found = {name: p for name, start, end, p in pieces if p and int(start) <= instant < int(end)}
        assert found == pytest.approx(then.probabilities())
