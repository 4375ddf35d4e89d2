"""The `capscope` command. Commands import what they need when they run, so that starting is quick."""

import os
import sys
from typing import Annotated

import typer

from capscope.cli import (
    captioning,
    checking,
    demo,
    managing,
    querying,
    reporting,
    results,
    running,
    serving,
)
from capscope.cli.commands import score, search, train
from capscope.cli.terminal import BAD_INPUT, FAILED, say_error
from capscope.formats.errors import InputError
from capscope.tasks.garbage import collect_rarely

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.command()(demo.demo)
app.command()(running.run)
app.command("import")(running.import_predictions)
app.command()(checking.check)
app.command()(querying.sql)
app.command()(reporting.report)
app.command()(results.compare)
app.command()(results.export)
app.command()(managing.status)
app.command()(managing.rerun)
app.command()(managing.delete)
app.command()(managing.clean)
app.command()(serving.serve)
app.command(no_args_is_help=True)(captioning.caption)
app.command(no_args_is_help=True)(score.score)
app.command(no_args_is_help=True)(search.search)
app.command()(captioning.parse)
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
    try:
        app(prog_name="capscope")
    except InputError as error:
        say_error(str(error))
        sys.exit(BAD_INPUT)
    except OSError as error:
        say_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        is_a_bad_path = (
            FileNotFoundError | IsADirectoryError | NotADirectoryError | FileExistsError | PermissionError
        )
        sys.exit(BAD_INPUT if isinstance(error, is_a_bad_path) else FAILED)
