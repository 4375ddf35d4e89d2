"""`capscope demo`."""

from pathlib import Path

from capscope.cli import options
from capscope.cli.terminal import SummaryFormat, say_aside

_DATA = Path(__file__).parents[1] / "data"


def demo(
    form: options.Format = SummaryFormat.TABLE,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
) -> None:
    """Run the whole job on six bundled photos, with the starter model."""
    from capscope.cli.jobs import run_job
    from capscope.flows.requests import RunRequest

    say_aside("Captioning six bundled photos with the starter model. Their references are model-labelled.")
    request = RunRequest(
        name="demo",
        images=_DATA / "photos",
        references=_DATA / "references.json",
        warehouse=warehouse,
        replace=True,
    )
    report = request.warehouse / "demo-report.html"
    run_job(request, "prefect", form, report=report)
    if form is SummaryFormat.JSON:
        say_aside(f"To see the captions on the photos, open {report}")
