"""One of the runs of a comparison."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from capscope.analyses.base import ImageItem
from capscope.analyses.finding import Finding
from capscope.analyses.inputs import INPUTS
from capscope.analyses.registry import built_in
from capscope.formats.records import Caption
from capscope.report.relevance import declared_findings, shape_of
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.formulas import formulas_of
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.resampling import Figure, Figures, whole_figures

# Under each input's name, what tells one image's from another's, or null.
_OWN_INPUTS = {need: one.compared_by or one.hash_column for need, one in INPUTS.items() if one.hash_column}
_IMAGES = f"""
select image_id, best_caption, caption_count, file_name, path, may_have_paragraph,
    {", ".join(f'{value} as "{need}"' for need, value in _OWN_INPUTS.items())}
from staging.stg_images
"""
_MOSTLY = 0.9
_REFERENCES = "select image_id, list_transform(reference_list, lambda one: one.caption) from parts.manifest"
_STORED = "select finding, value, image_count, low, high from parts.figures"


class Side:
    """Its run is opened for each question, because many runs may not fit in memory together."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.record = snapshot, snapshot.records[0]
        with OpenRun(snapshot) as run:
            self.images = {row["image_id"]: row for row in run.fetch(_IMAGES)}
            self.shape = shape_of(run)
            self.stored = {name: Figure(*rest) for name, *rest in run.rows(_STORED)}
        self.kind = self.shape.kind
        self.on_shared: dict[str, dict[str, float]] = {}  # the measures that changed with the set of images

    @cached_property
    def findings(self) -> dict[str, Finding]:
        return {one.name: one for declared in self.snapshot.declarations() for one in declared.findings}

    @cached_property
    def has_paragraphs(self) -> bool:
        single = sum(not image["may_have_paragraph"] for image in self.images.values())
        return self.kind == "paragraph" or single < _MOSTLY * len(self.images)

    @cached_property
    def added(self) -> list[str]:
        """The findings of the user's own analyses."""
        return [finding["name"] for one in self.record.analyses for finding in one["findings"]]

    def lacks(self, finding: Finding) -> list[str]:
        """The flags that would give it the inputs that the finding needs."""
        needs = (need for need in finding.needs if need in _OWN_INPUTS)
        return [INPUTS[need].cure for need in needs if not any(one[need] for one in self.images.values())]

    def sums(self, shared: list[str], names: Collection[str]) -> Figures:
        """Those of the named findings that follow from sums over images."""
        formulas = formulas_of(one for one in self.findings.values() if one.name in names)
        summed = {name for name, formula in formulas.items() if formula.is_resampled}
        declarations = [
            replace(one, findings=tuple(f for f in one.findings if f.name in summed), tallies={})
            for one in self.snapshot.declarations()
        ]
        with OpenRun(self.snapshot) as run:
            figures = Figures(run, declarations, shared)
        for declared in declarations if len(self.images) > len(shared) else ():
            if declared.level == "run" and declared.findings and not declared.is_added:
                among = built_in()[declared.name].kind.among(self._items(shared), self.record.signatures)
                for name in among.keys() & summed:
                    figures.replace(name, among[name])
                    self.on_shared[self.findings[name].measure] = among[name]
        return figures

    def others(self, shared: list[str], names: Collection[str]) -> tuple[dict[str, Figure], list[Finding]]:
        """The rest of the named findings on these images, and those that only the whole run has."""
        formulas = formulas_of(one for one in self.findings.values() if one.name in names)
        wanted = {name for name in formulas if name in self.stored and not formulas[name].is_resampled}
        if len(self.images) == len(shared) and all(self.stored[name].image_count for name in wanted):
            return {name: self.stored[name] for name in wanted}, []
        findings, lost, tallies = list[Finding](), list[Finding](), dict[str, str]()
        for declared in self.snapshot.declarations():
            own = [one for one in declared.findings if one.name in wanted]
            is_of_whole = declared.level == "run" and declared.columns and len(self.images) > len(shared)
            (lost if is_of_whole else findings).extend(own)
            tallies |= declared.tallies if own else {}
        if not findings:
            return {}, lost
        inputs = {need: [self.images[image][need] is not None for image in shared] for need in _OWN_INPUTS}
        queries = [text for one in findings for text in (formulas[one.name].query, one.images, one.interval)]
        with OpenRun(self.snapshot, shared) as run, run.connect(*queries) as connection:
            for name, query in tallies.items():
                connection.register(name, run.table(query))
            return whole_figures(connection, findings, pa.table(inputs)), lost

    def measures(self) -> dict[str, str]:
        """The columns that images can be ordered by, each with its view."""
        declared = self.snapshot.catalogue.declarations.values()
        shown = {c.name: one.view_of(c) for one in declared for c in one.columns if c.shown and c.is_number}
        of_headlines = {
            one.measure: one.source
            for one in declared_findings(self.snapshot).values()
            if one.heads and one.measure and not one.source.startswith("staging.")
        }
        own = {name: view for name, view in shown.items() if view}
        return own | of_headlines | {"caption_count": "image_analysis"}

    def filled_measures(self) -> set[str]:
        """Those of which some image has a value."""
        names, filled = defaultdict(list), set()
        for name, view in self.measures().items():
            names[view].append(f'count("{name}") as "{name}"')
        with OpenRun(self.snapshot) as run:
            for table in run.in_batches(
                *(f"select {', '.join(own)} from {view}" for view, own in names.items())
            ):
                filled |= {name for row in table.to_pylist() for name, count in row.items() if count}
        return filled

    def values(self, measure: str) -> dict[str, float]:
        """Of each image that has one. A caption's column gives its mean."""
        if measure in self.on_shared:
            return self.on_shared[measure]
        query = (
            f'select image_id, avg("{measure}"::double) as value from {self.measures()[measure]} group by 1'
        )
        with OpenRun(self.snapshot) as run:
            [table] = run.in_batches(query)
        return {row["image_id"]: row["value"] for row in table.to_pylist() if row["value"] is not None}

    def metadata(self) -> list[tuple[str, str, str]]:
        return self._rows("select image_id, name, value from image_metadata where value != ''")

    def _items(self, shared: list[str]) -> list[ImageItem]:
        references = dict(self._rows(_REFERENCES))
        return [
            ImageItem(
                [Caption(self.images[image]["best_caption"])],
                [Caption(text) for text in references[image] or ()],
                image_id=image,
            )
            for image in shared
        ]

    def _rows(self, query: str) -> list:
        with OpenRun(self.snapshot) as run:
            return run.rows(query)
