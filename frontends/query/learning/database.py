"""Learning in a database: ground what is labelled, learn on its lineage, and write the probabilities back."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import overtime
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FALSE, as_ints
from lineagec.compiler.model.names import Columns, Names, as_text
from lineagec.frontends.analysis.learning import Examples, Labels, Learned, Settings, learn_parameters, training_data
from lineagec.frontends.ground import VALID
from lineagec.frontends.language import Program, Target, read_asked
from lineagec.frontends.prolog import ground
from lineagec.frontends.store import Store

from .unknowns import ANY_START, Unknowns

CLEAN_WITHIN = 0.01  # With clean=True, a row learned to be this near to 0 is dropped, and this near to 1 is certain.
_OPEN = "NaT", "None", "nan", "tmin", "tmax"


class LearningRequest(NamedTuple):
    """The arguments of `Database.learn`. `Unknowns` explains `tables` and `declared`."""

    labels: Any
    weights: Any
    examples: Any
    goal: Target | None
    tables: Collection[str]
    declared: bool
    clean: bool | float
    apply: bool


def learn_in(store: Store, program: Program, task: LearningRequest, options: Mapping[str, Any]) -> Learned:
    labels, weights, examples, goal, tables, declared, clean, apply = task
    settings = Settings.of(options)
    data = training_data(labels, weights, examples, options, goal=goal.text if goal else "")
    tables = [store.relation(name).name for name in ([tables] if isinstance(tables, str) else tables)]
    within = None if clean is False else CLEAN_WITHIN if clean is True else clean
    if within is not None and not (isinstance(within, int | float) and 0 <= within < 0.5 and apply):
        raise Error(f"clean must be True, or how near to 0 and 1 counts (below 0.5), with apply=True; not {clean!r}")
    if store.in_transaction:
        raise Error("learning cannot run inside a transaction, and is one itself; end the transaction first")
    names = data.answers if isinstance(data, Labels) else data.observables
    program, asked = _as_atoms(program, names) if goal is None else (program, goal)
    grounding = ground(program, store, read_asked(asked), start=ANY_START if declared else None)
    if goal is None and VALID[0] in grounding.lineage.answers.columns:
        raise Error("a label needs one time, as in ATOM@TIME; or give a goal, and labels with valid_from and valid_to")
    lineage = (
        replace(grounding.lineage, answers=names) if goal is None else _matched(grounding.lineage, names, goal.text)
    )
    unknowns = Unknowns(store, program, grounding, tables, declared, settings.normalize and isinstance(data, Examples))
    if declared and not tables and not len(unknowns.parameters):
        raise Error(
            "nothing is to be learned; write t(_) for a probability in the rules, leave one empty in a table, "
            "or name the tables whose rows may change"
        )
    with grounding.explaining_clashes() if len(lineage.conditions) else nullcontext():
        learned = learn_parameters(lineage, data, unknowns.parameters, settings)
    if not apply:
        return learned
    with overtime():
        dropped, settled = unknowns.save(store, learned.values, learned.touched, within)
    return replace(learned, dropped=dropped, made_certain=settled)


def _as_atoms(program: Program, names: Names) -> tuple[Program, Sequence[str]]:
    """The atoms that the labels name. A labelled constraint becomes a rule for a new atom, in a copy of the program."""
    if list(names.columns) != ["answer"]:
        raise Error(
            f"the labels have the columns {', '.join(names.columns)}; "
            "name atoms in a column `answer`, or give the goal whose variables these are"
        )
    atoms = list(names)
    if len(constraints := np.flatnonzero(np.strings.startswith(np.strings.lstrip(as_text(names.text)), ":-"))):
        program = program.copy()
        for i in constraints.tolist():
            program.read(f"'label {i}' {atoms[i].strip().removesuffix('.')} .", f"the label {atoms[i]!r}")
            atoms[i] = f"\\+'label {i}'"
    return program, atoms


def _matched(lineage: Lineage, names: Names, goal: str) -> Lineage:
    """Lineage with an answer for each label, false where the goal lacks it. Columns match by name, else by position."""
    found, columns = lineage.answers.columns, {key.lower(): cells for key, cells in names.columns.items()}
    if len(found) != len(columns):
        raise Error(f"{goal} has the variables {', '.join(found)}, but the labels have {', '.join(names.columns)}")
    by_name = columns.keys() == {variable.lower() for variable in found}
    wanted = (
        {key: columns[key.lower()] for key in found} if by_name else dict(zip(found, columns.values(), strict=True))
    )
    positions = Names(_with_open_ends(found)).find(Names(_with_open_ends(wanted)))
    if VALID[0] in found:
        facts = [
            Names({k: v for k, v in keys.items() if k not in VALID}, count)
            for keys, count in ((found, len(lineage.answers)), (wanted, len(names)))
        ]
        for row in np.flatnonzero((positions < 0) & (facts[0].find(facts[1]) >= 0))[:1].tolist():
            raise Error(f"the label {names[row]!r} is not for one of the intervals that a query of {goal} lists")
    if (positions < 0).all():
        raise Error(
            f"no label is for an answer of {goal}: they are for {names!r}, and it has {lineage.answers!r}; "
            "labels on whole atoms need no goal"
        )
    roots = as_ints(np.append(lineage.roots, [FALSE])[positions])
    return replace(lineage, answers=names, roots=roots, helper=np.zeros(len(roots), bool))


def _with_open_ends(columns: Columns) -> Columns:
    """Turn the ends of intervals into text, with an empty text for an open end."""
    ends = {key: as_text(cells) for key, cells in columns.items() if key in VALID}
    return {**columns, **{key: np.where(np.isin(text, as_text(_OPEN)), "", text) for key, text in ends.items()}}
