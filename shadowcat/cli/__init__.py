"""The command line. Each command imports what it needs when it runs, so that --help is instant."""

import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from shadowcat import __version__
from shadowcat.cli import commands
from shadowcat.errors import InputError, ShadowcatError

BROKEN, BAD_INPUT = 1, 2

app = typer.Typer(
    help="Adaptive testing and test assembly under constraints.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show it and exit.")] = False,
) -> None:
    if version:
        typer.echo(f"shadowcat {__version__}")
        raise typer.Exit


for module in iter_modules(commands.__path__):
    command = import_module(f"{commands.__name__}.{module.name}").command
    app.command(module.name.replace("_", "-"))(command)


def main() -> None:
    try:
        app()
    except ShadowcatError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else BROKEN)
    except OSError as error:
        typer.echo(f"error: {error.filename or ''}: {error.strerror or error}", err=True)
        sys.exit(BAD_INPUT)
