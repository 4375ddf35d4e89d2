"""`curate`: a run of the captions of other runs that are worth keeping."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from capscope.analyses.builtin.judge_kept import NOTE
from capscope.base.errors import InputError
from capscope.base.options import as_json, chosen_options, flat_options, from_options, options_of
from capscope.base.storage import hash_value
from capscope.base.wording import listed
from capscope.flows.executors.protocol import Executor, counting
from capscope.flows.fan_out import run_pieces
from capscope.flows.inputs import InputReport, Inputs
from capscope.flows.origins.base import Origin
from capscope.flows.origins.sources import (
    finished_run,
    gone_files,
    judges_options,
    shared_options,
    stored_options,
)
from capscope.flows.requests import KEPT_INPUTS, AnalysisOptions, CurateRequest
from capscope.formats.records import Rejection
from capscope.metrics.defects import DEFECTS_SIGNATURE
from capscope.metrics.keeping import KEEPING_VERSION
from capscope.sql import read_sql
from capscope.tasks.listed_pieces import land_pieces, listed_rows
from capscope.tasks.pieces import piece_rows, piece_shard, piece_stage
from capscope.tasks.plan import Plan, Stage
from capscope.warehouse import candidates
from capscope.warehouse.conditions import condition, decides_on_defects, preference
from capscope.warehouse.connection import read_parquet
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.open_run import CAPTIONS_PER_IMAGE, OpenRun
from capscope.warehouse.picking import pick_runs
from capscope.warehouse.run_tables import write_run_batches
from capscope.warehouse.runs import RunRecord
from capscope.warehouse.tables import DECISIONS, MANIFEST

_JUDGE = "judge"
_CAPTIONS_PER_SHARD = 160_000
_OF_LISTING = {"objects", *KEPT_INPUTS["references"]}


class Curation(Origin):
    def __init__(self, request: CurateRequest) -> None:
        self._request, warehouse = request, Warehouse.open(request.warehouse)
        if request.name in request.runs:
            raise InputError(f"--name {request.name} is one of the runs to choose from: name a new one")
        self.names = [name for name in pick_runs(warehouse, request.runs) if name != request.name]
        if not self.names:
            raise InputError(f"{request.runs[0]} stands for no run but {request.name!r} itself")
        self._sources = [finished_run(warehouse, name) for name in self.names]
        self.records = [one.records[0] for one in self._sources]
        self.available, self._pieces, self._are_dense = set(), list[Path](), list[bool]()
        self._wishes: list[tuple[str | None, str | None]] = []
        self.report = InputReport({"runs": len(self.names), "captions": 0})
        self._weight = 0
        is_preferable = [self._survey(OpenRun(one)) for one in self._sources]
        if request.prefer and not any(is_preferable):
            raise InputError(f"--prefer {request.prefer!r} is null for every caption of {listed(self.names)}")
        if self.names[1:]:
            manifests = [one.files_of(MANIFEST.name)[0] for one in self._sources]
            candidates.refuse_different_photos(self.names, manifests)
        self._judged = [one for one in self.records if _JUDGE in one.bases]
        self._has_one_judge = len({one.signatures.get(_JUDGE) for one in self._judged}) == 1
        if self._judged and not self._has_one_judge and not request.prefer:
            raise InputError(
                f"{listed(repr(one.run) for one in self._judged)} had different judges or thresholds, so "
                "neither can be called truer: run one again with the other's --judge, or pass --prefer"
            )
        self.report.warnings += self._warnings()

    def _survey(self, run: OpenRun) -> bool:
        """Refuses a run or a condition that will not do. Returns whether --prefer tells any caption apart."""
        request, name = self._request, run.record.run
        with run:
            [found] = run.fetch(read_sql("queries/source_run"))
            lacking = [
                one for one in ["defects", *["selections"] * found["is_dense"]] if one not in run.record.bases
            ]
            if lacking:
                raise InputError(f"run {name!r} has no {lacking[0]}: `capscope rerun` adds them")
            keep = request.keep and condition(run, "--keep", request.keep)
            prefer, has_value = (
                preference(run, "--prefer", request.prefer) if request.prefer else (None, False)
            )
        self._wishes.append((keep, prefer))
        self._are_dense.append(found["is_dense"])
        self.available |= {
            need for need in ("references", "reference_boxes", "images", "objects") if found[need]
        }
        self.report.counts["captions"] += found["captions"]
        self.expected_images = max(self.expected_images, found["image_count"])
        self._weight += found["captions"] + CAPTIONS_PER_IMAGE * found["image_count"]
        return has_value

    def _warnings(self) -> Iterator[str]:
        if unjudged := [one.run for one in self.records if self._judged and one not in self._judged]:
            yield f"{listed(map(repr, unjudged))} had no judge, so it wins only over largely false captions"
        if self._judged and not self._has_one_judge:
            yield "the runs had different judges, so where --prefer ties, a lenient one favours its run"
        if (
            self._request.trim
            and self._judged
            and all("|threshold:none" in one.signatures[_JUDGE] for one in self._judged)
        ):
            yield "--trim removes no sentence as false, since the judge has no threshold (`train judge`)"

    def with_sources_settings(self) -> CurateRequest:
        """The new run is analysed as all its sources were, so that it can be compared with them."""
        request, warehouse = self._request, Warehouse(self._request.warehouse)
        names = (
            {*options_of(AnalysisOptions), "training_captions", "analyses"}
            - _OF_LISTING
            - {*judges_options()}
        )
        inherited = shared_options([stored_options(warehouse, one) for one in self.records], names)
        for name, files in gone_files(inherited).items():
            self.report.warnings.append(f"{files[0]} is gone, so the new run is analysed without it")
            inherited = {key: one for key, one in inherited.items() if key not in (name, "analysis_options")}
        analyses = [one for one in inherited.pop("analyses", []) if one != _JUDGE] + request.analyses
        values = flat_options(CurateRequest, as_json(request))
        own = {*chosen_options(request.analysis), *["training_captions"] * bool(request.training_captions)}
        values |= {name: one for name, one in inherited.items() if name not in own}
        return from_options(CurateRequest, values | {"analyses": list(dict.fromkeys(analyses))})

    @property
    def _carries_verdicts(self) -> bool:
        return self._has_one_judge and _JUDGE not in self._request.analyses

    def land(self, plan: Plan, inputs: Inputs, executor: Executor) -> list[Rejection]:
        request, scratch = self._request, plan.warehouse.scratch_folder(plan.run)
        options = {
            "runs": self.names,
            "are_dense": self._are_dense,
            "trims": request.trim,
            "has_condition": bool(request.keep),
            "takes_defects": bool(request.keep and decides_on_defects(request.keep)),
            "carries_verdicts": self._carries_verdicts,
            "rules": [KEEPING_VERSION, DEFECTS_SIGNATURE],
        }
        stage = piece_stage("curate", "choose captions", "capscope.tasks.curating:curate_shard", options)
        executor.show("gather the captions", 0, 0)
        files = [scratch / f"source-{number}.parquet" for number in range(len(self._sources))]
        for number, (source, wishes) in enumerate(zip(self._sources, self._wishes, strict=True)):
            with OpenRun(source) as run:
                candidates.write_candidates(run, number, *wishes, files[number])
        size = request.shard_size or max(
            1, int(_CAPTIONS_PER_SHARD * self.expected_images / max(1, self._weight))
        )
        shards = [
            piece_shard(
                stage,
                rows,
                scratch,
                plan.warehouse.pieces_folder(plan.run),
                pc.count_distinct(rows["image_id"]).as_py(),
            )
            for rows in candidates.candidates_by_shard(files, size)
        ]
        self._pieces = run_pieces(plan, stage, shards, inputs.record, executor)
        advance = counting(executor, "list images", 0)
        self.size = land_pieces(plan, map(listed_rows, self._pieces), None, advance)
        write_run_batches(plan.warehouse, plan.run, DECISIONS, map(_decisions, self._pieces))
        inputs.record.warnings += self.report.warnings + ["no caption was worth keeping"] * (not self.size[0])
        return []

    def complete_plan(self, plan: Plan, record: RunRecord) -> None:
        if not self._carries_verdicts or not self._pieces:
            return
        plan.bases[_JUDGE] = hash_value([[one.bases.get(_JUDGE) for one in self.records], KEEPING_VERSION])
        rows = f"select image_id, unnest(judged) from {read_parquet(self._pieces)} where item is not null"
        stage = Stage(_JUDGE, _JUDGE, {}, {}, "image", _JUDGE, "keep the verdicts", 1, is_built_in=True)
        plan.stages[_JUDGE] = replace(stage, closed_form=rows)
        record.signatures[_JUDGE], record.notes[_JUDGE] = self._judged[0].signatures[_JUDGE], NOTE
        record.skipped.pop(_JUDGE, None)


def _decisions(piece: Path) -> pa.Table:
    rows = piece_rows(piece, ["image_id", "decisions"]).combine_chunks()
    flat = pa.Table.from_struct_array(pc.list_flatten(rows["decisions"]))
    return flat.append_column("image_id", rows["image_id"].take(pc.list_parent_indices(rows["decisions"])))
