"""`capscope demo`."""

from pathlib import Path

from capscope.cli import options
from capscope.cli.terminal import SummaryFormat, say, say_aside
from capscope.warehouse.layout import Warehouse

_DATA = Path(__file__).parents[1] / "data"


def demo(
    form: options.Format = SummaryFormat.TABLE,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
) -> None:
    """Run the whole job on six bundled photos, with the starter model."""
    from capscope.cli.jobs import run_job
    from capscope.flows.requests import RunRequest
    from capscope.report.html import write_report

    say_aside("Captioning six bundled photos with the starter model. Their references are model-labelled.")
    request = RunRequest(
        name="demo",
        images=_DATA / "photos",
        references=_DATA / "references.json",
        warehouse=warehouse,
        replace=True,
    )
    run_job(request, "prefect", form)
    report = request.warehouse / "demo-report.html"
    write_report(Warehouse.open(request.warehouse), request.run, report)
    (say_aside if form is SummaryFormat.JSON else say)(f"To see the boxes on the photos, open {report}")
