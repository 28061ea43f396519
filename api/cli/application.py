"""Finds and runs a subcommand. Each module of `commands` is one, whose function is named `command`."""

from __future__ import annotations

import os
import pkgutil
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import is_dataclass
from functools import wraps
from importlib import import_module
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

import lineagec as lc
from lineagec.compiler.allocator import keep_freed_memory
from lineagec.compiler.options import spelling_flags

from . import commands, options
from .console import BAD_INPUT, complain, note, showing_progress


def run(arguments: Sequence[str] | None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and nothing here multiplies matrices.
    keep_freed_memory()
    owns_process = arguments is None
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        with warnings.catch_warnings(), showing_progress(), spelling_flags():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            _application(arguments, owns_process)(arguments, prog_name="lineagec")
    except SystemExit as exit:
        return int(exit.code or 0)
    except lc.Error as error:
        return complain(error)
    except OSError as error:
        note(f"error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
        return BAD_INPUT
    return 0


def _application(arguments: list[str], owns_process: bool) -> typer.Typer:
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
        application.command(name)(_for_typer(import_module(f"{commands.__name__}.{name}").command, owns_process))
    return application


def _for_typer(command: Callable[..., None], owns_process: bool) -> Callable[..., None]:
    """The command with all its flags, run within its limits. It applies any limit that it declares itself."""
    flags = {flag.name: flag for flag in _flags(command)}
    limits = {"threads": options.Threads, "timeout": options.Timeout, "memory": options.Memory}
    if "data" in flags:  # It can ground rules.
        limits["max_atoms"] = options.MaxAtoms
    limits = {name: annotation for name, annotation in limits.items() if name not in flags}
    for name, annotation in limits.items():
        flags[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)

    @wraps(command)
    def within_limits(**given: Any) -> None:
        from lineagec.compiler.limits import set_last_resort

        if owns_process:
            set_last_resort(lambda error: os._exit(complain(error)))
        with lc.limited(**{name: given[name] for name in limits}):
            _call(command, given)

    within_limits.__signature__ = Signature(list(flags.values()))  # type: ignore[attr-defined]
    within_limits.__annotations__ = {name: flag.annotation for name, flag in flags.items()}
    return within_limits


def _flags(receiver: Any) -> Iterator[Parameter]:
    """Its parameters. One whose type is a dataclass stands for that class's fields, so that commands share flags."""
    for each in signature(receiver, eval_str=True).parameters.values():
        yield from _flags(each.annotation) if is_dataclass(each.annotation) else [each.replace(kind=each.KEYWORD_ONLY)]


def _call(receiver: Any, given: dict[str, Any]) -> Any:
    """Call it with the values of its flags."""
    types = {name: each.annotation for name, each in signature(receiver, eval_str=True).parameters.items()}
    return receiver(**{name: _call(kind, given) if is_dataclass(kind) else given[name] for name, kind in types.items()})


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"lineagec {version('lineagec')}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Exact probabilities over uncertain data, by compiling lineage into circuits."""
