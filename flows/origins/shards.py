"""An import of WebDataset shards: workers read one each, so that no process holds the data set."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from capscope.base.errors import InputError
from capscope.base.options import as_json
from capscope.base.remote import version_of
from capscope.base.sources import Source
from capscope.base.storage import hash_value
from capscope.base.wording import counted
from capscope.flows.executors.protocol import Executor, counting
from capscope.flows.fan_out import run_pieces
from capscope.flows.inputs import InputReport, Inputs
from capscope.flows.origins.base import Origin
from capscope.flows.requests import ImportRequest
from capscope.formats.answers.cleaning import CLEANING_SIGNATURE
from capscope.formats.predictions import Predictions
from capscope.formats.readers.shard_scan import UNREADABLE
from capscope.formats.readers.webdataset import SHARD_SUFFIXES, place_of, without_copies
from capscope.formats.records import Dataset, Rejection
from capscope.tasks.listed_pieces import land_pieces, listed_rows
from capscope.tasks.pieces import piece_notes, piece_rows, piece_shard, piece_stage
from capscope.tasks.plan import Plan
from capscope.tasks.release import release
from capscope.tasks.shard_reading import open_shard
from capscope.warehouse.batches import with_column

_PARTICULARS = re.compile(r"such as .*?(?=, (?:are|hold|open|equal)|: |$)|[\d,]+")


def shards_of(request: ImportRequest, files: list[Path]) -> list[Path]:
    """Those among the predictions' files. Empty unless each can be read without any other file."""
    path, layout = request.predictions, request.layout
    is_joined = request.references or request.analysis.objects or layout.questions or layout.where
    if is_joined or layout.image_id or request.images not in (None, path):
        return []
    sources = without_copies(list(map(Source, files)), [])
    return [one.path for one in sources] if all(one.suffix in SHARD_SUFFIXES for one in sources) else []


class Shards(Origin):
    """The first shard that can be read stands for all, until the run reads them."""

    def __init__(self, request: ImportRequest, files: list[Path]) -> None:
        self._request, self._with_photos = request, "images" not in request.without
        self.files, self.first = self._opened(files)
        self.identity = hash_value([(file.name, version_of(file)) for file in self.files])
        self.report = InputReport.of(Dataset(), self.first, request.limit)
        self.available = {"images"} if self.first.has_photos else set()
        self.expected_images = len(self.first) * len(self.files)
        if self.files[1:]:
            kept = {name: one for name, one in self.report.counts.items() if isinstance(one, str)}
            self.report = InputReport(
                kept | {"shards": len(self.files), "images in the first": len(self.first)}
            )
        else:
            self.size = self.report.counts["images"], self.report.counts["captions"]

    def _opened(self, files: list[Path]) -> tuple[list[Path], Predictions]:
        """With a limit, only the shards that reach it count."""
        first, count, request = None, 0, self._request
        for number, file in enumerate(files, 1):
            try:
                opened = open_shard(file, request.layout, request.exif, with_photos=self._with_photos)
            except InputError as error:
                is_damaged = UNREADABLE in str(error) or "cut short" in str(error) or "holds no" in str(error)
                if not is_damaged or (first is None and number == len(files)):
                    raise
                continue
            first, count = opened if first is None else first, count + len(opened)
            if count >= (request.limit or 0):
                return files[:number] if request.limit else files, first
        assert first is not None
        return files, first

    def land(self, plan: Plan, inputs: Inputs, executor: Executor) -> list[Rejection]:
        options = {
            "layout": as_json(self._request.layout),
            "with_photos": self._with_photos,
            "max_references": self._request.analysis.max_references,
            "reader": [release(), CLEANING_SIGNATURE, plan.exif],
        }
        stage = piece_stage(
            "read", "read shards", "capscope.tasks.shard_reading:read_shard", options, reads_photos=True
        )
        folders = plan.warehouse.scratch_folder(plan.run), plan.warehouse.pieces_folder(plan.run)
        rows = (pa.table({"path": [str(file)], "version": [version_of(file)]}) for file in self.files)
        shards = [piece_shard(stage, one, *folders) for one in rows]
        pieces = run_pieces(plan, stage, shards, inputs.record, executor)
        ids = pa.chunked_array(
            [c for one in pieces for c in piece_rows(one, ["image_id"])[0].chunks], "string"
        )
        tables: Iterable[pa.Table] = map(listed_rows, pieces)
        if pc.count_distinct(ids).as_py() < len(ids):
            tables = self._told_apart(pieces)
        advance = counting(executor, "import images", min(len(ids), self._request.limit or len(ids)))
        self.size = land_pieces(plan, tables, self._request.limit, advance)
        notes = list(map(piece_notes, pieces))
        inputs.record.warnings += _once_each(zip(self.files, (one["warnings"] for one in notes), strict=True))
        return [Rejection(*row) for one in notes for row in one["rejected"]]

    def _told_apart(self, pieces: list[Path]) -> Iterator[pa.Table]:
        """Keys that restart get their shard in front, as `told_apart` names them."""
        places = [place_of(Source(file)) for file in self.files]
        start = len(posixpath.commonpath(places).rstrip("/")) + 1
        for place, piece in zip(places, pieces, strict=True):
            rows = with_column(listed_rows(piece), "file_name", f"{place[start:]}/{{}}".format, "file_name")
            yield with_column(rows, "image_id", _with_folders, "image_id", "file_name")


def _with_folders(image_id: str, file_name: str) -> str:
    return posixpath.join(posixpath.dirname(file_name), posixpath.basename(image_id))


def _once_each(warnings: Iterable[tuple[Path, list[str]]]) -> list[str]:
    """Shards that have the same to say, but for counts and examples, say it once."""
    alike = defaultdict(list)
    for file, own in warnings:
        for warning in own:
            alike[_PARTICULARS.sub("", warning.removeprefix(str(file)))].append(warning)
    return [
        f"{first} (and likewise in {counted(len(more), 'other shard')})" if more else first
        for first, *more in alike.values()
    ]
