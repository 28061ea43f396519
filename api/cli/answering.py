"""The flags that say which answers are wanted and how to show them, which `eval`, `run` and `sql` share."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lineagec as lc

from . import options
from .console import emit_lines, note, show, showing_partial_results

Interval = tuple[str, str] | None


@dataclass(frozen=True)
class SelectionFlags:
    top: Annotated[int | None, Option(metavar="K", help="Print the K likeliest answers, best first.")] = None
    rank_only: Annotated[bool, Option("--rank-only", help="Stop once the ranking is proven; print bounds.")] = False
    above: Annotated[float | None, Option(metavar="P", help="Print the answers that are likelier than P.")] = None
    epsilon: Annotated[float | None, Option(metavar="E", help="Print guaranteed bounds at most 2E apart.")] = None
    relative: Annotated[bool, Option("--relative", help="Scale E by the value.")] = False
    delta: Annotated[float | None, Option(metavar="D", help="Allow sampling: bounds fail with probability D.")] = None
    seed: Annotated[int, Option(metavar="N", help="The seed for sampling.")] = 0


@dataclass(frozen=True)
class TimeFlags:
    at: Annotated[str | None, Option(metavar="TIME", help="Ask what holds at this instant.")] = None
    sometime: Annotated[Interval, Option(metavar="START END", help="Ask what holds at some time in between.")] = None
    throughout: Annotated[Interval, Option(metavar="START END", help="Ask what holds all the time in between.")] = None
    coalesce: Annotated[bool, Option("--coalesce", help="Merge neighbouring pieces with equivalent lineage.")] = False


@dataclass(frozen=True, kw_only=True)
class QueryFlags:
    when: TimeFlags
    plot: Annotated[Path | None, Option(metavar="FILE", help="Also plot over time, as .png, .svg or .pdf.")] = None
    selection: SelectionFlags
    plan: Annotated[bool, Option("--plan", help="Say if each query is safe or #P-hard, and how it would run.")] = False
    gradient: options.Gradient = False
    posterior: options.Posterior = False
    rows: options.Rows = False
    output: options.Output = None

    def check(self, inputs: list[Path]) -> None:
        if (self.gradient and self.posterior) or (self.rows and not (self.gradient or self.posterior)):
            raise lc.Error("give one of --gradient and --posterior; --rows shows their tuples as rows")
        if self.plot and (self.when.at or self.when.sometime or self.when.throughout):
            raise lc.Error("--plot draws probability over time; leave out --at, --sometime and --throughout")
        options.check_output(self.output, inputs)
        options.check_output(self.plot, inputs, table=False)

    def answer(self, database: lc.Database, ask: Callable[..., Any], query: Any) -> None:
        """Print the plans or the answers. `ask` is the database's `query` or `sql`."""
        if self.plan:
            plans = database.plan(query, top=self.selection.top, above=self.selection.above)
            self._show_plans(plans if isinstance(plans, list) else [plans])
            return
        with showing_partial_results(self.output):
            answers = ask(query, **asdict(self.when), **asdict(self.selection))
        table = answers.gradients() if self.gradient else answers.posteriors() if self.posterior else answers
        show(table, self.output, self.rows)
        if answers.reading is not None:
            note(str(answers.reading))
        if self.plot is not None:
            answers.plot(self.plot)

    def _show_plans(self, plans: list[lc.Plan]) -> None:
        """Print them as prose in a terminal, and otherwise as a table."""
        if self.output is None and sys.stdout.isatty():
            emit_lines(map(str, plans))
        else:
            columns = {field.name: [getattr(plan, field.name) for plan in plans] for field in fields(lc.Plan)}
            show(lc.ResultTable(columns), self.output)
