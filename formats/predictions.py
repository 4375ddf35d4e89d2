"""Reads another model's output: one entry per image, matched to references and image files."""

import io
import math
import pickle
import weakref
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import numpy as np

from capscope.base.errors import BoxWarning, InputError
from capscope.base.limits import check_caption_count
from capscope.base.sources import is_image_name, is_machines_fault
from capscope.formats.answers.grounding import UNKNOWN_SCALE
from capscope.formats.answers.parsing import Parsed
from capscope.formats.answers.placing import phrase_boxes
from capscope.formats.answers.suspicions import Suspicions
from capscope.formats.answers.tidying import Tidying, answers_of
from capscope.formats.geometry.boxes import FitCheck, Size, clipped, needs_size, to_xywh
from capscope.formats.geometry.densecap_frame import DENSECAP_IMAGE_SIZE
from capscope.formats.geometry.qwen_frame import QWEN
from capscope.formats.geometry.undeclared import Evidence
from capscope.formats.naming.ids import ImageName, merge_names
from capscope.formats.naming.matching import Matcher
from capscope.formats.own_columns import OwnColumns
from capscope.formats.readers.files import read_records
from capscope.formats.readers.layouts import DENSECAP, DENSECAP_OPTIONS
from capscope.formats.readers.options import PredictionOptions
from capscope.formats.readers.reading import ImageRecord, RawCaption, Reading, shown
from capscope.formats.records import Box, Caption, Dataset, Exif, ImageEntry, Rejection

__all__ = ["PredictionOptions", "open_predictions"]

DENSECAP_MIN_SCORE = -4.0
_BYTES_IN_MEMORY = 16_000_000
_LARGEST_THOUSANDTHS = 1050  # a model may overshoot a little


class PredictedImage(NamedTuple):
    """An image's captions, best first. `box_frame` is "source", "resized", or None without boxes."""

    entry: ImageEntry
    captions: tuple[Caption, ...]
    box_frame: str | None


@dataclass(slots=True)
class _Image:
    name: ImageName
    entry: ImageEntry
    box_format: str | None = None
    has_boxes: bool = False
    may_be_densecap: bool = False
    caption_count: int = 0
    whole_records: int = 0
    pending: list[RawCaption] = field(default_factory=list)
    spooled: list[int] = field(default_factory=list)


class Predictions:
    """The images of a predictions file, in the order of their first mention.

    Opening reads the whole file, so that a fault in it shows before any slow work. An image's rows may
    lie far apart, so captions wait in a temporary file. `rejected`, `warnings`, `understood`,
    `below_min_score` and
    `ranked_ids`, the images whose captions came with ranks, are complete after an iteration.
    """

    def __init__(
        self,
        path: Path,
        images: Path | Dataset | None,
        references: Dataset | None,
        options: PredictionOptions,
        exif: Exif | None = None,
    ) -> None:
        self._path, self._options = path, options
        self._reading = Reading("predictions", options.columns, options.layout, options.where)
        self._reading.questions, self._reading.is_raw = options.questions, options.raw
        self._reading.has_references = references is not None
        self._own = OwnColumns(path, self._reading)
        self._spool = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 (closed with this object)
        weakref.finalize(self, self._spool.close)
        self._images: dict[str, _Image] = {}
        self._tidying = Tidying(self._reading, is_raw=options.raw)
        self._largest_unscaled = 0.0
        self.needs_boxes = True
        self.understood: dict[str, int | str] = {}
        self._reading.is_file_per_image = options.image_id is not None
        layouts = self._read(matcher := Matcher(path, references, images))
        self._reading.rejected = list(dict.fromkeys(self._reading.rejected + matcher.rejected))
        self.has_photos = any(image.entry.path for image in self._images.values())
        self.layout = ", ".join(sorted(layouts))
        self.min_score = options.min_score
        if self.min_score is None and layouts == {DENSECAP}:
            # Our own files state the cut that they were made with, which may be none.
            stated = self._reading.densecap_options.get("min_score", DENSECAP_MIN_SCORE)
            self.min_score = stated if isinstance(stated, int | float | None) else DENSECAP_MIN_SCORE
        self.image_size = options.image_size or self._reading.densecap_image_size or DENSECAP_IMAGE_SIZE
        # The original ignores a photo's rotation. Our own files in its layout say if they did not.
        is_as_stored = DENSECAP in (*layouts, options.box_format) and (
            self._reading.densecap_options.get("exif") != "apply"
        )
        self.exif: Exif = exif or ("ignore" if is_as_stored else "apply")
        self.below_min_score = 0
        self.ranked_ids: set[str] = set()
        self.rejected: list[Rejection] = list(self._reading.rejected)
        self.warnings: list[str] = list(self._reading.warnings)

    def __len__(self) -> int:
        return len(self._images)

    def __iter__(self) -> Iterator[PredictedImage]:
        return (image for image, _ in self.with_answers())

    def size(self, limit: int | None) -> tuple[int, int]:
        """Its first so many images, and their captions before any cut by score."""
        counts = [image.caption_count for image in islice(self._images.values(), limit)]
        return len(counts), sum(counts)

    def own_references(self) -> Dataset:
        """For use where none were named: the images that have references in the file itself."""
        return Dataset([image.entry for image in self._images.values() if image.entry.references])

    def with_answers(self, limit: int | None = None) -> Iterator[tuple[PredictedImage, list[dict[str, Any]]]]:
        """Each image, with the texts as written of the captions that were cleaned."""
        undeclared = self._undeclared_format
        self.below_min_score = 0
        suspicions, formats, count, sample = Suspicions(), Counter[str](), 0, ""
        self.rejected, self.warnings = list(self._reading.rejected), list(self._reading.warnings)
        fit, notes, box_notes = FitCheck(self.image_size), Counter[str](), Counter[str]()
        try:
            for image in islice(self._images.values(), limit):
                captions = self._ordered(self._kept(image), image.entry.image_id, notes)
                has_boxes = any(caption[1] for caption in captions)
                has_phrases = self._tidying.phrase_count and any(caption[5:] for caption in captions)
                entry = self._measured(image.entry) if has_boxes or has_phrases else image.entry
                box_format = self._box_format(image) or undeclared
                boxes, frame = self._boxes(entry, captions, box_format, fit, box_notes)
                formats[box_format] += has_boxes and sum(bool(caption[1]) for caption in captions)
                texts = [caption[0] for caption in captions]
                suspicions.add(entry.image_id, texts, [reference.text for reference in entry.references])
                count, sample = count + len(texts), sample or next(iter(texts), "")
                if not all(map(str.strip, texts)):
                    notes["have an empty caption, which was kept"] += 1
                if image.whole_records > 1:
                    notes["are listed more than once; their captions were put together"] += 1
                placed = [Caption(c[0], box, c[2]) for c, box in zip(captions, boxes, strict=True)]
                place = partial(self._phrase_boxes, entry, box_notes)
                answers = answers_of(captions, place) if self._tidying.changed else []
                yield PredictedImage(entry, tuple(placed), frame), answers
        finally:  # also when the caller stops early
            self._note_understood(count, sample, +formats)
            self.warnings += [
                type(one)(f"{self._path}: {one}") for one in self._tidying.warnings() + suspicions.warnings()
            ]
            self.warnings += [
                kind(f"{self._path}: {count:,} of {len(self):,} images {note}")
                for kind, counts in [(BoxWarning, box_notes), (str, notes)]
                for note, count in counts.items()
            ]
            if warning := fit.warning():
                self.warnings.append(BoxWarning(f"{self._path}: {warning}"))

    def _note_understood(self, count: int, sample: str, formats: Counter[str]) -> None:
        found = {
            "layout": self.layout,
            "id column": self._reading.id_column,
            "caption column": self._reading.caption_column,
            "passed over": ", ".join(f"{n} ({why})" for n, why in self._reading.passed_over.items()) or None,
            "questions": self._reading.questions,
            "rows filtered out": self._reading.filtered_out or None,
            "captions": count,
            "sample caption": shown(sample),
            "captions cleaned": self._tidying.changed or None,
            "captions below the minimum score": self.below_min_score or None,
            "boxes": formats.total(),
            "boxes of phrases": self._tidying.phrase_count or None,
            "box format": ", ".join(formats) or None,
        }
        self.understood = {name: value for name, value in found.items() if value is not None}
        if not (formats or self._tidying.phrase_count) and (
            self._options.box_format or "box" in self._options.columns
        ):
            absent = f"boxes were asked for, but none of {count:,} captions has one, such as {shown(sample)}"
            self.warnings.append(BoxWarning(f"{self._path}: {absent}"))

    @cached_property
    def _undeclared_format(self) -> str:
        """That of the boxes of which neither the layout nor the user says anything."""
        bare = [one for one in self._images.values() if one.has_boxes and not one.box_format]
        if self._options.box_format or not bare or not self.needs_boxes:
            return UNKNOWN_SCALE
        evidence = Evidence()
        for image in bare:
            entry, boxes = self._measured(image.entry), [one[1] for one in self._kept(image) if one[1]]
            if boxes:
                evidence.add(
                    np.array(boxes), (entry.width, entry.height) if entry.width and entry.height else None
                )
        if not (settled := evidence.settled()):
            raise evidence.question(self._path, "--box-format")
        return settled

    def _box_format(self, image: _Image) -> str | None:
        if (box_format := self._options.box_format or image.box_format) != UNKNOWN_SCALE:
            return box_format
        if self._largest_unscaled > _LARGEST_THOUSANDTHS:
            return "xyxy"
        if self.needs_boxes:
            raise InputError(
                f"{self._path}: the scale of the boxes in its texts cannot be told from their numbers: "
                f"pass --box-format xyxy-1000 for Qwen3-VL, {QWEN} for Qwen2.5-VL, "
                "or xyxy for the photos' own pixels"
            )
        return UNKNOWN_SCALE

    def _read(self, matcher: Matcher) -> set[str]:
        layouts: set[str] = set()
        doubtful: set[str] = set()
        image = name = None
        self._reading.references_of = matcher.reference_texts
        for record in self._tidying.tidied(read_records(self._path, self._reading)):
            if image is None or record.name != name:
                self._put_away(image)
                name, image = record.name, self._image_of(record, matcher)
            if record.size and image.entry.width is None:
                image.entry = replace(image.entry, width=record.size[0], height=record.size[1])
            if record.captions or not (layouts or doubtful):
                (doubtful if record.may_be_densecap else layouts).add(record.layout)
            self._add(image, record)
        self._put_away(image)
        images = list(self._images.values())
        self._reading.references_of = lambda name: []  # lets go of the matcher's indexes
        self._reading.warnings += self._own.checked(
            matcher, [image.entry for image in images], images[0].name
        )
        for image in images:
            image.entry = self._own.added_to(image.entry)
        self._reading.warnings += self._own.warnings()
        # Many tools write `img_name` and `captions`. Only other records, or `opt`, make them DenseCap's.
        if doubtful and (DENSECAP in layouts or DENSECAP_OPTIONS & self._reading.densecap_options.keys()):
            for image in images:
                image.box_format = image.box_format or (DENSECAP if image.may_be_densecap else None)
            return layouts | {DENSECAP}
        return layouts | doubtful

    def _image_of(self, record: ImageRecord, matcher: Matcher) -> _Image:
        name = record.name
        if chosen := self._options.image_id:
            if self._images:
                raise InputError(
                    f"{self._path}: --image-id is for a file about one image, but this has several"
                )
            name = ImageName(None, chosen) if is_image_name(chosen) else ImageName(chosen)
        entry = matcher.entry(name)
        image = self._images.setdefault(entry.image_id, _Image(name, entry))
        image.name = merge_names(image.name, name, entry.image_id, self._path)
        return image

    def _add(self, image: _Image, record: ImageRecord) -> None:
        if any(caption[1] for caption in record.captions):
            if image.box_format not in (None, record.box_format):
                raise InputError(f"{self._path}: image {image.entry.image_id!r} has boxes in two formats")
            image.box_format, image.has_boxes = record.box_format, True
        if record.box_format == UNKNOWN_SCALE:
            numbers = (number for caption in record.captions for number in caption[1] or ())
            self._largest_unscaled = max(self._largest_unscaled, *numbers, 0)
        if record.metadata or record.references or record.group:
            self._own.add(image.entry.image_id, record)
        image.may_be_densecap |= record.may_be_densecap
        image.pending += record.captions
        image.caption_count += len(record.captions)
        image.whole_records += record.is_whole
        check_caption_count(image.caption_count, image.entry.image_id, self._path)

    def _put_away(self, image: _Image | None) -> None:
        if image and image.pending:
            image.spooled.append(self._spool.seek(0, io.SEEK_END))
            pickle.dump(image.pending, self._spool)
            image.pending = []

    def _kept(self, image: _Image) -> list[RawCaption]:
        captions: list[RawCaption] = []
        for place in image.spooled:
            self._spool.seek(place)
            captions += pickle.load(self._spool)
        if self.min_score is not None:
            captions = [caption for caption in captions if caption[2] is None or caption[2] > self.min_score]
            self.below_min_score += image.caption_count - len(captions)
        return captions

    def _ordered(self, captions: list[RawCaption], image_id: str, notes: Counter[str]) -> list[RawCaption]:
        """By rank, with unranked captions last; then by score, if all have one; then as given."""
        if all(caption[2] is not None for caption in captions):
            captions.sort(key=lambda caption: caption[2] or 0, reverse=True)
        if any(caption[3] is not None for caption in captions):
            self.ranked_ids.add(image_id)
            captions.sort(key=lambda caption: math.inf if caption[3] is None else caption[3])
            scores = [caption[2] for caption in captions if caption[2] is not None]
            if scores != sorted(scores, reverse=True):
                notes["have ranks that disagree with their scores; the ranks were followed"] += 1
        return captions

    def _measured(self, entry: ImageEntry) -> ImageEntry:
        """The entry with the size of its file, which wins over a stated one."""
        if entry.path is None:
            return entry
        from capscope.formats.images import UnreadableImageError, image_size

        try:
            width, height = image_size(entry.path, self.exif)
        except (UnreadableImageError, FileNotFoundError, PermissionError) as error:
            if is_machines_fault(error):
                raise
            reason = error.reason if isinstance(error, UnreadableImageError) else error.strerror
            self.rejected.append(
                Rejection(str(entry.path), entry.image_id, f"{reason}; its captions were kept")
            )
            return entry
        return replace(entry, width=width, height=height)

    def _phrase_boxes(self, entry: ImageEntry, notes: Counter[str], parsed: Parsed) -> dict[str, Any]:
        box_format = parsed.format_given(self._options.box_format)
        size = (entry.width, entry.height) if entry.width and entry.height else None
        found = phrase_boxes(parsed.phrases, box_format, size, size)
        if not (box_format and size):
            cure = "--images" if box_format else "--box-format"
            notes[f"have boxes in a sentence that cannot be put in pixels; give {cure}"] += 1
        elif found["overhanging_boxes"]:
            notes["have boxes in a sentence that reach far beyond the photo; see --box-format"] += 1
        return found

    def _boxes(
        self,
        entry: ImageEntry,
        captions: list[RawCaption],
        box_format: str,
        fit: FitCheck,
        notes: Counter[str],
    ) -> tuple[list[Box | None], str | None]:
        given = [caption[1] for caption in captions if caption[1]]
        size: Size | None = (entry.width, entry.height) if entry.width and entry.height else None
        if given and size is None and needs_size(box_format):
            notes["lost their boxes, which are relative to a size that is not known; give --images"] += 1
            given = []
        if not given or box_format == UNKNOWN_SCALE:
            return [None] * len(captions), None
        numbers = np.array(given)
        xywh = to_xywh(numbers, box_format, size, self.image_size)
        fit.add(entry.image_id, numbers, box_format, xywh, size)
        if size and self._tidying.grounded:  # a model that writes its boxes may overshoot
            xywh = clipped(xywh, size)
        is_resized = size is None and box_format == "densecap"
        if is_resized:
            notes["have no known size, so their boxes stay in DenseCap's resized frame; give --images"] += 1
        boxes = map(Box._make, xywh.tolist())
        frame = "resized" if is_resized else "source"
        return [next(boxes) if caption[1] else None for caption in captions], frame


def open_predictions(
    path: Path,
    *,
    images: Path | Dataset | None = None,
    references: Dataset | None = None,
    options: PredictionOptions = PredictionOptions(),  # noqa: B008 (it is frozen)
    exif: Exif | None = None,
) -> Predictions:
    """Read a file, folder or archive of predictions in any layout of docs/inputs.md.

    Args:
        exif: the frame of the boxes on a rotated photo. By default upright, but as stored for DenseCap's.
    """
    return Predictions(path, images, references, options, exif)
