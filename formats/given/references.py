"""References from a path, a table, a mapping or a list, and the image that an id stands for."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError
from capscope.formats.datasets import load_texts, references_for, sample_references
from capscope.formats.given.shapes import Remarks, Texts, as_file, by_id, name_of, shaped
from capscope.formats.in_memory import needs_reading
from capscope.formats.naming.ids import ImageName, coco_id
from capscope.formats.naming.matching import Matcher
from capscope.formats.readers.captions import clean_text, truth_text
from capscope.formats.readers.options import PredictionOptions, ReferenceOptions
from capscope.formats.readers.reading import BadRecordError, Reading
from capscope.formats.records import Caption, Dataset, ImageEntry


class GivenReferences:
    """`is_positional` says that they came as a list, so that a list of candidates may run beside it."""

    def __init__(self, dataset: Dataset, photos: Path | None = None, *, is_positional: bool = False) -> None:
        self.dataset, self.photos, self.is_positional = dataset, photos, is_positional
        self._by_id = {entry.image_id: entry for entry in dataset.images}

    def entry(self, name: ImageName) -> ImageEntry:
        """Matched as a file's images are. It has no references if they do not list it."""
        exact = None if self.photos else self._by_id.get(str(name))
        return exact or self._matcher.entry(name)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(Path("the candidates"), self.dataset, self.photos)


def read_references(
    given: Any,
    remarks: Remarks,
    layout: PredictionOptions,
    options: ReferenceOptions | None = None,
    *,
    photos: Path | None = None,
    beside: Any = None,
    role: str = "references",
) -> GivenReferences:
    """`beside` is the candidates, if they are known: one file or table may hold both."""
    is_same, given = given is beside, shaped(given, role)
    is_positional = isinstance(given, Texts) and given.is_positional
    chooses = options and (options.split or options.reference_columns or options.reference_where)
    plain = by_id(given) if isinstance(given, Texts) and not chooses else None
    if plain is not None and (layout.raw or not needs_reading(plain)):
        return GivenReferences(
            _cleaned(plain, remarks, is_raw=layout.raw), photos, is_positional=is_positional
        )
    with as_file(given, role, remarks) as (path, of_file):
        if is_same or isinstance(beside, str | PathLike):
            said = path if is_same else Path(beside).expanduser()
            dataset = references_for(said, layout, path, options, use="texts")
        else:
            dataset = load_texts(path, options, is_raw=layout.raw)
        of_file.report(dataset.warnings, dataset.rejected)
    return GivenReferences(dataset, photos, is_positional=is_positional)


def read_cider_corpus(given: Any, remarks: Remarks) -> list[list[str]]:
    """The captions of each image that has any."""
    found = read_references(given, remarks, PredictionOptions(), role="captions of CIDEr's corpus")
    return list(reference_texts(found.dataset.images, None).values())


def reference_texts(entries: Iterable[ImageEntry], limit: int | None) -> dict[str, list[str]]:
    """Of the images that have any, by id."""
    return {
        entry.image_id: [caption.text for caption in sample_references(entry, limit)]
        for entry in entries
        if entry.references
    }


def _cleaned(given: dict[str, list[str]], remarks: Remarks, *, is_raw: bool) -> Dataset:
    """Raw ones keep their empty texts, as in pycocoevalcap."""
    reading, entries = Reading("references", None), []
    reading.is_raw, reading.has_flags = is_raw, False
    for image_id, (key, own) in zip(_ids(given), given.items(), strict=True):
        try:
            texts = [truth_text(clean_text(text), reading) for text in own]
        except BadRecordError as error:
            raise InputError(f"a reference of image {key!r} cannot be used: {error}") from None
        kept = tuple(Caption(text) for text in texts if is_raw or text.strip())
        reading.counted["references were left out: the caption is empty"] += len(texts) - len(kept)
        entries.append(ImageEntry(image_id, name_of(key).file_name, references=kept))
    remarks.report([f"{count:,} {what}" for what, count in reading.counted.items() if count], [])
    return Dataset(entries)


def _ids(keys: Iterable[Hashable]) -> list[str]:
    """Those that a file would give them, which seed the sample of references, unless two would be one."""
    own = [name_of(key).own_id for key in keys]
    ids = [coco_id(one) or one for one in own]
    return ids if len({*ids}) == len(ids) else list(map(str, keys))
