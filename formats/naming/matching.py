"""Finds the references and the file of each predicted image."""

from dataclasses import replace
from pathlib import Path

from capscope.base.errors import InputError
from capscope.formats.naming.folders import index_files, list_images
from capscope.formats.naming.ids import ImageIndex, ImageName, collision, no_match
from capscope.formats.records import Dataset, ImageEntry


class Matcher:
    """Photos that are given as a list lie among the captions. Nobody asked for them, so none need match."""

    def __init__(self, source: Path, references: Dataset | None, photos: Path | Dataset | None) -> None:
        self._source, self._folder = source, photos if isinstance(photos, Path) else None
        self._references = {entry.image_id: entry for entry in references.images} if references else {}
        self._files = list_images(photos) if isinstance(photos, Path) else photos or Dataset()
        self.rejected = self._files.rejected
        self._by_reference = ImageIndex((_name_of(entry), entry) for entry in self._references.values())
        self._by_file = index_files(self._files)

    def entry(self, name: ImageName) -> ImageEntry:
        """The image under the references' id, or else its own, with its file if there is one."""
        entry = self._by_reference.find(name) or self._unlisted(name)
        if entry.file_name is None and name.file_name:
            entry = replace(entry, file_name=name.file_name)
        if entry.path is None and (file := self._file(entry)):
            return replace(entry, file_name=file.file_name, path=file.path, listed_hash=file.listed_hash)
        return entry

    def _file(self, entry: ImageEntry) -> ImageEntry | None:
        try:
            return self._by_file.find(_name_of(entry))
        except InputError:
            if self._folder:
                raise
            return None

    def reference_texts(self, name: ImageName) -> list[str]:
        entry = self._by_reference.find(name)
        return [reference.text for reference in entry.references] if entry else []

    def _unlisted(self, name: ImageName) -> ImageEntry:
        if namesake := self._references.get(own_id := name.own_id):
            raise collision(self._source, str(name), f"{namesake.file_name} of the references", own_id)
        return ImageEntry(own_id, name.file_name)

    def check(self, entries: list[ImageEntry], first: ImageName) -> list[str]:
        """Warnings on the ids that did not match, or an InputError if none did."""
        predicted = {entry.image_id for entry in entries}
        unlisted = [
            entry.image_id for entry in entries if self._references and entry.image_id not in self._references
        ]
        fileless = [entry.image_id for entry in entries if self._folder and not entry.path]
        unused = [image_id for image_id in self._references if image_id not in predicted]
        paths = {entry.path for entry in entries} if len(self._files.images) > len(entries) else None
        bare = [one.image_id for one in self._files.images if paths and one.path not in paths]
        hint = "; --image-id names the image" if len(entries) == 1 else ""
        if len(unlisted) == len(entries):
            raise no_match(self._source, first, "the references", _name_of(self._references[unused[0]]), hint)
        if len(fileless) == len(entries):
            example = ImageName(None, self._files.images[0].file_name)
            raise no_match(self._source, first, self._folder, example, hint)
        return [
            f"{self._source}: {len(ids):,} of {total:,} {problem}, such as {ids[0]!r}"
            for ids, total, problem in [
                (unlisted, len(entries), "images are not in the references"),
                (fileless, len(entries), f"images have no file in {self._folder}"),
                (
                    bare * (not self._folder),
                    len(self._files.images),
                    "photos have no caption, and were left out",
                ),
                (unused, len(self._references), "images of the references have no predictions"),
            ]
            if ids
        ]


def _name_of(entry: ImageEntry) -> ImageName:
    return ImageName(entry.image_id, entry.file_name)
