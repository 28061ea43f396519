"""Random temporal programs, against the oracle that enumerates worlds and instants."""

import random
from datetime import date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from time_oracle import CONSTANTS, INSTANTS, TMAX, TMIN, Atom, Program, Rule

import lineagec as lc
from lineagec.compiler.errors import ImpossibleError
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples
from lineagec.frontends.ground.time.pieces import cut

CLOCKS = [
    lambda t: 2000 + t,
    lambda t: (date(1969, 12, 29) + timedelta(t)).isoformat(),
    lambda t: (datetime(2024, 2, 29, 21, 30) + timedelta(hours=t)).isoformat(),
]


def interval(rng):
    return tuple(sorted(rng.sample(range(TMIN, TMAX + 1), 2)))


def random_rule(rng, name, known, temporal):
    """The first atom binds X, and perhaps Y and the ends S and E."""
    arities, ends, variables = dict(known), [], ["X"]

    def atom(predicate, negated, first=False):
        terms = [rng.choice([*variables, *variables, "_", "a"]) for _ in range(arities[predicate])]
        terms = ["X", "Y"][: len(terms)] if first else terms
        variables.extend(terms[1:] if first else ())
        how = rng.choice([None] * 4 + ["", ""] + ["at", "sometime", "throughout"]) if predicate in temporal else None
        if how == "" and not negated:
            time = (how, f"S{len(ends)}", f"E{len(ends)}")
            ends.append(time[1:])
        elif how is not None:
            start, end = rng.choice(ends) if ends and rng.random() < 0.6 else interval(rng)
            time = (how, *([start, start] if how == "at" else [start, end]))
        return Atom(predicate, tuple(terms), None if how is None else time, negated)

    names = [predicate for predicate, _ in known]
    body = [atom(rng.choice(names[-4:]), False, first=True)]
    body += [
        atom(rng.choice(names), negated) for negated in sorted(rng.random() < 0.5 for _ in range(rng.randrange(3)))
    ]
    tests = ((rng.choice(["<", "=<"]), rng.choice(ends[0]), rng.choice(ends[1])),) if ends[1:] else ()
    if name is None:
        return Rule(None, tuple(body), tests)
    time = None
    if rng.random() < (0.7 if ends else 0.15):
        points = [end for pair in ends for end in pair]
        time = ("", *(rng.choice([*points, *points, constant]) for constant in interval(rng)))
    plain = not ends and all(term in ("X", "a") for each in body for term in each.terms)
    return Rule(Atom(name, ("X",), time), tuple(body), tests, 0.5 if plain and rng.random() < 0.5 else None)


def random_step(rng, name):
    """A recursive rule, which has a coin or else may lead from one constant to the other."""
    if rng.random() < 0.2:
        return Rule(Atom(name, ("X",)), (Atom("link", ("X", "a")), Atom(name, ("a",))), chance=0.5)
    times = None, None, ("at", 2, 2), ("throughout", 1, 3)
    others = [
        Atom(rng.choice("pq"), (rng.choice("XY"),), rng.choice(times), rng.random() < 0.7)
        for _ in range(rng.randrange(3))
    ]
    head = Atom(name, ("X",), rng.choice([None, None, ("", *interval(rng))]))
    return Rule(head, (Atom("link", ("X", "Y")), Atom(name, ("Y",)), *others))


def random_program(rng):
    known, temporal, rules = [("thing", 1), ("link", 2), ("p", 1), ("q", 1)], {"link", "p", "q"}, []
    facts = [
        (
            rng.choice([0.25, 0.5, 0.75, 0.75, 1]),
            name,
            tuple(rng.choices(CONSTANTS, (3, 1), k=arity)),
            interval(rng) if name in temporal else None,
        )
        for name, arity in [*known, *rng.choices(known[1:], k=3)]
    ]
    for name in "r", "s":
        own = [random_rule(rng, name, known, temporal) for _ in range(rng.choice([1, 1, 2]))]
        if rng.random() < 0.35:
            own.append(random_step(rng, name))
        if any(r.head.time or any(a.name in temporal and not a.time for a in r.body) for r in own):
            temporal.add(name)
        rules += own
        known.append((name, 1))
    rules += [random_rule(rng, None, known, temporal)] if rng.random() < 0.3 else []
    return Program(facts, rules, frozenset(temporal))


def database(program, spell, tables):
    db, lines = lc.Database(), [rule.text(spell) for rule in program.rules]
    for name in tables:
        rows = [(*arguments, *map(spell, span), p) for p, each, arguments, span in program.facts if each == name]
        headings = [*"xy"[: len(rows[0]) - 3], "valid_from", "valid_to", "p"]
        db.add_table(name, {h: [str(cell) for cell in cells] for h, cells in zip(headings, zip(*rows))})  # noqa: B905
    for p, name, arguments, span in program.facts:
        if name not in tables:
            lines.append(f"{p}::" * (p < 1) + Atom(name, arguments, span and ("", *span)).text(spell) + ".")
    db.add_rules("\n".join(lines))
    return db, "\n".join(lines)


def check(seed):
    rng = random.Random(seed)
    program, clock = random_program(rng), rng.choice(CLOCKS)
    spellings = {t: str(clock(t)) for t in range(6)} | {TMIN: "tmin", TMAX: "tmax"}
    times = {text: t for t, text in spellings.items()}
    db, text = database(program, spellings.get, rng.sample(["link", "p", "q"], rng.randrange(3)))
    goal = rng.choice(["s(X)", "s(X)", "s(a)"])
    try:
        truth = program.probabilities()
    except ZeroDivisionError:
        with pytest.raises(ImpossibleError):
            db.query(goal)
        return
    expected = {(x, t): p for (name, (x, *_), t), p in truth.items() if name == "s" and (x == "a" or goal == "s(X)")}
    answers, found = db.query(goal, coalesce="s" in program.temporal and rng.random() < 0.2), {}
    for row, p in enumerate(answers.probability):
        cells = {heading: str(column[row]).removesuffix(".000000") for heading, column in answers.plain().items()}
        for t in range(times[cells["valid_from"]], times[cells["valid_to"]]) if "valid_to" in cells else INSTANTS:
            key = cells.get("X", "a"), t
            assert key not in found, text
            found[key] = p
    assert {key: p for key, p in found.items() if p} == pytest.approx(expected), text


@settings(max_examples=settings().max_examples * 2 // 5)
@given(st.integers(0, 2**32))
def test_programs_agree_with_their_worlds_at_every_instant(seed):
    check(seed)


@settings(max_examples=settings().max_examples // 3)
@given(st.integers(0, 2**32), st.sampled_from([5, 40, 2**40]))
def test_each_piece_holds_when_an_interval_that_covers_it_does(seed, horizon):
    rng, builder = np.random.default_rng(seed), Builder()
    count = int(rng.integers(1, 300))
    facts, starts = rng.integers(0, 3, count).astype(np.int32), rng.integers(-horizon, horizon, count)
    ends, p = starts + rng.integers(1, horizon, count), rng.random(count) / 20
    literals = builder.add_tuples(Tuples(Names({"id": np.arange(count)}), p))
    cuts = cut(facts, starts, ends)
    roots = cuts.lineage(literals[cuts.order], builder)
    lineage = builder.finish(Names({"piece": np.arange(len(roots))}), roots)
    covers = (facts == cuts.facts[:, None]) & (starts <= cuts.points[:, None]) & (cuts.points[:, None] < ends)
    assert lc.compile(lineage).probability() == pytest.approx(1 - np.where(covers, 1 - p, 1).prod(axis=1))
    assert cuts.covered().tolist() == covers.any(axis=1).tolist()
