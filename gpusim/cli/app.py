"""Gathers the commands, and turns errors into one message and an exit status."""

import gc
import importlib
import io
import pkgutil
import re
import sys
import warnings
from collections.abc import Sequence
from itertools import takewhile
from typing import Annotated, NoReturn

import typer

import gpusim
from gpusim.characters import DASHES, ODD_SPACES, odd_character
from gpusim.cli import commands
from gpusim.cli.console import BAD_INPUT, CANNOT_FINISH, tell
from gpusim.errors import GpusimError, InputError


def build_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Plain help spares the import of rich.
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name's accent must not cost a finished run its report.
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments is None:  # The process is gpusim's own. Imports make many objects, and no garbage.
        gc.set_threshold(50_000)
    words = sys.argv[1:] if arguments is None else arguments
    try:
        _run(words)
    except SystemExit as stop:
        if stop.code == BAD_INPUT:
            for word in filter(odd_character, words):
                tell(f"note: {word!r} has {odd_character(word)}. If it was pasted, type it again.")
        raise


def _run(words: Sequence[str]) -> NoReturn:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
        try:
            _refuse_false_options(words)
            build_app()(words, prog_name="gpusim")
        except GpusimError as error:
            tell(f"error: {error}")
            sys.exit(BAD_INPUT if isinstance(error, InputError) else CANNOT_FINISH)
        except OSError as error:  # A full disk, say.
            tell(f"error: {error}")
            sys.exit(CANNOT_FINISH)
        except MemoryError:
            tell("error: out of memory. Run fewer kernels or jobs at a time.")
            sys.exit(CANNOT_FINISH)
    sys.exit(0)


def _refuse_false_options(words: Sequence[str]) -> None:
    """A shell does not split at a no-break space, so a pasted option could end up in a file's name."""
    for word in takewhile("--".__ne__, words):
        if re.search(f"[{ODD_SPACES}]--[a-z]|^[{DASHES}]+-?[a-z]", word):
            raise InputError(f"{word}: looks like an option, but would not be read as one.")


def _print_version(wanted: bool) -> None:
    if wanted:
        from gpusim.build import is_compiled

        print(f"gpusim {gpusim.__version__} ({'compiled' if is_compiled() else 'interpreted'})")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A trace-driven, cycle-level NVIDIA GPU simulator. Try: gpusim run vecadd"""
