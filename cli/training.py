"""`capscope train`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from capscope.cli import options
from capscope.cli.terminal import FAILED, SummaryFormat, print_json, print_table, say, say_aside, say_error
from capscope.formats.errors import InputError

app = typer.Typer(help="Train a model.", no_args_is_help=True, rich_markup_mode=None)

Out = Annotated[Path, Option(metavar="PATH", help="The checkpoint to write.")]
Epochs = Annotated[int | None, Option(min=1, help="Passes over the data. By default the recipe's.")]
Seed = Annotated[int, Option(min=0, help="Fixes the first weights and the order of the data.")]


@app.command()
def parser(
    factual: Annotated[Path, Option(metavar="DIR", help="The folder with FACTUAL's train.csv and dev.csv.")],
    out: Out,
    sentences: Annotated[
        Path | None, Option(metavar="FILE", help="More examples: JSON Lines of caption and tuples.")
    ] = None,
    epochs: Epochs = None,
    seed: Seed = 0,
    form: options.Format = SummaryFormat.TABLE,
) -> None:
    """Train SPICE's scene-graph parser. CAPSCOPE_PARSER names the result for other commands."""
    _require(factual / "train.csv", factual / "dev.csv", sentences)
    parameters = {"factual": factual, "sentences": sentences, "epochs": epochs, "seed": seed}
    _train("train_parser", parameters, out, form)


def _require(*paths: Path | None) -> None:
    for path in paths:
        if path is not None and not path.exists():
            raise InputError(f"{path} does not exist")


def _train(flow: str, parameters: dict[str, Any], out: Path, form: SummaryFormat) -> None:
    from capscope.cli.flow_display import run_flow
    from capscope.flows.launcher import training_progress_file

    if out.is_dir():
        raise InputError(f"--out names a folder, {out}: name the file to write")
    log = out.with_suffix(".log")
    outcome = run_flow(
        f"capscope.flows.training:{flow}",
        {
            name: str(value.absolute()) if isinstance(value, Path) else value
            for name, value in (parameters | {"out": out}).items()
        },
        log=log,
        progress_file=training_progress_file(out),
    )
    if outcome.status == "failed":
        say_error(outcome.message)
        say_aside(f"The log is {log}.")
        raise typer.Exit(FAILED)
    if form is SummaryFormat.JSON:
        print_json(outcome.result)
    else:
        print_table(["figure", "value"], outcome.result.items())
        say(f"Wrote {out}.")
