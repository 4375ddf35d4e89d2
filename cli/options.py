"""The flags that belong to the commands themselves. The others derive from the options' declarations."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from capscope.cli.terminal import SummaryFormat
from capscope.flows.requests import ExecutorName
from capscope.warehouse.layout import DEFAULT_FOLDER, FOLDER_VARIABLE

DEFAULT_WAREHOUSE = Path(DEFAULT_FOLDER)
WarehouseFolder = Annotated[
    Path, Option("--warehouse", envvar=FOLDER_VARIABLE, metavar="DIR", help="The warehouse folder.")
]
Format = Annotated[SummaryFormat, Option("--format", case_sensitive=False, help="How to print the result.")]
Executor = Annotated[
    ExecutorName,
    Option(
        case_sensitive=False,
        help="Where shards run. auto keeps small work in this process, if no server is in use.",
    ),
]
Selected = Annotated[bool, Option("--selected", help="Only the captions that the selector picks.")]
RunName = Annotated[str, Argument(metavar="RUN", help="The run's name.")]
MoreRuns = Annotated[list[str] | None, Argument(metavar="[RUN]...", help="Any further runs.")]
Baseline = Annotated[
    str | None, Option(metavar="RUN", help="Test each run against this one, in place of the best.")
]
Metrics = Annotated[
    list[str] | None,
    Option(
        metavar="A,B", help="The table's columns: findings, patterns, topics or all. By default the usual."
    ),
]
