"""A run as the warehouse holds it, for a rerun once its input files are gone."""

from collections.abc import Collection
from typing import Any

from capscope.analyses.inputs import INPUTS
from capscope.analyses.registry import built_in
from capscope.base.errors import InputError
from capscope.base.options import options_of
from capscope.base.wording import listed
from capscope.flows.analysis_choice import Chosen
from capscope.flows.executors.protocol import Executor
from capscope.flows.inputs import InputReport, Inputs
from capscope.flows.origins.base import Origin
from capscope.formats.records import Rejection
from capscope.sql import read_sql
from capscope.tasks.plan import Plan
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.runs import RunRecord
from capscope.warehouse.tables import MANIFEST, MIRRORED, OUTCOMES


class Held(Origin):
    """Its list of images stays. Results that cannot be computed without what is gone stay too."""

    def __init__(self, old: RunRecord, gone: dict[str, list[str]], found: dict[str, Any]) -> None:
        self.old, self.gone = old, gone
        self.outcomes_basis, self.size = old.bases[OUTCOMES.name], (found["images"], found["captions"])
        self.expected_images = self.size[0] * (old.status != "complete")
        self.available = {
            need
            for need in ("references", "reference_boxes", "images", "objects")
            if found.get(f"has_{need}")
        }
        self.available |= {"mirror"} if MIRRORED in old.bases else set()
        self.report = InputReport({"images": self.size[0], "captions": self.size[1]})
        files = [file for own in gone.values() for file in own]
        self._why = (
            "it came in a bundle"
            if old.bundle
            else f"{listed(files, most=3)} {'are' if files[1:] else 'is'} gone"
        )
        if not old.bundle:
            self.report.warnings.append(f"{self._why}, so the run keeps the images and results that it has")

    @classmethod
    def of(cls, warehouse: Warehouse, old: RunRecord, gone: dict[str, list[str]]) -> "Held":
        if not (file := warehouse.run_tables(old.run).get(MANIFEST.name)) or not warehouse.is_whole(file):
            raise InputError(
                f"run {old.run!r} has no list of its images, and its inputs are gone: make it anew"
            )
        with OpenRun.remains_of(warehouse, old) as run:
            return cls(old, gone, run.fetch(read_sql("queries/held_run"))[0])

    def computable(self, analyses: list[Chosen], has: Collection[str]) -> list[Chosen]:
        """`has` names those of the model, the photos, the objects' names and the corpus that are at hand."""
        had = {"images", "model", "objects", *["corpus"] * (self.old.training_size is not None)}
        kept: dict[str, Chosen] = {}
        for one in analyses:
            declared = one.found.declaration
            is_stuck = (
                one.fault
                or {*declared.needs} & had - {*has}
                or self.gone.keys() & options_of(one.analysis).keys()
            )
            if {*declared.needs} <= {*INPUTS, *kept} and not (is_stuck and declared.table in self.old.bases):
                kept[declared.name] = one
        return list(kept.values())

    def land(self, plan: Plan, inputs: Inputs, executor: Executor) -> list[Rejection] | None:
        inputs.record.warnings += [one for one in self.old.warnings if not one.startswith("discarded ")]
        inputs.record.warnings += self.report.warnings
        return None

    def complete_plan(self, plan: Plan, record: RunRecord) -> None:
        old = self.old
        carried = {work: basis for work, basis in old.bases.items() if work not in plan.bases}
        plan.bases.update(carried)
        record.signatures, record.notes = old.signatures | record.signatures, old.notes | record.notes
        record.analyses += [one for one in old.analyses if one["table"] in carried]
        record.idle = [work for work in old.idle if work in carried]
        record.training_size, record.training_vocabulary_size = (
            old.training_size,
            old.training_vocabulary_size,
        )
        own = {
            name: why for name, why in record.skipped.items() if name in built_in() and name not in plan.bases
        }
        record.skipped = own | {name: why for name, why in old.skipped.items() if name not in plan.bases}

    def lacking(self, work: str) -> str:
        return f"rows of {work} are missing, and cannot be computed again since {self._why}"
