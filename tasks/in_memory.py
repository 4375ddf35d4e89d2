"""Running one analysis of images with no warehouse, for `score`."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import TYPE_CHECKING, NoReturn

import duckdb
import pyarrow as pa

from capscope.analyses.base import Analysis, ImageItem, Row
from capscope.analyses.declaration import Declaration
from capscope.warehouse.formulas import formulas_of

if TYPE_CHECKING:
    from capscope.metrics.novelty.index import CorpusIndex


@dataclass(frozen=True)
class Analysed:
    """The findings of all the images, and by image id those of each with its shown columns."""

    findings: dict[str, float]
    images: dict[str, Row]


class LocalContext:
    """Enough of a `Context` for the analyses that build on no other."""

    vocabulary = None

    def __init__(self, available: Collection[str], corpus: "CorpusIndex | None", device: str | None) -> None:
        self._available, self._corpus, self._device = available, corpus, device

    @property
    def corpus(self) -> "CorpusIndex":
        assert self._corpus is not None
        return self._corpus

    @property
    def device(self) -> str:
        from capscope.models.device import find_device

        return str(find_device(self._device))

    def has(self, need: str) -> bool:
        return need in self._available

    def _lacks_warehouse(self, *_: object, **__: object) -> NoReturn:
        raise NotImplementedError("this needs a warehouse: use `capscope import`")

    lookup = connect = skip = _lacks_warehouse


def analyse_in_memory(
    declared: Declaration, analysis: Analysis, images: Sequence[ImageItem], context: LocalContext
) -> Analysed:
    """Each image has one caption. The findings come from the same SQL as in a warehouse."""
    usable = [image for image in images if image.photo_key or "images" not in declared.required]
    size, listed = analysis.shard_size, declared.stored(per_caption=True)
    rows = [
        {name: value[0] if name in listed else value for name, value in (row or {}).items()}
        for start in range(0, len(usable), size)
        for row in analysis.compute(usable[start : start + size], context)
    ]
    results = {str(image.image_id): row for image, row in zip(usable, rows, strict=True)}
    shown = [column.name for column in declared.columns if column.shown and not column.sql]
    with duckdb.connect() as connection:
        _load(connection, declared, results, (str(image.image_id) for image in images))
        parsed = formulas_of(declared.findings)
        totals = {
            one.name: connection.sql(parsed[one.name].query).fetchall()[0][0] for one in declared.findings
        }
        findings = {name: value for name, value in totals.items() if value is not None and isfinite(value)}
        own = [
            one
            for one in declared.findings
            if one.name in findings and parsed[one.name].has_interval and not one.warning
        ]
        formulas = "".join(f', ({one.formula})::double as "{one.name}"' for one in own)
        each = connection.sql(
            f"select image_id{formulas} from staging.{declared.table} group by 1"
        ).to_arrow_table()
    by_image = {row.pop("image_id"): row for row in each.to_pylist()}
    for image_id, row in by_image.items():
        row |= {name: None for name, value in row.items() if value is not None and not isfinite(value)}
        row |= {name: value for name in shown if (value := results[image_id].get(name)) is not None}
    return Analysed(findings, by_image)


def _load(
    connection: duckdb.DuckDBPyConnection, declared: Declaration, results: dict[str, Row], ids: Iterable[str]
) -> None:
    types = {c.name: c.type for c in declared.columns if not c.type.startswith("struct") and not c.sql}
    empty = ", ".join(f'null::{kind} as "{name}"' for name, kind in types.items())
    schema = connection.sql(f"select {empty} where false").to_arrow_table().schema
    rows = pa.Table.from_pylist(list(results.values()), schema).append_column(
        "image_id", pa.array(list(results), pa.string())
    )
    listed = pa.array(list(ids), pa.string())
    connection.register("results", rows)
    connection.register(
        "listed", pa.table({"image_id": listed, "position": pa.array(range(len(listed)), pa.int64())})
    )
    connection.execute("create schema staging; create view staging.stg_images as from listed")
    for suffix in ("", "_by_caption"):
        connection.execute(f"create view staging.{declared.table}{suffix} as from results")
    for name, query in declared.tallies.items():
        connection.execute(f"create table {name} as {query}")
