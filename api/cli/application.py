"""Finds and runs a subcommand. Each module of `commands` is one, whose function is named `command`."""

from __future__ import annotations

import os
import pkgutil
import sys
import warnings
from collections.abc import Callable, Sequence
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
        command = _with_groups(import_module(f"{commands.__name__}.{name}").command)
        application.command(name)(_with_limits(command, owns_process))
    return application


def _with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter that is a dataclass into a flag for each of its fields, so that commands can share them."""
    own = signature(command, eval_str=True).parameters
    groups = {
        name: signature(each.annotation, eval_str=True).parameters
        for name, each in own.items()
        if isinstance(each.annotation, type) and is_dataclass(each.annotation)
    }

    @wraps(command)
    def grouping(**given: Any) -> None:
        for name, flags in groups.items():
            given[name] = own[name].annotation(**{flag: given.pop(flag) for flag in flags})
        command(**given)

    return _taking(grouping, [flag for name, each in own.items() for flag in groups.get(name, {name: each}).values()])


def _taking(command: Callable[..., None], parameters: list[Parameter]) -> Callable[..., None]:
    """Make Typer see these parameters."""
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def _with_limits(command: Callable[..., None], owns_process: bool) -> Callable[..., None]:
    """Give a command the flags for limits, and run it within them. It applies any flag that it declares itself."""
    own = signature(command, eval_str=True)
    flags = {"threads": options.Threads, "timeout": options.Timeout, "memory": options.Memory}
    if "data" in own.parameters:  # It can ground rules.
        flags["max_atoms"] = options.MaxAtoms
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for name, flag in flags.items()
        if name not in own.parameters
    ]

    @wraps(command)
    def within_limits(**given: Any) -> None:
        from lineagec.compiler.limits import set_last_resort

        if owns_process:
            set_last_resort(lambda error: os._exit(complain(error)))
        with lc.limited(**{flag.name: given.pop(flag.name) for flag in added}):
            command(**given)

    return _taking(within_limits, [*own.parameters.values(), *added])


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"lineagec {version('lineagec')}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Exact probabilities over uncertain data, by compiling lineage into circuits."""
