"""The shards of an export with photos. What remains to do is whatever the destination lacks."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from capscope.base.errors import InputError
from capscope.base.storage import hash_value
from capscope.base.wording import counted, listed
from capscope.flows.exporting.present import Present
from capscope.flows.exporting.request import ExportRequest
from capscope.flows.exporting.single_file import plain_name
from capscope.formats.held_photos import file_of
from capscope.formats.writers.columns import Columns
from capscope.formats.writers.destination import Destination
from capscope.formats.writers.names import METADATA, PhotoNames, shard_names, split_folder
from capscope.tasks.exporting import task_file
from capscope.tasks.pieces import piece_shard, piece_stage
from capscope.tasks.plan import Shard
from capscope.tasks.sharding import shard_rows
from capscope.warehouse.export_notes import Note
from capscope.warehouse.exported_images import ExportedImages

SUFFIXES = {"webdataset": ".tar", "parquet": ".parquet"}
_VERSION, _TASK = 1, "capscope.tasks.exporting:export_shard"
_PHOTOS_PER_SHARD, _PHOTOS_TRIED = 2_000, 20


def destination_of(request: ExportRequest) -> Destination:
    out = request.out or Path.cwd() / plain_name(request.run)
    if re.search(r"%\d*d|\{.*\}", out.name):
        raise InputError(f"--out {out}: name a folder, in which the shards are numbered")
    is_file = out.suffix.lower() == SUFFIXES.get(request.format or "") and not out.is_dir()
    return Destination(out.parent, out.name) if is_file else Destination(out)


class Layout:
    """Making one refuses what stands in the way, and writes nothing to the destination.

    Attributes:
        shards: each with its note, if it is finished.
        with_metadata: the folders of an imagefolder that get such a file.
    """

    def __init__(
        self, request: ExportRequest, images: ExportedImages, present: Present, scratch: Path
    ) -> None:
        self._request, self._present, self._scratch = request, present, scratch
        self._destination, self._suffix = present.destination, SUFFIXES.get(request.format or "")
        columns = Columns(images.metadata, *(images.found[name] for name in Columns._fields[1:]))
        options = {"format": request.format, "columns": list(columns), "version": _VERSION}
        self.stage = piece_stage("write", "write the data set", _TASK, options, reads_photos=True)
        self.with_metadata, self._clashes = set[str](), list[str]()
        self._read = {file_of(one).resolve() for one in images.found["shards"] or ()}
        self.shards: list[tuple[Shard, Note | None]] = list(self._planned(images))
        self._refuse_clashes()
        self._refuse_lost_photos()

    def _planned(self, images: ExportedImages) -> Iterator[tuple[Shard, Note | None]]:
        only, form = self._destination.only, self._request.format
        is_mirrored = images.found["are_in_tars"] and not (only or self._request.shard_size)
        size = images.found["count"] if only else self._request.shard_size or _PHOTOS_PER_SHARD
        mirrors = shard_names(images.found["shards"], self._suffix or "") if is_mirrored else {}
        needs_split = form == "imagefolder" and images.found["names_a_split"]
        homes = () if self._suffix else self._destination.spellings
        names = PhotoNames(homes, allows_dots=form != "webdataset", needs_split=needs_split)
        for number, rows in enumerate(images.in_shards(None if is_mirrored else size)):
            name = only or mirrors.get(rows["tar"][0].as_py()) or f"{number:05}{self._suffix}"
            own = map(names.of, *(rows[one].to_pylist() for one in ("image_id", "file_name", "path")))
            keeps_keys = is_mirrored and form == "webdataset"
            photos = pa.nulls(rows.num_rows, "string") if keeps_keys else pa.array(own, "string")
            rows = rows.drop_columns(["tar", "file_name"]).append_column("name", photos)
            if form == "imagefolder":
                self.with_metadata |= {*map(split_folder, photos.to_pylist())}
            shard = piece_shard(self.stage, rows, self._scratch, self._scratch)
            key = hash_value([shard.rows_file.stem, self._suffix and name])
            if not (note := self._present.finished(key)):
                task = {"key": key, "name": name, "taken": self._make_way(name, rows)}
                task_file(shard).write_text(json.dumps(task))
            yield shard, note

    def _make_way(self, name: str, rows: pa.Table) -> dict[str, bool]:
        """Notes a shard's clashes, and returns those of its small files that are there."""
        if self._suffix:
            if (file := self._destination.folder / name).resolve() in self._read:
                raise InputError(
                    f"{file} holds the run's photos, so it cannot be written: choose another --out"
                )
            self._clashes += [name] * self._present.is_theirs(name)
            return {}
        if not self._request.overwrite:
            self._clashes += self._present.in_the_way(rows, with_texts=self._request.format == "sidecar")
        return self._present.taken(rows["name"].to_pylist())

    def _refuse_clashes(self) -> None:
        folder, is_theirs = self._destination.folder, self._present.is_theirs
        rivals = (
            f"{one}metadata.{kind}" for one in sorted(self.with_metadata) for kind in ("csv", "parquet")
        )
        if rival := next(filter(is_theirs, rivals), None):
            raise InputError(
                f"an imagefolder has one file of metadata: move {folder / rival} or choose another --out"
            )
        self._clashes += filter(is_theirs, (one + METADATA for one in sorted(self.with_metadata)))
        if self._clashes and not self._request.overwrite:
            raise InputError(
                f"{folder} has {counted(len(self._clashes), 'file')} that this export would replace and "
                f"may not, such as {listed(self._clashes[:3])}: choose another --out, or pass --overwrite"
            )

    def _refuse_lost_photos(self) -> None:
        if any(note for _, note in self.shards):
            return
        firsts = (shard_rows(shard)["path"][:_PHOTOS_TRIED] for shard, _ in self.shards[:_PHOTOS_TRIED])
        tried = list(dict.fromkeys(file_of(path) for paths in firsts for path in paths.to_pylist()))
        if not any(one.is_file() for one in tried):
            raise InputError(f"the run's photos are gone, such as {tried[0]}: name their place with --images")
