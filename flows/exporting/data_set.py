"""Writing an export with photos, and bringing what an earlier one wrote up to date."""

import shutil
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError
from capscope.base.sources import is_image_name, is_visible
from capscope.base.storage import hash_value
from capscope.base.wording import counted, listed
from capscope.flows.executors.protocol import Executor
from capscope.flows.exporting.layout import SUFFIXES, Layout, destination_of
from capscope.flows.exporting.outcome import ExportResult
from capscope.flows.exporting.present import Present
from capscope.flows.exporting.request import ExportRequest
from capscope.flows.fan_out import WaveProgress, failures_in, outcome_of
from capscope.formats.naming.folders import moved_paths
from capscope.formats.writers.names import METADATA
from capscope.tasks.exporting import write_whole
from capscope.tasks.pieces import numbered, piece_rows
from capscope.tasks.plan import Plan, Shard
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.export_notes import Note, notes_in
from capscope.warehouse.exported_images import ExportedImages, has_photos_at
from capscope.warehouse.open_run import OpenRun


class DataSet:
    def __init__(self, request: ExportRequest, snapshot: Snapshot, notes: Path) -> None:
        self._request, self._notes, self._scratch = request, notes, notes / "scratch"
        self._destination, self._warehouse = destination_of(request), snapshot.warehouse
        shutil.rmtree(self._scratch, ignore_errors=True)
        with OpenRun(snapshot) as run:
            moved = moved_paths(request.images) if request.images else None
            file = self._scratch / "images.parquet"
            images = ExportedImages(run, file, selected=request.selected, moved=moved)
        out = self._destination.folder / (self._destination.only or "")
        self._result = ExportResult(str(out), _left_out(request.run, images.found))
        is_given = request.images is not None and request.images.resolve().is_relative_to(out.resolve())
        is_read = is_given or has_photos_at(self._warehouse, out)
        self._present = Present(self._destination, notes, is_read=is_read)
        self._layout = Layout(request, images, self._present, self._scratch)

    def write(self, executor: Executor) -> ExportResult:
        shards, result = self._layout.shards, self._result
        failed = self._run(todo := numbered([shard for shard, note in shards if not note]), executor)
        notes = {note.name: note for note in notes_in(self._notes)}
        done = list(filter(None, (note or _noted(shard, notes) for shard, note in shards)))
        result.shard_count, result.written_count = len(shards), len(todo) - len(failed)
        result.photo_count = sum(note.count for note in done)
        result.losses = [loss for note in done for loss in note.losses]
        if unfit := sorted({field for note in done for field in note.unwritten}):
            result.warnings.append(
                f"a table has no place for the samples' {listed(unfit)}; webdataset keeps such files"
            )
        if failed:
            result.failure = failures_in(todo, failed)
        else:
            done += [self._metadata(folder, done) for folder in sorted(self._layout.with_metadata)]
            self._conclude(done, notes)
        shutil.rmtree(self._scratch, ignore_errors=True)
        return result

    def _run(self, shards: list[Shard], executor: Executor) -> list[dict[str, Any]]:
        """Returns those that failed."""
        given = {
            "folder": str(self._destination.folder),
            "notes": str(self._notes),
            "attempt": uuid.uuid4().hex,
        }
        options = self._layout.stage.options | given | {"overwrite": self._request.overwrite}
        stage = replace(self._layout.stage, options=options)
        plan, failed = Plan(self._warehouse, self._request.run, [], stages={stage.work: stage}), []
        progress = WaveProgress(plan, shards, executor)
        for shard, error in executor.run_shards(plan, shards, progress.advance) if shards else ():
            progress.end(shard, 0 if error else shard.size)
            failed += [{"shard": shard.name} | outcome_of(error)] if error else []
        return failed

    def _metadata(self, folder: str, done: list[Note]) -> Note:
        """It is written last, so that no row names a photo that is not there."""
        if note := self._present.finished(key := hash_value([folder, *(note.name for note in done)])):
            return note

        def join(file: Path) -> None:
            start, files = f"{folder}\t".encode(), (one.lines_file(self._notes) for one in done)
            lines = (line for one in files for line in one.read_bytes().splitlines(keepends=True))
            with file.open("wb") as joined:
                joined.writelines(line.removeprefix(start) for line in lines if line.startswith(start))

        write_whole(self._destination, folder + METADATA, note := Note(key, {}, count=1), self._notes, join)
        note.is_finished = True
        note.save(self._notes)
        return note

    def _conclude(self, current: list[Note], notes: dict[str, Note]) -> None:
        """What an earlier export wrote of images that the run has no more would be trained on."""
        present, warnings = self._present, self._result.warnings
        names = {name for note in current for name in (*note.files, *note.shared)}
        if not self._result.losses:  # a copy may be all that is left of a lost photo
            for name in (stale := present.removable(names)):
                self._destination.remove(name)
            for name in notes.keys() - {note.name for note in current}:
                notes[name].remove(self._notes)
            warnings += [f"removed {counted(len(stale), 'file')} that only an earlier export had"] * bool(
                stale
            )
        suffix = SUFFIXES.get(self._request.format or "")
        left = (
            name
            for name in present.versions.keys() - names - present.own
            if all(map(is_visible, name.split("/")))
        )
        if others := sorted(
            name for name in left if (name.endswith(suffix) if suffix else is_image_name(name))
        ):
            warnings.append(
                f"{self._destination.folder} also has {counted(len(others), 'shard' if suffix else 'photo')} "
                f"that this run lacks, such as {others[0]}; they stay, and a trainer may read them"
            )


def _left_out(run: str, found: dict[str, Any]) -> list[str]:
    if not found["count"]:
        cure = "no photos: name their place with --images" if found["without_photo"] else "no captions"
        raise InputError(f"run {run!r} has {cure}")
    counts = {what: found[f"without_{what}"] for what in ("photo", "caption")}
    return [
        f"left out {counted(n, 'image')} of which the run has no {what}" for what, n in counts.items() if n
    ]


def _noted(shard: Shard, notes: dict[str, Note]) -> Note | None:
    return notes[piece_rows(shard.piece)["note"][0].as_py()] if shard.piece and shard.piece.exists() else None
