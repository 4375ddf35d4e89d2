"""An export with photos. What remains to do is whatever the destination lacks."""

import json
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from capscope.base.errors import InputError
from capscope.base.sources import is_image_name, is_visible
from capscope.base.storage import hash_value
from capscope.base.wording import counted, listed
from capscope.flows.executors.protocol import Executor
from capscope.flows.exporting.outcome import ExportResult
from capscope.flows.exporting.present import Present
from capscope.flows.exporting.request import ExportRequest
from capscope.flows.exporting.single_file import plain_name
from capscope.flows.fan_out import WaveProgress, failures_in, outcome_of
from capscope.formats.held_photos import file_of
from capscope.formats.naming.folders import moved_paths
from capscope.formats.writers.columns import Columns
from capscope.formats.writers.destination import Destination
from capscope.formats.writers.names import METADATA, PhotoNames, shard_names, split_folder
from capscope.tasks.exporting import task_file, write_whole
from capscope.tasks.pieces import numbered, piece_rows, piece_shard, piece_stage
from capscope.tasks.plan import Plan, Shard
from capscope.tasks.sharding import shard_rows
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.export_notes import Note, notes_in
from capscope.warehouse.exported_images import ExportedImages
from capscope.warehouse.open_run import OpenRun

_VERSION, _TASK = 1, "capscope.tasks.exporting:export_shard"
_SUFFIXES = {"webdataset": ".tar", "parquet": ".parquet"}
_PHOTOS_PER_SHARD, _PHOTOS_TRIED = 2_000, 20


def destination_of(request: ExportRequest) -> Destination:
    out = request.out or Path.cwd() / plain_name(request.run)
    if re.search(r"%\d*d|\{.*\}", out.name):
        raise InputError(f"--out {out}: name a folder, in which the shards are numbered")
    is_file = out.suffix.lower() == _SUFFIXES.get(request.format or "") and not out.is_dir()
    return Destination(out.parent, out.name) if is_file else Destination(out)


class DataSet:
    """Making one finds what is to be written, and refuses what stands in the way. It writes nothing."""

    def __init__(self, request: ExportRequest, snapshot: Snapshot, notes: Path) -> None:
        self._request, self._notes, self._scratch = request, notes, notes / "scratch"
        self._destination, self._suffix = destination_of(request), _SUFFIXES.get(request.format or "")
        shutil.rmtree(self._scratch, ignore_errors=True)
        with OpenRun(snapshot) as run:
            moved = moved_paths(request.images) if request.images else None
            images = ExportedImages(
                run, self._scratch / "images.parquet", selected=request.selected, moved=moved
            )
        self.result = ExportResult(str(self._destination.folder / (self._destination.only or "")))
        self._note_left_out(images.found)
        columns = Columns(images.metadata, *(images.found[name] for name in Columns._fields[1:]))
        options = {"format": request.format, "columns": list(columns), "version": _VERSION}
        self._stage = piece_stage("write", "write the data set", _TASK, options, reads_photos=True)
        self._present, self._clashes = Present(self._destination, notes), list[str]()
        self._with_metadata: set[str] = set()  # an imagefolder's folders
        self._shards: list[tuple[Shard, Note | None]] = list(self._planned(images))
        self._plan = Plan(snapshot.warehouse, request.run, [])
        self._refuse_obstacles(images.found["tars"] or [])

    def _note_left_out(self, found: dict) -> None:
        name = self._request.run
        if not found["count"]:
            cure = (
                "has no photos: name their place with --images"
                if found["without_photo"]
                else "has no captions"
            )
            raise InputError(f"run {name!r} {cure}")
        for what in ("photo", "caption"):
            if count := found[f"without_{what}"]:
                self.result.warnings.append(
                    f"left out {counted(count, 'image')} of which the run has no {what}"
                )

    def _planned(self, images: ExportedImages) -> Iterator[tuple[Shard, Note | None]]:
        """Each shard, with its note if it is finished."""
        only, present = self._destination.only, self._present
        is_mirrored = images.found["are_in_tars"] and not (only or self._request.shard_size)
        size = images.found["count"] if only else self._request.shard_size or _PHOTOS_PER_SHARD
        mirrors = shard_names(images.found["tars"], self._suffix or "") if is_mirrored else {}
        form = self._request.format
        needs_split = form == "imagefolder" and images.found["names_a_split"]
        names = PhotoNames(allows_dots=form != "webdataset", needs_split=needs_split)
        for number, rows in enumerate(images.in_shards(None if is_mirrored else size)):
            name = only or mirrors.get(rows["tar"][0].as_py()) or f"{number:05}{self._suffix}"
            keeps_names = is_mirrored and form == "webdataset"
            own = map(names.of, *(rows[one].to_pylist() for one in ("image_id", "file_name", "path")))
            photos = pa.nulls(rows.num_rows, "string") if keeps_names else pa.array(own, "string")
            rows = rows.drop_columns(["tar", "file_name"]).append_column("name", photos)
            if form == "imagefolder":
                self._with_metadata |= {*map(split_folder, photos.to_pylist())} if needs_split else {""}
            shard = piece_shard(self._stage, rows, self._scratch, self._scratch)
            key = hash_value([shard.rows_file.stem, self._suffix and name])
            if not (note := present.finished(key)):
                taken = {} if self._suffix else present.taken(photos.to_pylist())
                task_file(shard).write_text(json.dumps({"key": key, "name": name, "taken": taken}))
                if self._suffix:
                    self._clashes += [name] * present.is_theirs(name)
                elif not self._request.overwrite:
                    self._clashes += present.in_the_way(rows, with_texts=form == "sidecar")
            yield shard, note

    def _refuse_obstacles(self, sources: list[str]) -> None:
        folder, todo = self._destination.folder, [shard for shard, note in self._shards if not note]
        read = {file_of(one).resolve() for one in sources}
        read |= {file_of(shard_rows(shard)["path"][0].as_py()).resolve() for shard in todo}
        if own := [name for name in self._clashes if self._suffix and (folder / name).resolve() in read]:
            raise InputError(
                f"{folder / own[0]} holds the run's photos, so it cannot be written: choose another --out"
            )
        self._clashes += filter(self._present.is_theirs, (one + METADATA for one in self._with_metadata))
        if self._clashes and not self._request.overwrite:
            raise InputError(
                f"{folder} has {counted(len(self._clashes), 'file')} that this export would replace and "
                f"has not written itself, such as {listed(self._clashes[:3])}: choose another --out, "
                "or pass --overwrite"
            )
        tried = [
            path
            for one in todo[:_PHOTOS_TRIED]
            for path in shard_rows(one)["path"][:_PHOTOS_TRIED].to_pylist()
        ]
        if len(todo) == len(self._shards) and not any(
            one.is_file() for one in dict.fromkeys(map(file_of, tried))
        ):
            raise InputError(
                f"the run's photos are gone, such as {file_of(tried[0])}: name their place with --images"
            )

    def write(self, executor: Executor) -> ExportResult:
        given = {
            "folder": str(self._destination.folder),
            "notes": str(self._notes),
            "overwrite": self._request.overwrite,
        }
        plan = replace(
            self._plan, stages={self._stage.work: replace(self._stage, options=self._stage.options | given)}
        )
        todo, failed = numbered([shard for shard, note in self._shards if not note]), []
        if todo:
            progress = WaveProgress(plan, todo, executor)
            for shard, error in executor.run_shards(plan, todo, progress.advance):
                progress.end(shard, 0 if error else shard.size)
                failed += [{"shard": shard.name} | outcome_of(error)] if error else []
        notes = {note.name: note for note in notes_in(self._notes)}
        current = [note or _noted(shard, notes) for shard, note in self._shards]
        done = [note for note in current if note]
        result = self.result
        result.shard_count, result.written_count = len(current), len(todo) - len(failed)
        result.photo_count = sum(note.count for note in done)
        result.losses = [loss for note in done for loss in note.losses]
        if failed:
            result.failure = failures_in(todo, failed)
        else:
            self._conclude(done + [self._metadata(one, done) for one in sorted(self._with_metadata)], notes)
        shutil.rmtree(self._scratch, ignore_errors=True)
        return result

    def _metadata(self, folder: str, done: list[Note]) -> Note:
        """It is written last, so that no row names a photo that is not there."""
        if note := self._present.finished(key := hash_value([folder, *(note.name for note in done)])):
            return note

        def join(file: Path) -> None:
            lines = (
                line for one in done for line in one.lines_file(self._notes).read_bytes().splitlines(True)
            )
            with file.open("wb") as joined:
                start = f"{folder}\t".encode()
                joined.writelines(line.removeprefix(start) for line in lines if line.startswith(start))

        write_whole(self._destination, folder + METADATA, note := Note(key, {}, count=1), self._notes, join)
        note.is_finished = True
        note.save(self._notes)
        return note

    def _conclude(self, current: list[Note], notes: dict[str, Note]) -> None:
        """What an earlier export wrote of images that the run has no more would be trained on."""
        present, names = self._present, {name for note in current for name in (*note.files, *note.shared)}
        stale = present.removable(names)
        if not self.result.losses:  # a copy may be all that is left of a lost photo
            for name in stale:
                self._destination.remove(name)
            for name in notes.keys() - {note.name for note in current}:
                notes[name].remove(self._notes)
            self.result.warnings += [
                f"removed {counted(len(stale), 'file')} that only an earlier export had"
            ] * bool(stale)
        others = sorted(
            name
            for name in present.versions.keys() - names - present.own
            if all(map(is_visible, name.split("/")))
            and (name.endswith(self._suffix) if self._suffix else is_image_name(name))
        )
        if others:
            count = counted(len(others), "shard" if self._suffix else "photo")
            self.result.warnings.append(
                f"{self._destination.folder} also has {count} that this run lacks, such as {others[0]}; "
                "they are left as they are, and a trainer may read them"
            )


def _noted(shard: Shard, notes: dict[str, Note]) -> Note | None:
    return notes[piece_rows(shard.piece)["note"][0].as_py()] if shard.piece and shard.piece.exists() else None
