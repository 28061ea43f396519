"""The rules of a store, parsed once and shared among threads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Lock, get_ident

from lineagec.frontends import prolog
from lineagec.frontends.language import Program, Source, with_consulted
from lineagec.frontends.store import Store


@dataclass
class _Parsed:
    """A program, the rules that it was read from, and the threads that have been given it."""

    program: Program
    rules: tuple[tuple[str, str], ...] = ()
    threads: set[int] = field(default_factory=set)


class Rules:
    def __init__(self, store: Store, allow_python: bool) -> None:
        self._store, self._allow_python = store, allow_python
        self._lock, self._parsed = Lock(), _Parsed(Program(allow_python))

    @property
    def program(self) -> Program:
        with self._lock:
            if (parsed := self._parsed).rules != (rules := self._store.rules):
                self._parsed = parsed = _Parsed(self._parse(rules), rules)
            parsed.threads.add(get_ident())
            return parsed.program

    def add(self, text: str, origin: str) -> None:
        """Store a text, and the files that it consults, once they have parsed."""
        with self._store.transaction():
            program = self._program_to_extend()
            sources = with_consulted(Source(origin, text), program.sources)
            for source in sources:
                program.read(source.text, source.origin)
            prolog.check_syntax(program)
            for source in sources:
                Store.add_rules(self._store, source.text, source.origin)
            self._parsed = _Parsed(program, self._store.rules)

    def _parse(self, rules: Sequence[tuple[str, str]]) -> Program:
        program = Program(self._allow_python)
        for origin, text in rules:
            program.read(text, origin)
        return program

    def _program_to_extend(self) -> Program:
        """Extending a program in place saves parsing it again, but another thread may be reading it."""
        with self._lock:
            parsed, self._parsed = self._parsed, _Parsed(Program(self._allow_python))
        is_ours = parsed.rules == self._store.rules and parsed.threads <= {get_ident()}
        return parsed.program if is_ours else self._parse(self._store.rules)
