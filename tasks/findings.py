"""Computing a run's headline figures once, so that `findings` answers at once however large the run is."""

import pyarrow.parquet as pq

from capscope.warehouse.layout import Warehouse
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.resampling import Figure, Figures, interval
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.tables import FIGURES


def store_findings(run: OpenRun) -> None:
    figures = Figures(run, run.snapshot.declarations())
    resampled, counts, found = figures.resampled(), figures.image_counts(), figures.others()
    for name, value in figures.estimates().items():
        found[name] = Figure(value, counts[name], *interval(resampled.get(name), counts[name]))
    rows = [
        {"finding": name, "image_count": count, "value": _rounded(value)}
        | {"low": _rounded(low), "high": _rounded(high)}
        for name, (value, count, low, high) in sorted(found.items())
    ]
    write_run_table(run.snapshot.warehouse, run.record.run, FIGURES, rows)


def stored_findings(warehouse: Warehouse, run: str) -> dict[str, float | None]:
    with pq.ParquetFile(warehouse.run_tables(run)[FIGURES.name]) as file:
        return {row["finding"]: row["value"] for row in file.read().to_pylist()}


def _rounded(value: float | None) -> float | None:
    """Parallel sums differ in their last bits; equal runs should have equal rows."""
    return None if value is None else float(f"{value:.9g}")
