"""Gathers the commands, and turns errors into one message and an exit status."""

import importlib
import io
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

import gpusim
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
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
        try:
            build_app()(arguments, prog_name="gpusim")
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
