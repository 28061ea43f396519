"""A program as ProbLog's engine takes it: a database of clauses, with what is needed to name and blame them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import problog
from problog.clausedb import ClauseDB
from problog.errors import GroundingError, ProbLogError
from problog.logic import Clause, Term, Var

from lineagec.compiler.errors import Error
from lineagec.compiler.options import phrase
from lineagec.frontends.language import Mark, Place, Program, Source

from .reading import Factory, body_of, constraints_among, heads_of, refusal, subterms, take_marks, variable_names
from .tables import ROW, Tables

_LIBRARIES = Path(problog.__file__).resolve().with_name("library")


class ProbabilisticClause(NamedTuple):
    """A probabilistic clause, and the database's node for each of its heads."""

    clause: Term
    nodes: list[Any]


class ClauseDatabase(ClauseDB):
    """The engine extends a database for each `findall`. All extensions share the attributes of their `root`."""

    def __init__(self, builtins: Mapping[str, int], parent: ClauseDatabase | None = None) -> None:
        self.root: ClauseDatabase = self if parent is None else parent.root
        self.allows_python = False
        self.tables: Tables | None = None
        self.sources: dict[int, Source] = {}  # by the first number in the locations of terms
        self.choices: dict[int, ProbabilisticClause] = {}  # by the number that ProbLog gives their group
        self.marks: dict[object, Mark] = {}  # by the location of the t(...)
        self.constraints: list[tuple[Term, Place]] = []  # each as an atom that must not hold
        self.renamed: dict[str, str] = {}  # as `Factory.renamed` gives it
        self._builtins = builtins
        super().__init__(builtins, parent)

    def load(self, program: Program, tables: Tables | None = None) -> None:
        """Add the clauses of the program, and one for each table. Directives wait until the engine prepares it."""
        self.allows_python, self.tables, factory = program.allows_python, tables, Factory()
        self.source_root = str(Path(program.sources[0].origin).parent) if program.sources else "."
        clauses = [clause for source in program.sources for clause in factory.parse(source, self._register(source))]
        clauses, relations = factory.with_negated_heads(clauses), tables.relations if tables else {}
        self.renamed = factory.renamed()
        constraints = {id(clause) for clause in constraints_among(clauses, set(relations))}
        for clause in clauses:
            self._refuse_views(body_of(clause))
            self.marks |= take_marks(clause, self.sources, self.renamed)
            for head in heads_of(clause):
                if head.signature == "world_weight/1":
                    raise refusal(self.place(head), "world_weight")
            try:
                if id(clause) in constraints:
                    self.constraints.append((self.add_goal(clause.body), self.place(clause)))
                else:
                    self.add_statement(clause)
            except ProbLogError as error:
                raise self.place(heads_of(clause)[0]).error(error.base_message) from None
        for name, relation in relations.items():
            atom = Term(name, *(Var(f"A{position}") for position in range(relation.arity)))
            if self.get_builtin(atom.signature) is None:
                self.add_clause(Clause(atom, Term(ROW, atom)))
            elif any(re.search(rf"\b{name}\s*\(", source.text) for source in program.sources):
                raise Error(f"{atom.signature} is built into ProbLog, and would hide the table; rename the table")

    def parse_goal(self, source: Source) -> Term:
        terms = Factory().parse(source, self._register(source))
        if len(terms) != 1:
            raise Place(source, 0).error("give one goal; join several with commas")
        self._refuse_views(terms[0])
        return terms[0]

    def add_goal(self, goal: Term) -> Term:
        """Define a new atom that holds when the goal does. Its arguments are the goal's named variables."""
        atom = Term(f"$goal{len(self)}", *(Var(name) for name in variable_names(goal) if not name.startswith("_")))
        self.add_clause(Clause(atom, goal))
        return atom

    def place(self, term: Term) -> Place:
        """Where a term was written. ProbLog gives some terms no location; they get the start of the program."""
        identifier, offset = term.location if isinstance(term.location, tuple) else (None, None)
        if identifier not in self.sources and identifier and Path(self.source_files[identifier]).is_file():
            path = self.source_files[identifier]
            self.sources[identifier] = Source(path, Path(path).read_text("utf-8", "replace"))
        if identifier not in self.sources:
            return Place(next(iter(self.sources.values())), 0)
        return Place(self.sources[identifier], offset or 0)

    def _refuse_views(self, goal: Term | None) -> None:
        """The engine would call a view unknown, or miss its rows if the program has clauses of the same name."""
        views = self.tables.store.views if self.tables else ()
        for part in subterms(goal) if views else ():
            if part.args and part.functor in views:
                raise refusal(self.place(part), f"the view {part.functor}")

    def _register(self, source: Source) -> int:
        self.sources[len(self.source_files)] = source
        self.source_files.append(source.origin)
        self.source_parent.append(None)
        self.line_info.append([-1, *(end.start() for end in re.finditer("\n", source.text)), len(source.text)])
        return len(self.source_files) - 1

    # ProbLog calls the methods from here on.

    def extend(self) -> ClauseDatabase:
        return ClauseDatabase(self._builtins, self)

    def add_clause(self, clause: Term, scope: str | None = None) -> Any:
        first, node = len(self), super().add_clause(clause, scope)
        if self is self.root and body_of(clause) is not None and heads_of(clause)[0].probability is not None:
            nodes = map(self.get_node, range(first, len(self)))
            self.choices[first] = ProbabilisticClause(
                clause, [each for each in nodes if type(each).__name__ == "choice"]
            )
        return node

    def load_external_module(self, filename: str) -> Any:
        if not self.root.allows_python and _LIBRARIES not in Path(filename).resolve().parents:
            option = phrase(python="Database(allow_python=True)", command_line="--allow-python")
            raise GroundingError(f"the program loads the Python code in {filename}; if you trust it, pass {option}")
        return super().load_external_module(filename)
