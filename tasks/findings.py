"""Computing a run's headline figures once, so that `findings` answers at once however large the run is."""

from capscope.tasks.plan import Plan
from capscope.warehouse import resampling
from capscope.warehouse.batches import query_in_batches
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.views import read_sql
from capscope.warehouse.work import connect_run


def store_findings(plan: Plan, computed: dict[str, float]) -> None:
    """`computed` holds the figures that SQL cannot give."""
    run_figures = read_sql("queries/run_figures")
    terms, spice_steps = query_in_batches(
        plan.warehouse, plan.run, read_sql("queries/image_terms"), read_sql("queries/spice_steps")
    )
    with connect_run(plan.warehouse, plan.run, run_figures) as connection:
        connection.register("spice_steps", spice_steps)
        image_count = resampling.load_image_terms(connection, terms)
        values = resampling.estimates(connection, image_count) | dict(connection.sql(run_figures).fetchall())
        resampled = resampling.resampled(connection, image_count)
    rows = []
    for finding, value in sorted((values | computed).items()):
        low, high = resampling.interval(resampled.get(finding))
        rows.append(
            {"finding": finding, "value": _rounded(value), "low": _rounded(low), "high": _rounded(high)}
        )
    write_run_table(plan.warehouse, plan.run, "figures", rows)


def _rounded(value: float | None) -> float | None:
    """Parallel sums differ in their last bits; equal runs should have equal rows."""
    return None if value is None else float(f"{value:.9g}")
