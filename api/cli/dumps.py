"""The flags of the commands that take a dump or a circuit, some of which take a program in its place."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lineagec as lc

Repeatable = list[str] | None


@dataclass(frozen=True)
class DumpFlags:
    probs: Annotated[
        Repeatable, Option(metavar="[COLUMN=]FILE", help="The table of probabilities, or one for a column. Repeatable.")
    ] = None
    answer: Annotated[Repeatable, Option(metavar="COLUMN", help="A column that tells answers apart. Repeatable.")] = (
        None
    )
    given: Annotated[Repeatable, Option(metavar="ANSWER", help="Condition on an answer. Repeatable.")] = None

    def probabilities(self) -> dict[str | None, Path] | None:
        """The values of --probs, as `read` takes them."""
        sources: dict[str | None, Path] = {}
        for value in self.probs or ():
            name, _, file = value.partition("=")
            column = name if file and "/" not in name and not Path(value).exists() else None
            if column in sources:
                raise lc.Error(
                    f"--probs is given twice for {column or 'all columns'}; write COLUMN=FILE for each column"
                )
            sources[column] = Path(value if column is None else file)
        return sources or None

    def keywords(self) -> dict[str, Any]:
        return {"probs": self.probabilities(), "answer": self.answer or (), "given": self.given or ()}

    def inputs(self, files: list[Path]) -> list[Path]:
        """The files that an output must not replace."""
        return [*files, *(self.probabilities() or {}).values()]

    def open(self, path: Path) -> lc.Lineage | lc.Circuit:
        return lc.open_source(path, **self.keywords())

    def is_program(self, path: Path, data: str | None) -> bool:
        """A file is a program if it is nothing else. Flags for the other kind of file are refused."""
        if self.probs and path.suffix.lower() == ".pl":
            raise lc.Error(f"{path} is a program, which holds its own probabilities; leave out --probs, or use --data")
        program = not (self.probs or lc.file_kind(path))
        if program and self.given:
            raise lc.Error(f"{path} is a program; in place of --given, add a line such as evidence({self.given[0]}).")
        if data and not program:
            raise lc.Error(f"{path} is not a program, so it reads no tables; leave out --data")
        return program
