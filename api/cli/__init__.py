"""The `lineagec` command. Each module of `commands` is a subcommand, whose function is named `command`."""

from __future__ import annotations

import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from lineagec.compiler.allocator import keep_freed_memory
from lineagec.compiler.errors import BudgetError, Error

from . import commands
from .console import BAD_INPUT, INTERRUPTED, complain, note, showing_progress


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and nothing here multiplies matrices
    keep_freed_memory()
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        with warnings.catch_warnings(), showing_progress():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            _application(arguments)(arguments, prog_name="lineagec")
    except SystemExit as exit:
        return int(exit.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except RuntimeError as error:
        from lineagec.frontends.tables.sql import is_interrupt

        if not is_interrupt(error):
            raise
        return INTERRUPTED
    except Error as error:
        return complain(error)
    except (MemoryError, TimeoutError) as error:
        cause = "time" if isinstance(error, TimeoutError) else "memory"
        return complain(BudgetError(f"out of {cause}{f': {error}' if str(error) else ''}"))
    except OSError as error:
        note(f"error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
        return BAD_INPUT
    return 0


def _application(arguments: list[str]) -> typer.Typer:
    """Only the command that was asked for is imported, if there is one."""
    application = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    application.callback()(_root)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in arguments[:1] if arguments and arguments[0] in names else names:
        application.command(name)(import_module(f"{commands.__name__}.{name}").command)
    return application


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"lineagec {version('lineagec')}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Exact probabilities over uncertain data, by compiling lineage into circuits."""
