"""Random databases with some of time, recursion, constraints, factors, lists and a network, and their worlds."""

import random
import re
from functools import cached_property
from itertools import count, product

import numpy as np
from temporal.time_oracle import INSTANTS, TMAX, TMIN, Atom, Program, Rule

import lineagec as lc

SPELLINGS = {t: str(t) for t in INSTANTS} | {TMIN: "tmin", TMAX: "tmax"}
TIMES = {text: t for t, text in SPELLINGS.items()}
_ATOM = re.compile(r"(~?)(\w+)\(([\w,]+)\)(?:@(\w*)\[(\w+),(\w+)\))?")

# `~` negates. Times are dropped from programs that have none.
EXITS = [
    ["g(X) edge(X,Y) mark(Y)"],
    ["g(X) mark(X) edge(X,Y)@sometime[1,4) mark(Y)"],
    ["g(X) edge(X,Y) ~mark(Y)", "g(X) mark(X)@throughout[1,3) edge(Y,X)"],
    ["g(X)@[S,tmax) edge(X,Y)@[S,E) mark(Y)@at[S,S)", "g(X) mark(X) ~edge(X,_)"],
]
RECURSIONS = [
    ["g(X) edge(X,Y) g(Y)"],
    ["g(X) edge(Y,X) g(Y) ~mark(X)"],
    ["g(X) edge(X,Y) edge(Z,X) g(Y) g(Z)", "g(X) edge(X,Y) mark(X)@at[2,2) g(Y)"],
    ["g(X)@[S,E) edge(X,Y)@[S,E) g(Y)@sometime[S,E)"],
]
CONSTRAINTS = [
    "edge(X,Y) mark(X) mark(Y)",
    "g(b) ~g(a)",
    "~g(a)@sometime[tmin,tmax) ~g(b)@at[2,2)",
    "g(X)@throughout[1,4) edge(X,Y)@[S,E) edge(Y,Z)@sometime[S,E)",
]
FACTORS = [
    "g(X)@sometime[tmin,tmax)",
    "edge(X,Y)@[S,E) ~mark(Y)@at[S,S)",
    "mark(X)@sometime[0,4) edge(X,Y)@sometime[tmin,tmax)",
    "mark(X)@[S,E) ~g(X)@throughout[S,E)",
]


class Case:
    """Seven uncertain rows, the last two of which may exclude each other. The goal is g(X)."""

    def __init__(self, features, seed):
        self.rng, self.timed = random.Random(f"{sorted(features)} {seed}"), "time" in features
        rng, rows = self.rng, {}
        while len(rows) < 7:  # only rows with a time repeat their arguments
            name, arity = ("edge", 2) if len(rows) < 4 else ("mark", 1)
            interval = (rng.randrange(TMIN, 3), rng.randrange(3, TMAX + 1)) if self.timed else None
            rows[name, tuple(rng.sample("abc", arity)), interval] = round(rng.uniform(0.1, 0.9), 3)
        self.rows, self.p, self.exclusive = list(rows), np.array([*rows.values()]), rng.random() < 0.4
        self.p[-2:] /= 1 + self.exclusive
        rules = rng.choice(EXITS) + rng.choice(RECURSIONS) * ("recursion" in features)
        self.rules = [Rule(head, tuple(body)) for head, *body in map(self._atoms, rules)]
        self.rules += [Rule(None, self._atoms(rng.choice(CONSTRAINTS)))] * ("constraints" in features)
        for body, weight in zip(rng.sample(FACTORS, 2), (3, 0.25), strict=True):
            self.rules += [Rule(None, self._atoms(body), weight=weight)] * ("factors" in features)
        lines = [rule.text(SPELLINGS.get) for rule in self.rules]
        if "prolog" in features:
            lines[0] = f":- use_module(library(lists)).\n{lines[0][:-1]}, member(X, [a, b, c])."
        self.network = "network" in features
        if self.network:  # Summed over the network, this constraint is a factor: the probability that it is dry.
            self.rules.append(Rule(None, self._atoms("g(a)@sometime[tmin,tmax)"), weight=0.4 * 0.3 + 0.6 * 0.9))
            lines.append(f":- sky(wet, 1), {self.rules[-1].body[0].text(SPELLINGS.get)}.")
        self.text = "\n".join(lines)
        self.goal = "SELECT X FROM g AS t(X) WHERE X LIKE '_'" if "sql" in features else "g(X)"
        self.names = [self._name(*row) for row in self.rows]
        self.worlds = np.array([*product([False, True], repeat=7)])

    def _atoms(self, text):
        return tuple(
            Atom(
                name,
                tuple(terms.split(",")),
                (how, *(TIMES.get(end, end) for end in ends)) if ends[0] and self.timed else None,
                bool(negated),
            )
            for negated, name, terms, how, *ends in _ATOM.findall(text)
        )

    def _name(self, name, arguments, interval):
        return Atom(name, arguments, interval and ("", *interval)).text(SPELLINGS.get).replace(" ", "")

    def tables(self):
        tables = {}
        for number, (name, arguments, interval) in enumerate(self.rows):
            row = dict(zip("xy", arguments, strict=False))
            row |= zip(("valid_from", "valid_to"), map(SPELLINGS.get, interval or ()), strict=False)
            row |= {"p": self.p[number]}
            row |= {"one_of": max(4, min(number, 5))} if self.exclusive and name == "mark" else {}
            for heading, cell in row.items():
                tables.setdefault(name, {}).setdefault(heading, []).append(cell)
        return tables

    def database(self):
        db = lc.Database()
        for name, columns in self.tables().items():
            db.add_table(name, columns)
        if self.network:
            lc.Network.bayesian({"rain": [0.4, 0.6], ("rain", "wet"): [[0.3, 0.7], [0.9, 0.1]]}).add_to(db, "sky")
        db.add_rules(self.text)
        return db

    @cached_property
    def _outcomes(self):
        program = Program([(None, *row) for row in self.rows], self.rules, {"edge", "mark", "g"} if self.timed else ())
        outcomes = [program.outcome({f"f{row}" for row in np.flatnonzero(world)}) for world in self.worlds]
        holds = [[[("g", (x,), t) in held for t in INSTANTS] for x in "abc"] for _, held in outcomes]
        return np.array([factor for factor, _ in outcomes], float), np.array(holds)

    @property
    def factors(self):
        """For each world; 0 where it breaks a constraint."""
        return self._outcomes[0]

    @property
    def holds(self):
        """[world, X, instant], where a, b, c and the instants count from 0."""
        return self._outcomes[1]

    def weights(self, p=None):
        p, worlds = self.p if p is None else p, self.worlds
        chances = np.where(worlds, p, 1 - p)
        if self.exclusive:
            chances[:, -2], chances[:, -1] = 1, np.array([1 - p[-2:].sum(), p[-1], p[-2], 0])[worlds[:, -2:] @ [2, 1]]
        return chances.prod(axis=1) * self.factors

    def probabilities(self, p=None, holds=None):
        weights = self.weights(p)
        return np.tensordot(weights, self.holds if holds is None else holds, 1) / weights.sum()

    def atom(self, x, instant):
        return f"g({'abc'[x]})" + f"@{SPELLINGS[INSTANTS[instant]]}" * self.timed

    def __repr__(self):
        return f"{dict(zip(self.names, self.p.tolist(), strict=True))}, exclusive={self.exclusive}\n{self.text}"


def solvable_case(features, seed):
    """One in which the constraints can hold, and the likeliest answer is neither impossible nor certain."""
    cases = (Case(features, f"{seed} {attempt}") for attempt in count())
    return next(case for case in cases if case.weights().any() and 0 < case.probabilities().max() < 0.999)


def places(columns):
    """For each answer, its cells in an array [X, instant]."""
    ends = [map(TIMES.get, map(str, columns[heading])) for heading in ("valid_from", "valid_to") if heading in columns]
    spans = zip(*ends, strict=True) if ends else [(TMIN, TMAX)] * len(columns["X"])
    return [
        ("abc".index(x), slice(start - TMIN, end - TMIN)) for x, (start, end) in zip(columns["X"], spans, strict=True)
    ]
