"""Programs with lists, in which compiling takes ProbLog longer than grounding. Each takes a size."""

import random

LISTS = ":- use_module(library(lists)).\n"


def paths(side):
    """Whether one can cross a grid by a path that follows a list of means of transport, changing in that order."""
    rng, nodes = random.Random(0), [[x, y] for x in range(side) for y in range(side)]
    edges = [(a, b) for a in nodes for b in ([a[0] + 1, a[1]], [a[0], a[1] + 1]) if b in nodes]
    facts = "".join(f"{rng.randint(30, 90) / 100}::open({a}, {b}).\n" for a, b in edges)
    return f"""{facts}
        link([X, Y], B, bus) :- open([X, Y], B).
        link(A, [X, Y], tram) :- open([X, Y], A), X < {side - 1}.
        path(A, A, _).
        path(A, C, [Means|Later]) :- link(A, B, Means), path(B, C, [Means|Later]).
        path(A, C, [_|Later]) :- path(A, C, Later).
        query(path([0, 0], {nodes[-1]}, [bus, tram, bus]))."""


def spans(length):
    """Whether an ambiguous grammar derives a sentence, if each rule applies to each span with some probability."""
    words = ", ".join(random.Random(0).choices("ab", k=length))
    return f"""{LISTS}
        0.6::applies(Rule, From, To).
        phrase([Word], From, To) :- To is From + 1, applies(Word, From, To).
        phrase(Words, From, To) :-
            append([A|As], [B|Bs], Words), length([A|As], N), Middle is From + N,
            phrase([A|As], From, Middle), phrase([B|Bs], Middle, To), applies(split, From, To).
        query(phrase([{words}], 0, {length}))."""


def grammar(length):
    """Whether a list of symbols, each read with uncertainty, is an arithmetic expression with brackets."""
    rng, facts = random.Random(0), []
    for position in range(length):
        weights = {symbol: rng.randint(1, 9) for symbol in ("number", "plus", "times", "open", "close")}
        heads = (f"{weight}/{sum(weights.values())}::reads({position}, {symbol})" for symbol, weight in weights.items())
        facts.append("; ".join(heads) + ".\n")
    return f"""{"".join(facts)}
        symbol(S, [Image|Rest], Rest) :- reads(Image, S).
        sum(A, B) :- product(A, B).
        sum(A, D) :- product(A, B), symbol(plus, B, C), sum(C, D).
        product(A, B) :- factor(A, B).
        product(A, D) :- factor(A, B), symbol(times, B, C), product(C, D).
        factor(A, B) :- symbol(number, A, B).
        factor(A, D) :- symbol(open, A, B), sum(B, C), symbol(close, C, D).
        query(sum({list(range(length))}, []))."""


def markov(length, states=5):
    """The likelihood of a list of observations under a hidden Markov model, and the last state."""
    rng = random.Random(0)

    def choice(atom, count):
        weights = [rng.randint(1, 9) for _ in range(count)]
        return "; ".join(f"{weight}/{sum(weights)}::{atom.format(k)}" for k, weight in enumerate(weights)) + ".\n"

    tables = "".join(choice(f"next(T, {s}, {{}})", states) + choice(f"emits(T, {s}, {{}})", 3) for s in range(states))
    return f"""{tables}
        state([], 0, 0).
        state([Seen|Earlier], T, S) :- T > 0, U is T - 1, state(Earlier, U, R), next(T, R, S), emits(T, S, Seen).
        seen({rng.choices(range(3), k=length)}).
        last(S) :- seen(List), state(List, {length}, S).
        observed :- last(_).
        evidence(observed). query(last(_))."""


def cards(count):
    """The value of a hand of cards that are drawn with replacement. Faces count 10, and a hand stays below 32."""
    ranks = "; ".join([*(f"1/13::card(N, {value})" for value in range(1, 10)), "4/13::card(N, 10)"])
    return f"""{ranks}.
        hand([], 0).
        hand([Card|Cards], Total) :- hand(Cards, Rest), card(Card, Value), Total is Rest + Value, Total < 32.
        query(hand({list(range(count))}, _))."""


def addition(digits):
    """The digits of two numbers that were read with uncertainty, given their sum. Lists start with the units."""
    rng, facts = random.Random(0), []
    for image in range(2 * digits):
        weights = [rng.randint(1, 9) for _ in range(10)]
        facts.append("; ".join(f"{w}/{sum(weights)}::digit(i{image}, {d})" for d, w in enumerate(weights)) + ".\n")
    first, second = (", ".join(f"i{image}" for image in range(start, 2 * digits, 2)) for start in (0, 1))
    return f"""{"".join(facts)}
        add([], [], Carry, [Carry]).
        add([A|As], [B|Bs], Carry, [S|Ss]) :-
            digit(A, X), digit(B, Y), S is (X + Y + Carry) mod 10, Next is (X + Y + Carry) // 10, add(As, Bs, Next, Ss).
        evidence(add([{first}], [{second}], 0, {[*rng.choices(range(9), k=digits), 1]})).
        query(digit(_, _))."""


LIST_PROGRAMS = {each.__name__: each for each in (paths, grammar, markov, cards, addition, spans)}
