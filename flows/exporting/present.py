"""The files that are at an export's destination already, and whose they are."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from capscope.base.remote import RemotePath
from capscope.base.sources import is_image_name
from capscope.base.storage import hash_bytes
from capscope.formats.held_photos import photo_bytes
from capscope.formats.images import file_hash_of
from capscope.formats.naming.embedded import may_hold_photos
from capscope.formats.readers.shard_scan import TEXTS
from capscope.formats.writers.destination import Destination, each
from capscope.formats.writers.recaptioning import text_of
from capscope.tasks.exporting import says_same
from capscope.warehouse.export_notes import Note, notes_in


class Present:
    """`own` are those that an earlier export wrote, and that nobody has touched since.

    Where a run reads its photos from there, those may be the only copies, and are the export's no more.
    """

    def __init__(self, destination: Destination, notes: Path, *, is_read: bool) -> None:
        self.destination, self.versions, self.notes = destination, destination.versions(), notes_in(notes)
        self.own = {name for note in self.notes for name in note.own(self.versions)}
        if is_read:
            self.own = {name for name in self.own if not (is_image_name(name) or may_hold_photos(Path(name)))}
        # A killed export may have written these. Their content must show it.
        self._claimed = {name for note in self.notes if not note.is_finished for name in note.files}
        self._done = {note.key: note for note in self.notes if note.holds(self.versions)}

    def finished(self, key: str) -> Note | None:
        return self._done.get(key)

    def is_theirs(self, name: str) -> bool:
        return name in self.versions and name not in self.own

    def removable(self, kept: set[str]) -> list[str]:
        """Its own other files, but for a caption beside somebody else's photo, which has no other."""
        if not (stale := self.own - kept):
            return []
        theirs = {name.rpartition(".")[0] for name in self.versions.keys() - self.own if is_image_name(name)}
        return sorted(name for name in stale if name.rpartition(".")[0] not in theirs)

    def taken(self, photos: Iterable[str]) -> dict[str, bool]:
        """The files of these photos' samples, each with whether it is somebody else's."""
        keys = {_key(name) for name in photos} if self.versions else ()
        names = (name for key in keys for name in self._by_key.get(key, ()))
        return {name: self.is_theirs(name) and name not in self._claimed for name in names}

    def in_the_way(self, rows: pa.Table, *, with_texts: bool) -> Iterator[str]:
        """Somebody else's photos and captions that differ from those of the rows."""

        def clashes(row: dict) -> list[str]:
            photo, found = row["name"], []
            if self.is_theirs(photo) and not self.destination.is_at(photo, row["path"]):
                wanted = file_hash_of(row["image_hash"] or hash_bytes(photo_bytes(row["path"])))
                found += [photo] * (hash_bytes(self.destination.read(photo)) != wanted)
            stems = (photo.rpartition(".")[0], photo) if with_texts else ()
            for text in filter(self.is_theirs, (f"{stem}.{end}" for stem in stems for end in TEXTS)):
                had = self.destination.read(text)
                found += [text] * (not says_same(had, text_of(row).encode()) and not says_same(had, b""))
            return found

        is_remote = isinstance(self.destination.folder, RemotePath)
        for names in each(clashes, rows.to_pylist() if self.versions else (), is_remote=is_remote):
            yield from names

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        grouped = defaultdict(list)
        for name in self.versions:
            grouped[_key(name)].append(name)
        return grouped


def _key(name: str) -> str:
    folder, slash, file = name.rpartition("/")
    return folder + slash + file.partition(".")[0]
