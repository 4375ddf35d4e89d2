"""One run's results, as the report and its figures read them."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from string import Template
from typing import Any

from capscope.analyses.declaration import Declaration
from capscope.report.cleaning import Cleaning, cleaning_of
from capscope.report.evidence import is_small_part, rests_on
from capscope.report.relevance import declared_findings, shape_of
from capscope.sql import literal, read_sql
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.runs import RunRecord

Row = dict[str, Any]
_EXAMPLES_OF_A_DEFECT = 3


@dataclass
class RunReader:
    """One of several is opened for each question, because many runs may not fit in memory together."""

    run: OpenRun
    is_alone: bool = True

    @property
    def record(self) -> RunRecord:
        return self.run.record

    def fetch(self, query: str, *parameters: object) -> list[Row]:
        with nullcontext() if self.is_alone else self.run:
            return self.run.fetch(query, *parameters)

    def cleaning(self) -> Cleaning:
        with nullcontext() if self.is_alone else self.run:
            return cleaning_of(self.run, _EXAMPLES_OF_A_DEFECT)

    def view(self, name: str) -> list[Row]:
        """All of a view that is small however large the run."""
        return self.fetch(f"select * from {name}")

    def query(self, name: str, *parameters: object) -> list[Row]:
        return self.fetch(read_sql(f"report/{name}"), *parameters)

    def images(self, image_ids: list[str]) -> Iterator[Row]:
        """One at a time, so that a reader who stops early never holds the rest."""
        added = {view: self._added_values(view) for view in ("caption_analysis", "image_analysis")}
        query = Template(read_sql("report/image_details")).safe_substitute(added)
        with self.run.among(image_ids) as run, run.connect(query) as connection:
            names = [column[0] for column in connection.execute(query, [image_ids]).description]
            while row := connection.fetchone():
                yield dict(zip(names, row, strict=True))

    @cached_property
    def added(self) -> list[Declaration]:
        """The user's own analyses."""
        return list(map(Declaration.from_json, self.record.analyses))

    def _added_values(self, view: str) -> str:
        """A list of each added column's name, meaning and value as text."""
        values, source = [], "images" if view == "image_analysis" else view
        for column in (column for declared in self.added for column in declared.shown_in(view)):
            value = f'{source}."{column.name}"'
            value = f"round({value}, 4)" if column.type == "double" else value
            values.append(f"[{literal(column.name)}, {literal(column.meaning)}, {value}::varchar]")
        return f"[{', '.join(values)}]" if values else "null"

    @cached_property
    def overview(self) -> Row:
        return self.query("overview")[0]

    @cached_property
    def findings(self) -> dict[str, Row]:
        """The rows of that view, each with its plain label and with words for what it rests on."""
        shape, declared, rows = shape_of(self.run), declared_findings(self.run.snapshot), {}
        for row in self.view("findings"):
            count = row["image_count"]
            rows[row["finding"]] = row | {
                "plain_label": declared[row["finding"]].plain_label or row["label"],
                "rests_on": rests_on([count], row["of_captions"], shape),
                "has_too_few_images": count is not None and is_small_part(count, shape.image_count),
            }
        return rows

    @cached_property
    def measured(self) -> dict[str, Row]:
        return {name: row for name, row in self.findings.items() if row["value"] is not None}

    @cached_property
    def truths(self) -> dict[str | None, list[str]]:
        """The images whose mentions of objects were judged, by what against: objects or references."""
        return {row["truth"]: row["image_ids"] for row in self.query("judged_images")}

    def obstacle(self, *needs: str) -> str | None:
        """Why a result cannot exist that needs `references`, `training` captions or `several` captions."""
        if not self.overview["caption_count"]:
            return "the run holds no captions"
        if skipped := [self.record.skipped[need] for need in needs if need in self.record.skipped]:
            return "; ".join(skipped)
        if "several" in needs and self.overview["most_captions"] == 1:
            return "it takes several captions of an image, and this run has one of each"
        return None

    def why_missing(self, *needs: str, otherwise: str = "no caption gives one") -> str:
        is_complete = self.record.status == "complete"
        return self.obstacle(*needs) or (otherwise if is_complete else "the run has not finished")


@contextmanager
def open_run(warehouse: Warehouse, name: str) -> Iterator[RunReader]:
    with OpenRun.named(warehouse, name) as run:
        yield RunReader(run)
