"""`run --from RUN --only CONDITION`: some images of a run, to be captioned again."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from capscope.base.errors import InputError
from capscope.base.fetching import Listener
from capscope.base.options import as_json, chosen_options, flat_options, from_options
from capscope.base.remote import located
from capscope.base.wording import counted
from capscope.flows.origins.sources import (
    finished_run,
    judges_options,
    object_names,
    shared_options,
    stored_options,
)
from capscope.flows.requests import AnyRequest, RunRequest
from capscope.formats.datasets import NO_FILE
from capscope.formats.held_photos import file_of
from capscope.formats.naming.folders import moved_paths
from capscope.formats.records import Dataset, ImageEntry, Rejection, stored_caption
from capscope.sql import read_sql
from capscope.warehouse.conditions import condition, decides_on_defects
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.runs import find_run, load_run

_ROWS_PER_FETCH = 2_000


def with_sources_settings(request: RunRequest, listener: Listener) -> RunRequest:
    """New captions are judged as the old were, or `curate` could not tell which are truer."""
    assert request.from_run is not None
    if other := next((name for name in ("preset", "references") if getattr(request, name)), None):
        raise InputError(f"--from brings the run's own images and references, so give no {other}")
    if request.from_run == request.run:
        raise InputError(
            f"--from {request.from_run}: the new captions need a run of their own; choose another --name"
        )
    warehouse = Warehouse.open(request.warehouse)
    source = load_run(warehouse, request.from_run)
    stored = stored_options(warehouse, source)
    is_decided = "judge" in request.without or chosen_options(request.analysis).keys() & {*judges_options()}
    if "judge" in source.bases and "judge" in stored.get("analyses", ()) and not is_decided:
        listener.say(f"Note: the judge of run {source.run!r} judges these too; --without judge drops it.")
        values = flat_options(RunRequest, as_json(request)) | shared_options([stored], judges_options())
        request = from_options(
            RunRequest, values | {"analyses": list(dict.fromkeys([*request.analyses, "judge"]))}
        )
    return replace(request, exif=request.exif or source.exif)


def object_names_of(request: AnyRequest) -> tuple[str, ...]:
    name = getattr(request, "from_run", None)
    return object_names([load_run(Warehouse(request.warehouse), name)] if name else [])


def chosen_images(request: RunRequest, *, with_captions: bool) -> Dataset:
    """An image's present caption is its best one that meets the condition."""
    assert request.from_run is not None
    dataset, name = Dataset(), request.from_run
    moved = moved_paths(request.images) if request.images else lambda *known: known[-1]
    with OpenRun(finished_run(Warehouse.open(request.warehouse), name)) as run:
        only = condition(run, "--only", request.only) if request.only else "true"
        # An image without a caption has no row to meet a condition, and is as defective as any.
        takes_bare = not request.only or (decides_on_defects(request.only) and _meets_empty(run, only))
        query = read_sql("queries/images_again").format(only=only, takes_bare=takes_bare)
        with run.connect(query) as connection:
            for batch in connection.sql(query).to_arrow_reader(_ROWS_PER_FETCH):
                for row in batch.to_pylist():
                    if path := moved(row["image_id"], row["file_name"], row["path"]):
                        dataset.images.append(_entry(row, located(path), with_captions))
                    else:
                        dataset.rejected.append(Rejection(f"run {name}", row["image_id"], NO_FILE))
    if dataset.rejected and not dataset.images:
        lacking = counted(len(dataset.rejected), "image")
        raise InputError(
            f"run {name!r} has no photo of the {lacking} to caption: name their place with --images"
        )
    dataset.images = _with_lost_photos(request, dataset.images)
    if not dataset.images:
        dataset.warnings.append(f"no caption of run {name!r} meets --only, so there is nothing to caption")
    return dataset


def _with_lost_photos(request: RunRequest, images: list[ImageEntry]) -> list[ImageEntry]:
    """An image that the run has captioned stays in it when its photo is gone."""
    warehouse, hashes = Warehouse(request.warehouse), dict[str, str]()
    if not request.replace and (old := find_run(warehouse, request.run)):
        with OpenRun.remains_of(warehouse, old) as run:
            hashes = dict(run.rows("select image_id, image_hash from staging.stg_images"))
    is_there = cache(lambda file: file.is_file())
    kept = [
        replace(one, listed_hash=hashes[one.image_id])
        if one.image_id in hashes and not is_there(file_of(str(one.path)))
        else one
        for one in images
    ]
    if kept and not any(one.listed_hash or is_there(file_of(str(one.path))) for one in kept):
        raise InputError(
            f"the photos are gone, such as {file_of(str(kept[0].path))}: name their place with --images"
        )
    return kept


def _meets_empty(run: OpenRun, only: str) -> bool:
    """Whether the condition holds for a caption that is empty, and of which nothing else is known."""
    bare = "select '' as caption, ['empty'] as defects, true as has_defect"
    named = "select image_id, caption_id from defects where caption_id is null"
    rows = f"(from caption_analysis where false) union all by name from ({bare}), ({named})"
    return bool(run.rows(f"select 1 from ({rows}) as caption_analysis where {only} limit 1"))


def _entry(row: dict, path: Path, with_caption: bool) -> ImageEntry:
    return ImageEntry(
        row["image_id"],
        row["file_name"],
        path,
        references=tuple(map(stored_caption, row["reference_list"] or ())),
        metadata=dict(row["metadata"] or ()),
        objects=row["objects"],
        caption=row["caption"] if with_caption else None,
    )
