"""Figures of a run for seeded resamples of its images. The formulas are in `sql/queries/`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from capscope.warehouse.connection import Connection
from capscope.warehouse.views import read_sql

RESAMPLES = 1000
_CONFIDENCE_PERCENTILES = (2.5, 97.5)
_DRAWS_PER_QUERY = 1_000_000


def load_image_terms(connection: Connection, image_ids: Sequence[str] | None = None) -> int:
    """Make the table `image_terms` of the connection's one run, numbered by id. Returns its size."""
    chosen = "true" if image_ids is None else "image_id in (select unnest($1::varchar[]))"
    connection.execute(
        "create or replace table image_terms as "
        "select row_number() over (order by image_id) - 1 as image_number, * "
        f"from ({read_sql('queries/image_terms')}) where {chosen}",
        [] if image_ids is None else [image_ids],
    )
    [(count,)] = connection.sql("select count(*) from image_terms").fetchall()
    return int(count)


def estimates(connection: Connection, image_count: int) -> dict[str, float]:
    """Each figure over the images as they are."""
    figures = _figures(connection, [np.arange(image_count)[None]], 1)
    return {finding: float(values[0]) for finding, values in figures.items()}


def resampled(
    connection: Connection, image_count: int, resamples: int = RESAMPLES, seed: int = 0
) -> dict[str, np.ndarray]:
    """Each figure in each resample, NaN where undefined. A seed draws the same image numbers for any run."""

    def draws() -> Iterator[np.ndarray]:
        random = np.random.default_rng(seed)
        step = max(1, _DRAWS_PER_QUERY // image_count)
        for start in range(0, resamples, step):
            yield random.integers(image_count, size=(min(step, resamples - start), image_count))

    return _figures(connection, draws(), resamples) if image_count > 1 else {}


def interval(values: np.ndarray | None) -> tuple[float | None, float | None]:
    """The 95 % percentile interval."""
    if values is None or np.isnan(values).all():
        return None, None
    low, high = np.nanpercentile(values, _CONFIDENCE_PERCENTILES)
    return float(low), float(high)


def _figures(connection: Connection, blocks: Iterable[np.ndarray], resamples: int) -> dict[str, np.ndarray]:
    figures: dict[str, np.ndarray] = defaultdict(lambda: np.full(resamples, np.nan))
    first = 0
    for block in blocks:
        numbers = np.repeat(np.arange(first, first + len(block)), block.shape[1])
        connection.register("draws", pa.table({"resample": numbers, "image_number": block.ravel()}))
        for resample, finding, value in connection.sql(read_sql("queries/image_figures")).fetchall():
            figures[finding][resample] = value
        first += len(block)
    return dict(figures)
