"""Writing one shard of an export: a file of many samples, or the files of each."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from capscope.base.remote import RemotePath, located
from capscope.base.storage import replacing
from capscope.formats.held_photos import file_of, held_in
from capscope.formats.readers.shard_scan import TEXTS
from capscope.formats.writers.columns import Columns
from capscope.formats.writers.destination import Destination, each
from capscope.formats.writers.names import split_folder
from capscope.formats.writers.recaptioning import text_of
from capscope.formats.writers.samples import Loss, Sample, samples_of
from capscope.formats.writers.shards import described, write_parquet, write_tar
from capscope.tasks.pieces import write_piece
from capscope.tasks.plan import Plan, Shard
from capscope.warehouse.export_notes import Note

_PROGRESS_STEP = 500


def export_shard(plan: Plan, shard: Shard, given: pa.Table, on_progress: Callable[[int], None]) -> None:
    """Beside its rows lies its task: its key, its file's name, and which of its files are there already."""
    options, task = plan.stages[shard.work].options, json.loads(task_file(shard).read_bytes())
    destination, columns = Destination(located(options["folder"])), Columns(*options["columns"])
    note, notes = Note(task["key"], {}), Path(options["notes"])
    form, rows, kinds = options["format"], given.to_pylist(), set[str]()

    def samples() -> Iterator[Sample]:
        for done, one in enumerate(samples_of(rows, options["attempt"]), 1):
            if isinstance(one, Loss):
                note.losses.append(list(one))
            else:
                note.count += 1
                kinds.update(one.files.keys() - {one.photo})
                yield one
            if done % _PROGRESS_STEP == 0:
                on_progress(done)

    if form == "webdataset":
        write_whole(destination, task["name"], note, notes, lambda file: write_tar(file, samples(), columns))
    elif form == "parquet":
        tables = sorted({str(file_of(row["path"])) for row in rows}) if columns.are_rows else []
        write_whole(
            destination,
            task["name"],
            note,
            notes,
            lambda file: write_parquet(file, samples(), columns, tables),
        )
    else:
        loose = _LooseFiles(destination, task["taken"], options, columns)
        note.files = dict.fromkeys(loose.claims(given["name"].to_pylist()))
        note.save(notes)
        loose.write(samples(), note, notes)
    if form == "imagefolder" or (form == "parquet" and not columns.are_rows):
        note.unwritten = [
            f".{kind}" for kind in kinds if kind != "json" and (kind.count(".") or kind not in TEXTS)
        ]
    note.is_finished = True
    note.save(notes)
    write_piece(shard.piece, pa.table({"note": [note.name]}))


def task_file(shard: Shard) -> Path:
    return shard.rows_file.with_suffix(".json")


def write_whole(
    destination: Destination, name: str, note: Note, notes: Path, write: Callable[[Path], None]
) -> None:
    with replacing(destination.folder / name) as temporary:
        write(temporary)
        if not note.count:
            raise OSError(f"none of its photos can be read; {note.losses[0][1]}: {note.losses[0][2]}")
        note.files, note.size = {name: None}, temporary.stat().st_size
        note.replaces = destination.version(name) if (destination.folder / name).exists() else None
        note.save(notes)
    note.files = {name: destination.version(name)}


class _LooseFiles:
    """`taken` says of each file that is there whether it is somebody else's."""

    def __init__(
        self, destination: Destination, taken: dict[str, bool], options: dict[str, Any], columns: Columns
    ):
        self._destination, self._taken, self._columns = destination, taken, columns
        self._is_sidecar, self._overwrites = options["format"] == "sidecar", options["overwrite"]

    def claims(self, photos: list[str]) -> list[str]:
        """The files that will be its own, as far as can be told before the samples are read."""
        beside = [
            f"{one.rpartition('.')[0]}.{end}" for one in photos for end in ("txt", "json") if self._is_sidecar
        ]
        return [name for name in photos + beside if not self._taken.get(name)]

    def write(self, samples: Iterable[Sample], note: Note, notes: Path) -> None:
        files: dict[str, str | None] = {}
        lines, is_remote = [], isinstance(self._destination.folder, RemotePath)
        for line, written in each(self._write_sample, samples, is_remote=is_remote):
            lines.append(line)
            for name, (version, is_own) in written.items():
                (files if is_own else note.shared)[name] = version
        note.files = files
        if not self._is_sidecar:
            with replacing(note.lines_file(notes)) as temporary:
                temporary.write_bytes("".join(lines).encode())

    def _write_sample(self, sample: Sample) -> tuple[str, dict[str, tuple[str, bool]]]:
        name, line = sample.row["name"], ""
        files = {name: sample.files[sample.photo]}  # a caption never comes before its photo
        if self._is_sidecar:
            files |= {f"{sample.key}.{field}": content for field, content in self._beside(sample).items()}
        else:
            is_own_row = sample.record is not None and not held_in(sample.row["path"])
            values = self._columns.beside_record(sample) if is_own_row else self._columns.of(sample)
            folder = split_folder(name)
            line = f"{folder}\t{json.dumps({'file_name': name[len(folder) :]} | values)}\n"
        return line, {one: self._put(one, content) for one, content in files.items()}

    def _beside(self, sample: Sample) -> dict[str, bytes]:
        """In the photo's own folder, only texts are written."""
        fields = {field: content for field, content in sample.files.items() if field != sample.photo}
        if self._destination.is_at(sample.row["name"], sample.row["path"]):
            fields = {
                field: one for field, one in fields.items() if field.rpartition(".")[2].lower() in TEXTS
            }
        elif sample.row["metadata"] or self._columns.has_boxes or "json" in fields:
            fields["json"] = described(sample, self._columns)
        has_text = f"{sample.photo}.txt" in fields
        return fields if has_text else fields | {"txt": text_of(sample.row).encode()}

    def _put(self, name: str, content: bytes) -> tuple[str, bool]:
        """Its version, and whether the export may call it its own."""
        is_theirs, had = (
            self._taken.get(name, False),
            self._destination.read(name) if name in self._taken else None,
        )
        is_right = had == content or (had is not None and name.endswith(TEXTS) and says_same(had, content))
        is_written = not is_right and (not is_theirs or self._overwrites or says_same(had or b"", b""))
        if is_written:
            self._destination.write(name, content)
        return self._destination.version(name), is_written or not is_theirs


def says_same(first: bytes, second: bytes) -> bool:
    """An editor may add a line break, or a mark of the encoding."""
    return first.decode("utf-8-sig", "replace").strip() == second.decode("utf-8-sig", "replace").strip()
