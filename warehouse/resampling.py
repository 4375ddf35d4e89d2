"""Figures of a run for seeded resamples of its images. The terms and formulas are in `sql/queries/`."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from capscope.warehouse.connection import Connection
from capscope.warehouse.views import read_sql

RESAMPLES = 1000
_CONFIDENCE_PERCENTILES = (2.5, 97.5)
_DRAWS_AT_ONCE = 2_000_000
_TERM_WITH_MEDIAN = "distinct_count"


def load_image_terms(connection: Connection, terms: pa.Table, image_ids: Sequence[str] | None = None) -> int:
    """Make the table `image_terms` from that query's rows. Returns its size."""
    chosen = "true" if image_ids is None else "image_id in (select unnest($1::varchar[]))"
    connection.register("given_terms", terms)
    connection.execute(
        "create or replace table image_terms as "
        f"select image_id, columns(* exclude (run, image_id))::double from given_terms where {chosen}",
        [] if image_ids is None else [image_ids],
    )
    [(count,)] = connection.sql("select count(*) from image_terms").fetchall()
    return int(count)


def estimates(connection: Connection, image_count: int) -> dict[str, float]:
    """Each figure over the images as they are."""
    figures = _figures(connection, [np.arange(image_count)[None]], 1) if image_count else {}
    return {finding: float(values[0]) for finding, values in figures.items()}


def resampled(
    connection: Connection, image_count: int, resamples: int = RESAMPLES, seed: int = 0
) -> dict[str, np.ndarray]:
    """Each figure in each resample, NaN where undefined. A seed draws the same places for any run."""
    if image_count < 2:
        return {}
    random, step = np.random.default_rng(seed), max(1, _DRAWS_AT_ONCE // image_count)
    blocks = (
        random.integers(image_count, size=(min(step, resamples - start), image_count))
        for start in range(0, resamples, step)
    )
    return _figures(connection, blocks, resamples)


def interval(values: np.ndarray | None) -> tuple[float | None, float | None]:
    """The 95 % percentile interval."""
    if values is None or np.isnan(values).all():
        return None, None
    low, high = np.nanpercentile(values, _CONFIDENCE_PERCENTILES)
    return float(low), float(high)


def _figures(connection: Connection, blocks: Iterable[np.ndarray], resamples: int) -> dict[str, np.ndarray]:
    """A block has a row of image places for each resample. Their sums are one matrix product, not a join."""
    table = connection.sql("select * exclude (image_id) from image_terms order by image_id").to_arrow_table()
    names, terms = table.column_names, np.column_stack([column.to_numpy() for column in table.columns])
    values_and_presence = np.hstack([np.nan_to_num(terms), ~np.isnan(terms)])
    totals, medians = [], []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a term may be null throughout
        for block in blocks:
            times_drawn = np.array([np.bincount(places, minlength=len(terms)) for places in block], float)
            totals.append(times_drawn @ values_and_presence)
            medians.append(np.nanmedian(table[_TERM_WITH_MEDIAN].to_numpy()[block], axis=1))
        sums, counts = np.hsplit(np.vstack(totals), 2)
        _register(connection, "sums", names, np.where(counts > 0, sums, np.nan))
        _register(connection, "means", names, sums / counts)
    _register(connection, "medians", [_TERM_WITH_MEDIAN], np.concatenate(medians)[:, None])
    figures: dict[str, np.ndarray] = defaultdict(lambda: np.full(resamples, np.nan))
    for resample, finding, value in connection.sql(read_sql("queries/image_figures")).fetchall():
        figures[finding][resample] = value
    return dict(figures)


def _register(connection: Connection, table: str, names: list[str], rows: np.ndarray) -> None:
    columns = {name: pa.array(one, mask=np.isnan(one)) for name, one in zip(names, rows.T, strict=True)}
    connection.register(table, pa.table({"resample": np.arange(len(rows)), **columns}))
