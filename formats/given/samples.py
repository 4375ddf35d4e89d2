"""The captions to score, cleaned and matched to their images: all that are given, or a file's best."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from capscope.base.errors import InputError
from capscope.base.limits import MAX_ANSWER_CHARACTERS, MAX_CAPTION_CHARACTERS
from capscope.base.wording import counted
from capscope.formats.answers.suspicions import Suspicions
from capscope.formats.answers.tidying import Tidying
from capscope.formats.given.references import GivenReferences
from capscope.formats.given.shapes import Remarks, Texts, as_file, name_of, plain_id, shaped
from capscope.formats.naming.ids import ImageName
from capscope.formats.predictions import PredictionOptions, open_predictions
from capscope.formats.readers.captions import clean_text
from capscope.formats.readers.cells import STRUCTURE_STARTS, decoded, is_broken_structure
from capscope.formats.readers.files import read_records
from capscope.formats.readers.reading import BadRecordError, ImageRecord, Reading
from capscope.formats.records import Caption, Exif, ImageEntry


class Sample(NamedTuple):
    """`key` is the caller's own id of the image."""

    key: Hashable
    entry: ImageEntry
    caption: Caption


class SampleReader:
    """`exif` is, after reading, the frame of the boxes that were read.

    Args:
        best_only: take an image's best caption also of records in memory, as of a file.
    """

    def __init__(
        self,
        references: GivenReferences,
        options: PredictionOptions,
        remarks: Remarks,
        *,
        best_only: bool = False,
        needs_boxes: bool = False,
        exif: Exif | None = None,
    ) -> None:
        self._references, self._options, self._remarks = references, options, remarks
        self._best_only, self._needs_boxes, self.exif = best_only, needs_boxes, exif

    def read(self, candidates: Any, image_ids: Iterable[Any] | None = None) -> list[Sample]:
        """In the order given. `image_ids` runs beside a list of candidates."""
        is_series = hasattr(candidates, "to_frame") and hasattr(candidates, "items")
        given = shaped(list(candidates) if is_series and image_ids is not None else candidates, "candidates")
        is_beside_list = is_series and image_ids is None and self._references.is_positional
        if is_beside_list and list(candidates.index) != list(range(len(candidates))):
            raise InputError(
                "the references are a list, and the candidates' index may or may not be positions in it: "
                "give both as lists, or pass image_ids"
            )
        if isinstance(given, Texts) and given.is_positional:
            given = self._with_ids(given, image_ids)
        elif image_ids is not None:
            raise InputError("image_ids is for a list of texts, and these candidates have ids of their own")
        if isinstance(given, Texts):
            samples = self._of_texts(given)
        else:
            with as_file(given, "candidates", self._remarks) as (path, remarks):
                is_best = self._best_only or isinstance(given, Path)
                samples = self._best(path, remarks) if is_best else self._of_records(path, remarks)
        if not samples:
            raise InputError("there are no captions to score")
        return samples

    def _with_ids(self, given: Texts, image_ids: Iterable[Any] | None) -> Texts:
        if image_ids is None:
            self._check_positions(len(given.pairs))
            return given
        ids, count = list(map(plain_id, image_ids)), len(given.pairs)
        if len(ids) != count or isinstance(image_ids, str):
            raise InputError(f"there are {count:,} candidates and {len(ids):,} image_ids: give one for each")
        return Texts([(key, own) for key, (_, own) in zip(ids, given.pairs, strict=True)])

    def _check_positions(self, count: int) -> None:
        """Candidates without ids can only run beside a list of references."""
        listed = len(self._references.dataset.images)
        if listed and count and not self._references.is_positional:
            raise InputError(
                "the references have ids, and the candidates have none: "
                "give both as mappings from image ids, or pass image_ids"
            )
        if listed and count != listed:
            raise InputError(
                f"there are candidates for {count:,} images and references for {listed:,}: "
                "give a list of samples for each image, or pass image_ids"
            )

    def _of_texts(self, given: Texts) -> list[Sample]:
        if bare := sum(not own for _, own in given.pairs):
            self._remarks.warn(
                f"{counted(bare, 'image')} with no caption: each is scored as an empty caption"
            )
        rows = []
        for key, own in given.pairs:
            entry = self._references.entry(name_of(key))
            try:
                rows += [(key, entry, clean_text(text, MAX_ANSWER_CHARACTERS)) for text in own or [""]]
            except BadRecordError as error:
                raise InputError(f"a candidate of image {str(key)!r} cannot be used: {error}") from None
        return self._cleaned(rows if self._options.raw else self._unpacked(rows))

    def _unpacked(
        self, rows: list[tuple[Hashable, ImageEntry, str]]
    ) -> list[tuple[Hashable, ImageEntry, str]]:
        """A text that spells a list or an object gives its best caption, as in a file."""
        spelled = [{"image_id": n, "caption": row[2]} for n, row in enumerate(rows) if _is_spelled(row[2])]
        if not spelled:
            return rows
        best = dict.fromkeys((str(one["image_id"]) for one in spelled), "")
        with suppress(InputError), as_file(spelled, "candidates", self._remarks) as (path, _):
            best |= {entry.image_id: own[0].text for entry, own, _ in open_predictions(path) if own}
        self._remarks.warn(
            f"{len(best):,} captions spell a list or an object: each is scored on the best caption in it, "
            "or as an empty one if it is broken (--raw keeps them)"
        )
        return [(key, entry, best.get(str(n), text)) for n, (key, entry, text) in enumerate(rows)]

    def _of_records(self, path: Path, remarks: Remarks) -> list[Sample]:
        """No row may be lost or moved, since the caller pairs the scores with them."""
        options, rows = self._options, []
        if options.min_score is not None or options.image_id:
            raise InputError(
                "--min-score and --image-id choose among a file's captions: pass best_only=True too"
            )
        reading = Reading("predictions", options.columns, options.layout, options.where)
        reading.questions, reading.is_raw = options.questions, options.raw
        reading.has_references = bool(self._references.dataset.images)
        reading.cleans_later()
        records = list(read_records(path, reading))
        for _, position, reason in reading.rejected[:1]:
            raise InputError(
                f"{path}, {position}: {reason}; every sample must be a text, if only an empty one"
            )
        if reading.is_numbered and reading.has_references:
            self._check_positions(len(records))
        own = _own_references(() if reading.has_references else records)
        for record in records:
            entry = self._references.entry(record.name)
            entry = replace(entry, references=own[record.name]) if record.name in own else entry
            texts = [caption[0] for caption in record.captions] or [""]
            rows += [(entry.image_id, entry, text) for text in texts]
        if any(caption[1] for record in records for caption in record.captions):
            remarks.warn("each caption is scored as a sample, without its box: best_only=True takes the best")
        remarks.report(reading.warnings, [])
        return self._cleaned(rows)

    def _cleaned(self, rows: Sequence[tuple[Hashable, ImageEntry, str]]) -> list[Sample]:
        """An answer that lists regions stands for its first."""
        reading = Reading("predictions", None)
        tidying = Tidying(reading, is_raw=self._options.raw)
        records = (
            ImageRecord(ImageName(str(key)), [(text, None, None, None)], "", None, None, None, True, False)
            for key, _, text in rows
        )
        samples, firsts, suspicions = [], dict[Hashable, Sample](), Suspicions()
        for (key, entry, _), record in zip(rows, tidying.tidied(records), strict=True):
            if not record.captions or len(text := record.captions[0][0]) > MAX_CAPTION_CHARACTERS:
                limit = f"the limit of {MAX_CAPTION_CHARACTERS:,} characters"
                raise InputError(f"a candidate of image {str(key)!r} is past {limit}")
            samples.append(Sample(key, entry, Caption(text)))
            firsts.setdefault(key, samples[-1])
        for key, entry, caption in firsts.values():
            suspicions.add(str(key), [caption.text], [reference.text for reference in entry.references])
        self._remarks.report(tidying.warnings() + suspicions.warnings(), [])
        return list(firsts.values()) if self._best_only else samples

    def _best(self, path: Path, remarks: Remarks) -> list[Sample]:
        known = self._references
        predictions = open_predictions(
            path,
            images=known.photos,
            references=known.dataset if known.dataset.images else None,
            options=self._options,
            exif=self.exif,
        )
        self.exif, predictions.needs_boxes = predictions.exif, self._needs_boxes
        samples, bare, choices = [], 0, Counter[str]()
        for entry, captions, _ in predictions:
            samples.append(Sample(entry.image_id, entry, captions[0] if captions else Caption("")))
            bare += not captions
            if len(captions) < 2:
                continue
            if entry.image_id in predictions.ranked_ids:
                choices["best-ranked caption"] += 1
            elif all(caption.score is not None for caption in captions):
                choices["best-scored caption"] += 1
            else:
                choices["first caption, for want of scores"] += 1
        remarks.understood(predictions.understood)
        remarks.report(predictions.warnings, predictions.rejected, needs_boxes=self._needs_boxes)
        for choice, count in choices.items():
            remarks.note(f"{counted(count, 'image')} with several captions: each is scored on its {choice}")
        if bare:
            cut = f" above {predictions.min_score:g} (--min-score)" if predictions.below_min_score else ""
            remarks.warn(f"{counted(bare, 'image')} with no caption{cut}: each is scored as an empty caption")
        return samples


def with_references(samples: Sequence[Sample], remarks: Remarks) -> list[int]:
    """The places of the samples whose images have references. The others are counted in a warning."""
    if not (places := [place for place, sample in enumerate(samples) if sample.entry.references]):
        raise InputError(f"no image has references, not even {samples[0].key!r}")
    if bare := {sample.key for sample in samples if not sample.entry.references}:
        count = len({sample.key for sample in samples})
        remarks.warn(f"{len(bare):,} of {count:,} images have no references and were not scored against any")
    return places


def _own_references(records: Iterable[ImageRecord]) -> dict[ImageName, tuple[Caption, ...]]:
    """Rows that repeat their image's references give them once."""
    lists: dict[ImageName, dict[tuple[str, ...], None]] = {}
    for record in records:
        lists.setdefault(record.name, {})[record.references] = None
    return {name: tuple(Caption(text) for row in rows for text in row) for name, rows in lists.items()}


def _is_spelled(text: str) -> bool:
    """Boxes in a model's answer are read when it is cleaned."""
    is_structure = text.startswith(STRUCTURE_STARTS) and (
        decoded(text) is not text or is_broken_structure(text)
    )
    return is_structure and "box_2d" not in text
