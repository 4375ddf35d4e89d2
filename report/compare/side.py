"""One of the runs of a comparison."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from capscope.analyses.finding import Finding
from capscope.metrics.standard.cider import cider_scores
from capscope.report.relevance import KIND_QUERY, Kind
from capscope.warehouse.connection import Snapshot, fetch
from capscope.warehouse.formulas import Formula, formulas_of
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.resampling import Figures
from capscope.warehouse.work import connect_run, query_in_batches

_SCORES = dict.fromkeys(
    ("cider", "spice", "bleu_4", "meteor", "meteor_no_paraphrase", "rouge_l"), "image_scores"
)
# The order of an image's references changes no score.
_IMAGES = """
select image_id, best_caption, caption_count, file_name, path, may_have_paragraph, objects_hash as objects,
    if(references_hash is null, null, md5(list_sort(reference_list)::varchar)) as "references"
from staging.stg_images
"""
_MOSTLY = 0.9
_REFERENCES = "select image_id, list_transform(reference_list, lambda one: one.caption) from parts.manifest"
_STORED = "select finding, value from parts.figures"


class Side:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.record = snapshot, snapshot.records[0]
        with connect_run(snapshot, _IMAGES, _STORED) as connection:
            self.images = {row["image_id"]: row for row in fetch(connection, _IMAGES)}
            self.kind: Kind = connection.sql(KIND_QUERY).fetchall()[0][0]
            self.stored: dict[str, float] = dict(connection.sql(_STORED).fetchall())
        self.shared_cider: dict[str, float] = {}

    @cached_property
    def findings(self) -> dict[str, Finding]:
        return {one.name: one for declared in self.snapshot.declarations() for one in declared.findings}

    @cached_property
    def formulas(self) -> dict[str, Formula]:
        return formulas_of(self.findings.values())

    @cached_property
    def has_paragraphs(self) -> bool:
        single = sum(not image["may_have_paragraph"] for image in self.images.values())
        return self.kind == "paragraph" or single < _MOSTLY * len(self.images)

    @cached_property
    def added(self) -> list[str]:
        """The findings of the user's own analyses."""
        return [finding["name"] for one in self.record.analyses for finding in one["findings"]]

    def figures(self, shared: list[str], names: Collection[str]) -> Figures:
        """CIDEr's document frequencies must come from the same images on every side."""
        declarations = [
            replace(
                one,
                findings=tuple(
                    f for f in one.findings if f.name in names and self.formulas[f.name].has_interval
                ),
                tallies={},
            )
            for one in self.snapshot.declarations()
        ]
        figures = Figures(OpenRun(self.snapshot), declarations, shared)
        is_own = self.record.signatures.get("cider", "").endswith("corpus:own")
        if is_own and len(self.images) > len(shared) and "cider" in {*names} & self.findings.keys():
            references = dict(self._rows(_REFERENCES))
            scored = [image for image in shared if references[image]]
            said = [self.images[image]["best_caption"] for image in scored]
            scores = cider_scores(said, [references[image] for image in scored])
            self.shared_cider = dict(zip(scored, scores.tolist(), strict=True))
            figures.replace("cider", self.shared_cider)
        return figures

    def measures(self) -> dict[str, str]:
        """The columns that images can be ordered by, each with its view."""
        declared = self.snapshot.catalogue.declarations.values()
        shown = {c.name: one.view_of(c) for one in declared for c in one.columns if c.shown and c.is_number}
        return (
            {name: view for name, view in shown.items() if view}
            | _SCORES
            | {"caption_count": "image_analysis"}
        )

    def values(self, measure: str) -> dict[str, float]:
        """Of each image that has one. A caption's column gives its mean."""
        if measure == "cider" and self.shared_cider:
            return self.shared_cider
        query = (
            f'select image_id, avg("{measure}"::double) as value from {self.measures()[measure]} group by 1'
        )
        [table] = query_in_batches(self.snapshot, query)
        return {row["image_id"]: row["value"] for row in table.to_pylist() if row["value"] is not None}

    def metadata(self) -> list[tuple[str, str, str]]:
        return self._rows("select image_id, name, value from image_metadata where value != ''")

    def _rows(self, query: str) -> list:
        with connect_run(self.snapshot, query) as connection:
            return connection.sql(query).fetchall()
