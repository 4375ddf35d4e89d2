"""Findings' values and intervals. A formula's sums are taken image by image, so that images can be drawn
again without going back to their captions.
"""

import copy
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from capscope.analyses.declaration import Declaration, Finding
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.parts import cursor
from capscope.warehouse.work import connect_run, query_in_batches

RESAMPLES = 1000
_CONFIDENCE_PERCENTILES = (2.5, 97.5)
_DRAWS_AT_ONCE = 2_000_000
_AGGREGATE = re.compile(r"\b(avg|sum|count|median)\s*\(", re.IGNORECASE)
_IMAGES = "select image_id from staging.stg_images"
Term = tuple[str, str]  # a view, and an expression of its columns
Sums = dict[Term, np.ndarray]  # rows of a term's sum and count


class Figures:
    """A single run's findings, over its images or over some of them."""

    def __init__(
        self, run: Snapshot, declarations: Sequence[Declaration], image_ids: list[str] | None = None
    ):
        self._run = run
        self._findings = [finding for declared in declarations for finding in declared.findings]
        self._aggregates: dict[tuple[str, Term], str] = {}
        self._formulas = {one.name: self._over_totals(one) for one in self._findings if one.has_interval}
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
        images, *tables = query_in_batches(run, _IMAGES, *queries, *tallies.values())
        self._tallies = dict(zip(tallies, tables[len(queries) :], strict=True))
        self.image_ids = sorted(images["image_id"].to_pylist()) if image_ids is None else image_ids
        self._totals = np.zeros((len(self.image_ids), 2 * len(self._terms)))  # each term's sum, then count
        for table in tables[: len(queries)]:
            self._fill(table)

    def replace(self, term: Term, values: Mapping[str, float]) -> None:
        """Give some images another value of a term that they have once."""
        number = self._terms.index(term)
        self._fill(pa.table({"image_id": list(values), str(number): list(values.values())}))

    def estimates(self) -> dict[str, float]:
        """The findings that have intervals, over the images as they are."""
        figures = self._evaluated([np.arange(len(self.image_ids))[None]]) if self.image_ids else {}
        return {finding: float(values[0]) for finding, values in figures.items()}

    def resampled(self, resamples: int = RESAMPLES, seed: int = 0) -> dict[str, np.ndarray]:
        """The same in each resample, NaN where undefined. A seed draws the same places for any run."""
        if (count := len(self.image_ids)) < 2:
            return {}
        random, step = np.random.default_rng(seed), max(1, _DRAWS_AT_ONCE // count)
        sizes = (min(step, resamples - start) for start in range(0, resamples, step))
        return self._evaluated(random.integers(count, size=(size, count)) for size in sizes)

    def among(self, places: Sequence[int]) -> "Figures":
        """Those of some of its images."""
        part = copy.copy(self)
        part.image_ids, part._totals = [self.image_ids[place] for place in places], self._totals[places]
        return part

    def sums(self, weights: np.ndarray) -> Sums:
        """For each row of the images' weights. Sums of different runs can be added, to mix their captions."""
        totals = weights @ self._totals
        return {term: totals[:, at :: len(self._terms)] for at, term in enumerate(self._terms)}

    def of_sums(self, sums: Sums) -> dict[str, np.ndarray]:
        """The findings for each row of sums. A median does not follow from them."""
        columns = []
        for function, term in self._aggregates:
            total, count = sums[term].T
            total = np.where((count > 0) & (function != "median"), total, np.nan)
            columns.append({"count": count, "sum": total}.get(function, total / np.maximum(count, 1)))
        return self._applied(np.column_stack(columns)) if columns else {}

    def others(self) -> dict[str, float | None]:
        """The findings that have no interval, over all the run's images."""
        queries = {
            one.name: f"select ({one.formula})::double" + ("" if one.is_query else f" from {one.source}")
            for one in self._findings
            if not one.has_interval
        }
        with connect_run(self._run, *queries.values()) as connection:
            for name, table in self._tallies.items():
                connection.register(name, table)
            found = {name: connection.sql(query).fetchall()[0][0] for name, query in queries.items()}
        return {name: value for name, value in found.items() if value is not None and np.isfinite(value)}

    def check(self) -> None:
        """Raise DuckDB's error for a faulty formula, also where there is no image."""
        self.others()
        self._evaluated([np.zeros((1, 0), int)])

    def _over_totals(self, finding: Finding) -> str:
        """The formula, with the name of a column in place of each aggregate."""
        done, rest = "", finding.formula
        while match := _AGGREGATE.search(rest):
            end = _closing_bracket(rest, match.end())
            value = rest[match.end() : end].strip()
            key = match[1].lower(), (finding.source, "1" if value == "*" else value)
            done += rest[: match.start()] + self._aggregates.setdefault(key, f"total_{len(self._aggregates)}")
            rest = rest[end + 1 :]
        return done + rest

    def _fill(self, table: pa.Table) -> None:
        places = {image: place for place, image in enumerate(self.image_ids)}
        rows = np.array([places.get(image, -1) for image in table["image_id"].to_pylist()], int)
        for name in table.column_names[1:]:
            values = table[name].cast(pa.float64()).fill_null(0).to_numpy()
            self._totals[rows[rows >= 0], int(name)] = values[rows >= 0]

    def _evaluated(self, blocks: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        """A block has a row of image places for each resample. Their sums are one matrix product."""
        if not self._formulas:
            return {}
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a term may have no value
            totals = np.vstack([self._aggregated(block) for block in blocks])
        return self._applied(totals)

    def _applied(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        columns = zip(self._aggregates.values(), totals.T, strict=True)
        formulas = ", ".join(f'({formula})::double as "{name}"' for name, formula in self._formulas.items())
        with cursor() as connection:
            connection.register(
                "totals", pa.table({n: pa.array(one, mask=np.isnan(one)) for n, one in columns})
            )
            table = connection.sql(f"select {formulas} from totals").to_arrow_table()
        figures = {name: table[name].to_numpy() for name in self._formulas}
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


def interval(values: np.ndarray | None) -> tuple[float | None, float | None]:
    """The 95 % percentile interval."""
    if values is None or np.isnan(values).all():
        return None, None
    low, high = np.nanpercentile(values, _CONFIDENCE_PERCENTILES)
    return float(low), float(high)


def _closing_bracket(text: str, start: int) -> int:
    depth = 1
    for token in re.compile(r"'[^']*'|[()]").finditer(text, start):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not depth:
            return token.start()
    return len(text)
