"""Rewrites recursive rules so that they are linear, and so that a bound argument stays fixed along the recursion.

Reachability from or to a constant then has one atom for each node and not for each pair of nodes, and its ground
rules have the shape of the graph.
"""

from __future__ import annotations

from dataclasses import replace

from lineagec.frontends.language import (
    Atom,
    Builtin,
    Literal,
    Not,
    Pattern,
    Predicate,
    Rule,
    Term,
    Variable,
    atoms_in,
    helper_atom,
    is_recursive,
    missing,
    substituted,
    unfolded,
    variables_in,
)

from .ruleset import RuleSet

_X, _Y, _Z = (Variable(f"_#{name}") for name in "xyz")
# Unfolding may turn one rule into this many. Each costs a join in every round of the recursion. The value is an
# estimate.
_MAX_UNFOLDED = 8


def rewrite_recursion(ruleset: RuleSet) -> None:
    rules = ruleset.rules
    for predicate, *others in ruleset.strata():
        steps = [rule for rule in rules[predicate] if any(atom.predicate == predicate for atom in rule.atoms)]
        if steps and not others:
            exits = [rule for rule in rules[predicate] if rule not in steps]
            rules |= linear_closure(steps, exits) or _reversible(steps, exits)
    for stratum in ruleset.strata():
        if is_recursive(stratum, rules):
            for predicate in stratum:
                rules[predicate] = [each for rule in rules[predicate] for each in _unfolded(rule, rules, stratum)]


def linear_closure(steps: list[Rule], exits: list[Rule]) -> dict[Predicate, list[Rule]]:
    """p(X,Z) :- p(X,Y), p(Y,Z), with or without X \\= Z and p(X,Y) :- p(Y,X), becomes p(X,Z) :- p(X,Y), edge(Y,Z)."""
    transitive = [rule for rule in steps if not _is_symmetry(rule)]
    if not transitive or not all(map(_is_transitivity, transitive)):
        return {}
    head = steps[0].head
    edge = helper_atom(head, "edge", 0, ())

    def at(atom: Atom, *arguments: Term) -> Atom:
        return replace(atom, arguments=arguments)

    ways = [at(edge, _X, _Y)] + [at(edge, _Y, _X)] * (len(transitive) < len(steps))
    differ = (Builtin("\\=", (_X, _Z), head.place),) * all(len(rule.body) == 3 for rule in transitive)
    rules = [Rule(at(head, _X, _Y), (way,)) for way in ways]
    for way in ways:
        onward = at(way, *({_X: _Y, _Y: _Z}[variable] for variable in variables_in(way)))
        rules.append(Rule(at(head, _X, _Z), (at(head, _X, _Y), onward, *differ), serves=lambda bound: bound != {1}))
        rules.append(Rule(at(head, _X, _Z), (way, at(head, _Y, _Z), *differ), serves=lambda bound: bound == {1}))
    edges = [rule.defining(edge.predicate) for rule in exits]
    return {head.predicate: rules, edge.predicate: edges}


def _is_symmetry(rule: Rule) -> bool:
    arguments = rule.head.arguments
    return len(variables_in(rule.head)) == len(arguments) == 2 and rule.body == (
        replace(rule.head, arguments=arguments[::-1]),
    )


def _is_transitivity(rule: Rule) -> bool:
    head, variables = rule.head, variables_in(rule.head, *rule.body)
    if len(variables_in(head)) != 2 or len(head.arguments) != 2 or len(variables) != 3:
        return False
    x, z, y = variables
    rest = [literal for literal in rule.body if not isinstance(literal, Atom)]
    return (
        len(rule.positives) == 2
        and set(rule.positives) == {replace(head, arguments=(x, y)), replace(head, arguments=(y, z))}
        and rest in ([], [Builtin("\\=", (x, z), head.place)], [Builtin("\\=", (z, x), head.place)])
    )


def _reversible(steps: list[Rule], exits: list[Rule]) -> dict[Predicate, list[Rule]]:
    """p(X,Y) :- e(X,Z), p(Z,Y) carries Y along unchanged. Called with X bound and Y free, it would derive the Ys of
    every node on the way. For such calls, walk from X first and take an exit at the end (Naughton et al. 1989)."""
    head = steps[0].head
    parts = [_split_step(rule) for rule in steps]
    carried = frozenset.intersection(*(part[2] if part else frozenset() for part in parts))
    moving = [position for position in range(len(head.arguments)) if position not in carried]
    if not carried or not moving or not all(_binds_all(rule, variables_in(rule.head)) for rule in exits):
        return {}

    def reversed_call(bound: Pattern) -> bool:
        return bool(bound) and not bound & carried

    def walk(start: Atom, end: Atom) -> Atom:
        ends = tuple(atom.arguments[position] for atom in (start, end) for position in moving)
        return Atom(head.predicate.helper("walk"), ends, head.place)

    start, end = (
        replace(
            head, arguments=tuple(Variable(f"_#{'s' if i in carried else side}{i}") for i in range(len(head.arguments)))
        )
        for side in "se"
    )
    walks: list[Rule] = []
    for rule, part in zip(steps, parts, strict=True):
        assert part is not None
        inner, rest, _ = part
        hop = Rule(walk(rule.head, inner), rest)
        if not _binds_all(hop, variables_in(hop.head)):
            return {}
        walks += [hop, Rule(walk(start, inner), (walk(start, rule.head), *rest))]
    if len(head.arguments) == 2:
        (here,), (there,) = moving, carried
        hops = {_shape(hop, 0, 1) for hop in walks[::2]}
        if hops == {_shape(rule, here, there) for rule in exits}:  # An exit is one more hop, so the walk is all of it.
            others = [replace(rule, serves=lambda bound: not reversed_call(bound)) for rule in exits + steps]
            whole = Atom(walks[0].head.predicate, (start.arguments[here], start.arguments[there]), head.place)
            return {head.predicate: [*others, Rule(start, (whole,), serves=reversed_call)], whole.predicate: walks}
    leave = replace(end, predicate=head.predicate.helper("exit"))
    rules = [replace(rule, serves=lambda bound: not reversed_call(bound)) for rule in steps]
    return {
        head.predicate: [*exits, *rules, Rule(start, (walk(start, end), leave), serves=reversed_call)],
        walks[0].head.predicate: walks,
        leave.predicate: [rule.defining(leave.predicate) for rule in exits],
    }


def _shape(rule: Rule, *positions: int) -> tuple[object, ...]:
    """What is left of a rule without the names of its head and its variables. The head is cut to these positions."""
    head = replace(rule.head, arguments=tuple(rule.head.arguments[position] for position in positions))
    names: dict[Variable, Term] = {
        variable: replace(variable, name=f"_#{i}") for i, variable in enumerate(variables_in(head, *rule.body))
    }
    body = (substituted(literal, names) for literal in rule.body)
    return rule.choice, rule.reduction, substituted(head, names).arguments, *body


def _split_step(rule: Rule) -> tuple[Atom, tuple[Literal, ...], Pattern] | None:
    """The recursive atom of a linear rule, the rest of its body, and the positions that it only carries along."""
    inner, *others = [atom for atom in rule.atoms if atom.predicate == rule.head.predicate]
    if others or inner not in rule.positives:
        return None
    rest = tuple(literal for literal in rule.body if literal != inner)
    uses = [*rule.head.arguments, *inner.arguments, *variables_in(*rest)]
    pairs = enumerate(zip(rule.head.arguments, inner.arguments, strict=True))
    return inner, rest, frozenset(i for i, (a, b) in pairs if a == b and isinstance(a, Variable) and uses.count(a) == 2)


def _binds_all(rule: Rule, variables: list[Variable]) -> bool:
    """Whether the atoms of the body alone bind these variables, and those of its tests."""
    known = set(variables_in(*rule.positives))
    tests = [literal for literal in rule.body if isinstance(literal, Builtin | Not)]
    return known >= set(variables) and not any(missing(test, known) for test in tests)


def _unfolded(rule: Rule, rules: dict[Predicate, list[Rule]], stratum: list[Predicate]) -> list[Rule]:
    """Where a body calls a predicate that only renames tables, read those tables directly.

    The recursion then reads only the rows that it reaches.
    """
    bodies: list[tuple[Literal, ...]] = [()]
    for literal in rule.body:
        options: list[Literal] = [literal]
        if isinstance(literal, Atom) and literal.predicate not in stratum and rule.choice is None:
            views = rules.get(literal.predicate, [])
            if views and len(views) * len(bodies) <= _MAX_UNFOLDED and all(_is_renaming(v, rules) for v in views):
                options = [atom for view in views for atom in atoms_in(unfolded(literal, view.head, view.body[0]))]
        bodies = [(*body, option) for body in bodies for option in options]
    return [replace(rule, body=body) for body in bodies]


def _is_renaming(rule: Rule, rules: dict[Predicate, list[Rule]]) -> bool:
    variables = variables_in(rule.head)
    return (
        len(rule.body) == len(rule.positives) == 1
        and rule.positives[0].predicate not in rules
        and len(variables) == len(rule.head.arguments)
        and set(variables) == set(variables_in(*rule.body))
    )
