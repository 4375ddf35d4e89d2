"""What a file of predictions says of an image besides its captions: references, and further columns."""

import shlex
from dataclasses import replace
from pathlib import Path

from capscope.base.errors import InputError
from capscope.formats.naming.ids import ImageName
from capscope.formats.naming.matching import Matcher
from capscope.formats.readers.columns import PROMPT_NAMES, plain_name
from capscope.formats.readers.metadata import Gathered, gather, settled
from capscope.formats.readers.reading import ImageRecord, Reading, shown
from capscope.formats.readers.systems import Systems
from capscope.formats.records import Caption, ImageEntry
from capscope.formats.text import normalise

_NAME_THE_ROWS = "the rows have no ids, so name the data set that they answer with --questions FILE"
_USE_OWN = "without --references, the file's own are used"


class OwnColumns:
    """Gathers them from the rows of each image."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self._path, self._reading, self._has_references = path, reading, reading.has_references
        self._systems = Systems(path, reading)
        self._strangers: list[str] = []
        self._metadata: dict[str, Gathered] = {}
        self._references: dict[str, list[tuple[str, ...]]] = {}

    def add(self, image_id: str, record: ImageRecord) -> None:
        if record.references and record.references not in self._references.setdefault(image_id, []):
            self._references[image_id].append(record.references)
        differing = (
            gather(self._metadata.setdefault(image_id, {}), record.metadata) if record.metadata else []
        )
        self._systems.add(image_id, record, differing)
        if differing:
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
            warnings = matcher.check(entries, first)
        except InputError as error:
            cures = [_NAME_THE_ROWS] * self._reading.is_numbered
            cures += [_USE_OWN] * bool(self._references and self._has_references)
            raise InputError("; ".join([str(error), *cures])) from None
        return self._systems.checked() + warnings

    def warnings(self) -> list[str]:
        if self._strangers and self._reading.is_numbered:
            cause = "its rows' numbers are the ids of other images in the references"
            raise InputError(f"{self._path}: {cause}; {_NAME_THE_ROWS}; {_USE_OWN}")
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
                f"or all with --column caption={shlex.quote(self._reading.caption_column or '')}".replace(
                    "\n", " "
                )
            )
