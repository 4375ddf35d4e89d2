"""The `capscope` command. Commands import what they need when they run, so that starting is quick."""

import gc
import io
import os
import sys
from pkgutil import resolve_name
from typing import Annotated

import typer

from capscope.base.errors import InputError
from capscope.cli.commands import train
from capscope.cli.derived_flags import with_bare_values
from capscope.cli.terminal import BAD_INPUT, FAILED, say_error
from capscope.flows.requests import RunRequest
from capscope.tasks.garbage import collect_rarely

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
_COMMANDS = (
    "demo run import_ curate check sql report compare export status rerun delete clean serve scheduler "
    "worker caption score search parse"
)
for _name in _COMMANDS.split():
    _register = app.command(_name.rstrip("_"), no_args_is_help=_name in ("caption", "score", "search"))
    _register(resolve_name(f"capscope.cli.commands.{_name}:{_name}"))
app.add_typer(train.app, name="train")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(version("capscope"))
        raise typer.Exit


@app.callback()
def _capscope(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find out what a captioning model's output is worth."""


def main() -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    collect_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(with_bare_values(RunRequest, sys.argv[1:]), prog_name="capscope")
    except InputError as error:
        say_error(str(error))
        sys.exit(BAD_INPUT)
    except OSError as error:
        say_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        is_a_bad_path = (
            FileNotFoundError | IsADirectoryError | NotADirectoryError | FileExistsError | PermissionError
        )
        sys.exit(BAD_INPUT if isinstance(error, is_a_bad_path) else FAILED)
    finally:
        gc.freeze()  # or exit would walk every object of the libraries, for a fifth of a second
