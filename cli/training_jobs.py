"""Checking a training request, running its flow and reporting on it."""

import csv
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import typer

from capscope.cli.flags import request_from
from capscope.cli.flow_display import run_flow
from capscope.cli.terminal import FAILED, SummaryFormat, print_json, print_table, say, say_aside, say_error
from capscope.flows.launcher import training_progress_file
from capscope.flows.requests import Cluster, TrainingData
from capscope.formats.errors import InputError
from capscope.formats.records import Rejection
from capscope.formats.spreadsheet import protect
from capscope.models.training_options import WholeImageTraining
from capscope.report.wording import counted

_LOCAL_ENCODER = "local-dir:"


def train_whole_image(flow: str, flags: Mapping[str, Any]) -> None:
    """Paths are made absolute, since Dask's workers and later runs start in other folders."""
    encoder, glove = flags["encoder"], flags["glove"]
    if encoder and encoder.startswith(_LOCAL_ENCODER):
        encoder = f"{_LOCAL_ENCODER}{Path(encoder.removeprefix(_LOCAL_ENCODER)).expanduser().absolute()}"
    flags = {**flags, "encoder": encoder, "glove": glove and glove.absolute()}
    cluster = request_from(Cluster, flags).model_dump(mode="json")
    train_captioner(flow, WholeImageTraining, flags, cluster=cluster)


def train_captioner(flow: str, options_type: type, flags: Mapping[str, Any], **parameters: object) -> None:
    """`options_type` is a dataclass whose fields are named like the flags."""
    options = options_type(
        **{field.name: flags[field.name] for field in fields(options_type) if field.name in flags}
    )
    # Options with a limit of their own choose which images it keeps.
    data = request_from(TrainingData, {**flags, "limit": None} if hasattr(options, "limit") else flags)
    data.load()  # refuses bad input before Prefect starts
    parameters |= {"data": data.model_dump(mode="json"), "options": asdict(options)}
    train(flow, parameters, flags["out"], flags["form"])


def train(flow: str, parameters: Mapping[str, object], out: Path, form: SummaryFormat) -> None:
    if out.is_dir():
        raise InputError(f"--out names a folder, {out}: name the file to write")
    log = out.with_name(f"{out.stem}.train.log")
    outcome = run_flow(
        f"capscope.flows.training:{flow}",
        {**parameters, "out": out.absolute()},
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


def _write_rejected(rejected: list[dict[str, str]], path: Path) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([Rejection._fields, *(map(protect, row.values()) for row in rejected)])
    return path
