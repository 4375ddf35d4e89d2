"""What a file of predictions says of an image besides its captions: references, and further columns."""

import shlex
from dataclasses import replace
from pathlib import Path

from capscope.formats.errors import InputError
from capscope.formats.naming.ids import ImageName
from capscope.formats.naming.matching import Matcher
from capscope.formats.readers.columns import PROMPT_NAMES, plain_name
from capscope.formats.readers.metadata import Gathered, gather, settled
from capscope.formats.readers.reading import ImageRecord, Reading, shown
from capscope.formats.records import Caption, ImageEntry
from capscope.formats.text import normalise


class OwnColumns:
    """Gathers them from the rows of each image."""

    def __init__(self, path: Path, reading: Reading, *, has_references: bool) -> None:
        self._path, self._reading, self._has_references = path, reading, has_references
        self._strangers: list[str] = []
        self._metadata: dict[str, Gathered] = {}
        self._references: dict[str, list[tuple[str, ...]]] = {}

    def add(self, image_id: str, record: ImageRecord) -> None:
        if record.references and record.references not in self._references.setdefault(image_id, []):
            self._references[image_id].append(record.references)
        if record.metadata and (
            differing := gather(self._metadata.setdefault(image_id, {}), record.metadata)
        ):
            self._refuse_mixed_prompts(image_id, record, differing)

    def added_to(self, entry: ImageEntry) -> ImageEntry:
        """References that the user has named win over the file's own, and so do their columns."""
        if metadata := settled(self._metadata.pop(entry.image_id, None)):
            entry = replace(entry, metadata=metadata | dict(entry.metadata or {}))
        own = [text for row in self._references.pop(entry.image_id, ()) for text in row]
        if own and not self._has_references:
            return replace(entry, references=tuple(map(Caption, own)))
        if own and entry.references:
            given = {normalise(reference.text) for reference in entry.references}
            if given.isdisjoint(map(normalise, own)):
                self._strangers.append(entry.image_id)
        return entry

    def checked(self, matcher: Matcher, entries: list[ImageEntry], first: ImageName) -> list[str]:
        try:
            return matcher.check(entries, first)
        except InputError as error:
            if self._references and self._has_references:
                raise InputError(f"{error}; without --references, the file's own are used") from None
            raise

    def warnings(self) -> list[str]:
        return [
            f"{self._path}: {len(self._strangers):,} images, such as {example!r}, have references here that "
            "share none with those of --references: if the ids only count rows, leave that flag out"
            for example in self._strangers[:1]
        ]

    def _refuse_mixed_prompts(self, image_id: str, record: ImageRecord, differing: list[str]) -> None:
        """An image's first answer would be scored, whatever question it is to."""
        prompts = [name for name in differing if plain_name(name) in PROMPT_NAMES]
        is_meant = "caption" in self._reading.columns.chosen or any(any(one[1:]) for one in record.captions)
        if prompts and record.metadata and not is_meant:
            row = record.metadata
            kinds = [
                name for name in differing if name not in prompts and not plain_name(name).endswith("id")
            ]
            column = min(kinds or prompts, key=lambda name: (row[name].isdecimal(), len(row[name])))
            condition = shlex.quote(f"{column}={row[column]}")
            raise InputError(
                f"{self._path}: image {image_id!r} has answers to several prompts, such as "
                f"{shown(row[prompts[0]])}; keep one kind with a filter such as --where {condition}, "
                f"or all with --column caption={self._reading.caption_column}".replace("\n", " ")
            )
