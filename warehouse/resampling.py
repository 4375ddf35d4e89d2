"""Findings' values and intervals. A formula's sums are taken image by image, so that images can be drawn
again without going back to their captions.
"""

import copy
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

from capscope.analyses.declaration import Declaration
from capscope.analyses.finding import Finding
from capscope.analyses.inputs import INPUTS
from capscope.warehouse.connection import Connection
from capscope.warehouse.formulas import Formula, formulas_of
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.syntax import cursor

RESAMPLES = 1000
FEW_IMAGES = 30
_CONFIDENCE_PERCENTILES = (2.5, 97.5)
_DRAWS_AT_ONCE = 2_000_000
_HASHES = {need: one.hash_column for need, one in INPUTS.items() if one.hash_column}
_IMAGES = "select image_id, {} from staging.stg_images".format(
    ", ".join(f'{column} is not null as "{need}"' for need, column in _HASHES.items())
)
Term = tuple[str, str]  # a view, and an expression of its columns
Sums = dict[Term, np.ndarray]  # rows of a term's sum and count


class Figure(NamedTuple):
    value: float
    image_count: int
    low: float | None = None
    high: float | None = None


class Figures:
    """A single run's findings, over its images or over some of them."""

    def __init__(self, run: OpenRun, declarations: Sequence[Declaration], image_ids: list[str] | None = None):
        self._run = run
        self._findings = [finding for declared in declarations for finding in declared.findings]
        self._parsed = formulas_of(self._findings)
        self._totals_of = {
            one.name: {column: (kind, (one.source, value)) for column, (kind, value) in totals.items()}
            for one in self._findings
            if (totals := self._parsed[one.name].aggregates)
        }
        self._aggregates = list(
            dict.fromkeys(key for own in self._totals_of.values() for key in own.values())
        )
        summed = {term for function, term in self._aggregates if function != "count"}
        self._terms = list(dict.fromkeys(term for _, term in self._aggregates))
        columns = defaultdict(list)
        for number, (view, value) in enumerate(self._terms):
            total = f"sum(({value})::double)" if (view, value) in summed else "0"
            columns[view].append(f'{total} as "{number}", count({value}) as "{number + len(self._terms)}"')
        queries = [
            f"select image_id, {', '.join(each)} from {view} group by 1" for view, each in columns.items()
        ]
        tallies = {name: query for declared in declarations for name, query in declared.tallies.items()}
        images, *tables = run.in_batches(_IMAGES, *queries, *tallies.values())
        self._inputs = images
        self._tallies = dict(zip(tallies, tables[len(queries) :], strict=True))
        self.image_ids = sorted(images["image_id"].to_pylist()) if image_ids is None else image_ids
        self._totals = np.zeros((len(self.image_ids), 2 * len(self._terms)))  # each term's sum, then count
        for table in tables[: len(queries)]:
            self._fill(table)
        self._plain_totals = self._growing_with_images()

    def replace(self, finding: str, values: Mapping[str, float]) -> None:
        """Give some images another value of a finding that is the mean of what each has once."""
        [(_, term)] = self._totals_of[finding].values()
        number = self._terms.index(term)
        self._fill(pa.table({"image_id": list(values), str(number): list(values.values())}))

    def estimates(self) -> dict[str, float]:
        """The findings that follow from sums or a median, over the images as they are."""
        figures = self._evaluated([np.arange(len(self.image_ids))[None]]) if self.image_ids else {}
        return {finding: float(values[0]) for finding, values in figures.items()}

    def image_counts(self) -> dict[str, int]:
        """For each of those, the images that give any of its aggregates a value."""
        has_value = dict(zip(self._terms, self._totals[:, len(self._terms) :].T > 0, strict=True))
        return {
            name: int(np.any([has_value[term] for _, term in keys.values()], axis=0).sum())
            for name, keys in self._totals_of.items()
        }

    def resampled(self, resamples: int = RESAMPLES, seed: int = 0) -> dict[str, np.ndarray]:
        """The same in each resample, NaN where undefined. A seed draws the same places for any run.

        A total, such as a number of refusals, is left out: it is a fact of this run, and estimates nothing.
        """
        if (count := len(self.image_ids)) < 2:
            return {}
        random, step = np.random.default_rng(seed), max(1, _DRAWS_AT_ONCE // count)
        sizes = (min(step, resamples - start) for start in range(0, resamples, step))
        drawn = self._evaluated(random.integers(count, size=(size, count)) for size in sizes)
        return {name: drawn[name] for name in drawn if name not in self._plain_totals}

    def among(self, places: Sequence[int]) -> "Figures":
        """Those of some of its images."""
        part = copy.copy(self)
        part.image_ids, part._totals = [self.image_ids[place] for place in places], self._totals[places]
        return part

    def sums(self, weights: np.ndarray) -> Sums:
        """For each row of the images' weights. Sums of different runs can be added, to mix their captions."""
        totals = weights @ self._totals
        return {term: totals[:, at :: len(self._terms)] for at, term in enumerate(self._terms)}

    def of_each_image(self) -> dict[str, np.ndarray]:
        """The findings that follow from sums, as each image alone gives them."""
        step = len(self._terms)
        return self.of_sums({term: self._totals[:, at::step] for at, term in enumerate(self._terms)})

    def of_sums(self, sums: Sums) -> dict[str, np.ndarray]:
        """The findings for each row of sums. A median does not follow from them."""
        columns = []
        for function, term in self._aggregates:
            total, count = sums[term].T
            total = np.where((count > 0) & (function != "median"), total, np.nan)
            columns.append({"count": count, "sum": total}.get(function, total / np.maximum(count, 1)))
        return self._applied(np.column_stack(columns)) if columns else {}

    def others(self) -> dict[str, Figure]:
        """The findings that do not follow from sums over images, over all the run's images."""
        findings = [one for one in self._findings if one.name not in self._totals_of]
        queries = [
            text for one in findings for text in (self._parsed[one.name].query, one.images, one.interval)
        ]
        with self._run.connect(*queries) as connection:
            for name, table in self._tallies.items():
                connection.register(name, table)
            return whole_figures(connection, findings, self._inputs)

    def check(self) -> None:
        """Raise DuckDB's error for a faulty formula, also where there is no image."""
        self.others()
        self._evaluated([np.zeros((1, 0), int)])

    def _growing_with_images(self) -> set[str]:
        """The findings that twice the images would double. Made-up sums tell that where a run's are 0."""
        if not self._aggregates:
            return set()
        once = 1 + np.random.default_rng(0).random(len(self._aggregates))
        growth = [2 if function in ("sum", "count") else 1 for function, _ in self._aggregates]
        figures = self._applied(np.vstack([once, once * growth]))
        return {name for name, (one, two) in figures.items() if one and np.isclose(two, 2 * one, atol=0)}

    def _fill(self, table: pa.Table) -> None:
        places = {image: place for place, image in enumerate(self.image_ids)}
        rows = np.array([places.get(image, -1) for image in table["image_id"].to_pylist()], int)
        for name in table.column_names[1:]:
            values = table[name].cast(pa.float64()).fill_null(0).to_numpy()
            self._totals[rows[rows >= 0], int(name)] = values[rows >= 0]

    def _evaluated(self, blocks: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        """A block has a row of image places for each resample. Their sums are one matrix product."""
        if not self._totals_of:
            return {}
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a term may have no value
            totals = np.vstack([self._aggregated(block) for block in blocks])
        return self._applied(totals)

    def _applied(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        arrays = (pa.array(one, mask=np.isnan(one)) for one in totals.T)
        by_key = dict(zip(self._aggregates, arrays, strict=True))
        columns = {column: by_key[key] for own in self._totals_of.values() for column, key in own.items()}
        formulas = (f'({self._parsed[name].over_totals})::double as "{name}"' for name in self._totals_of)
        with cursor() as connection:
            connection.register("totals", pa.table(columns))
            table = connection.sql(f"select {', '.join(formulas)} from totals").to_arrow_table()
        figures = {name: table[name].to_numpy() for name in self._totals_of}
        return {
            n: np.where(np.isfinite(one), one, np.nan) for n, one in figures.items() if np.isfinite(one).any()
        }

    def _aggregated(self, block: np.ndarray) -> np.ndarray:
        times_drawn = np.array([np.bincount(places, minlength=len(self._totals)) for places in block], float)
        sums, counts = np.hsplit(times_drawn @ self._totals, 2)
        values = {"sum": np.where(counts > 0, sums, np.nan), "count": counts, "avg": sums / counts}
        own_sums, own_counts = np.hsplit(self._totals, 2)
        columns = []
        for function, term in self._aggregates:
            at = self._terms.index(term)
            if function == "median":
                median = np.median if own_counts[:, at].all() else np.nanmedian
                columns.append(median((own_sums[:, at] / own_counts[:, at])[block], axis=1))
            else:
                columns.append(values[function][:, at])
        return np.column_stack(columns)


def interval(values: np.ndarray | None, image_count: int = FEW_IMAGES) -> tuple[float | None, float | None]:
    """The 95 % percentile interval. A few images that all agree have none: that is no certainty."""
    if values is None or np.isnan(values).all():
        return None, None
    low, high = np.nanpercentile(values, _CONFIDENCE_PERCENTILES)
    is_unfounded = image_count < FEW_IMAGES and np.isclose(low, high, rtol=1e-9, atol=0)
    return (None, None) if is_unfounded else (float(low), float(high))


def whole_figures(connection: Connection, findings: Sequence[Finding], inputs: pa.Table) -> dict[str, Figure]:
    """Each by its own queries. `inputs` says of each image which of the inputs it has."""
    found, formulas = {}, formulas_of(findings)
    for one in findings:
        value, count = _value_and_count(connection, formulas[one.name], is_counted=not one.images)
        has_value = value is not None and np.isfinite(value)
        if not has_value and inputs.num_rows:  # without images, all the SQL is run to check it
            continue
        if one.images:
            count = _first_row(connection, one.images)[0]
        elif count is None:
            having = [inputs[need].to_numpy() for need in one.needs if need in _HASHES]
            count = np.all(having, axis=0).sum() if having else inputs.num_rows
        ends = _first_row(connection, one.interval) if one.interval else ()
        if value is not None and has_value:
            found[one.name] = Figure(value, int(count or 0), *ends)
    return found


def _value_and_count(
    connection: Connection, formula: Formula, *, is_counted: bool
) -> tuple[float | None, int | None]:
    if formula.counting and is_counted:
        with suppress(duckdb.BinderException):  # the table has no images
            return _first_row(connection, f"select #1::double, #2 from ({formula.counting})")
    return _first_row(connection, f"select ({formula.query}\n)::double")[0], None


def _first_row(connection: Connection, query: str) -> tuple[Any, Any]:
    """Its first two values, or None for one that is lacking."""
    rows = connection.sql(query).fetchall()
    first, second, *_ = (*(rows[0] if rows else ()), None, None)
    return first, second
