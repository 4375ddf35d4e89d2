"""Running a training flow, and reporting on it."""

import csv
from pathlib import Path
from typing import Annotated

import typer

from capscope.base.errors import InputError
from capscope.base.options import Options, as_json
from capscope.base.wording import counted
from capscope.cli.terminal import FAILED, SummaryFormat, print_json, print_table, say, say_aside, say_error
from capscope.formats.records import Rejection
from capscope.formats.spreadsheet import protect


def _a_file(out: Path) -> Path:
    if out.is_dir():
        raise InputError(f"{out} is a folder; --out names the file to write")
    return out


Out = Annotated[Path, typer.Option(metavar="PATH", callback=_a_file, help="The file of weights to write.")]


def run_training(flow: str, out: Path, form: SummaryFormat, **parameters: Options) -> None:
    from capscope.cli.flow_display import run_flow
    from capscope.flows.serving.launcher import training_progress_file

    log = out.with_name(f"{out.stem}.train.log")
    outcome = run_flow(
        f"capscope.flows.training:{flow}",
        {name: as_json(group) for name, group in parameters.items()} | {"out": out.absolute()},
        log=log,
        progress_file=training_progress_file(out),
    )
    if outcome.status == "failed":
        say_error(outcome.message)
        say_aside(f"The log is {log}.")
        raise typer.Exit(FAILED)
    result = outcome.result
    for warning in result.get("warnings", []):
        say_aside(f"Warning: {warning}.")
    if rejected := result.get("rejected"):
        file = _write_rejected(rejected, out.with_name(f"{out.stem}.rejected.csv"))
        say_aside(f"Left out {counted(len(rejected), 'record')}; {file} gives the reasons.")
    if form is SummaryFormat.JSON:
        print_json(result["figures"])
        return
    print_table(["figure", "value"], result["figures"].items())
    say(f"Wrote {out}" + (f", and its curves to {result['curves']}." if "curves" in result else "."))


def _write_rejected(rejected: list[list[str]], path: Path) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([Rejection._fields, *(map(protect, row) for row in rejected)])
    return path
