"""Paths, Series and DataFrames that are given to `score`, as the mappings that it works on."""

import re
import tempfile
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from capscope.base.errors import BoxWarning, InputError
from capscope.base.limits import MAX_ANSWER_CHARACTERS
from capscope.formats.answers.parsing import parse_answer, words_of
from capscope.formats.answers.suspicions import UNKNOWN_MARKUP, holds_markup
from capscope.formats.answers.tidying import cleaned_warning
from capscope.formats.datasets import load_texts, references_for
from capscope.formats.in_memory import filed, needs_reading, without_file_names
from capscope.formats.predictions import PredictionOptions, open_predictions
from capscope.formats.readers.reading import shown
from capscope.formats.records import Rejection
from capscope.formats.text import plain_text


def as_mappings(
    candidates: Any, references: Any, warn: Callable[[str], object], *, is_raw: bool
) -> tuple[Mapping[Any, Any], Mapping[Any, Any]]:
    """Files and tables are read as the command reads them, and their ids become text."""
    candidates, references = map(_ungrouped, (candidates, references))
    is_plain, are_plain = (
        isinstance(one, Mapping) and (is_raw or not needs_reading(one, may_be_joined=may_be_joined))
        for one, may_be_joined in ((candidates, False), (references, True))
    )
    if is_plain:
        candidates = _cleaned(candidates, warn, is_raw=is_raw)
    if is_plain and are_plain:
        plain = plain_text if is_raw else lambda text: words_of(plain_text(text))
        references = {image: _each(own, plain) for image, own in references.items()}
        return candidates, references if is_raw else _without_empty(references, warn)
    with tempfile.TemporaryDirectory() as folder:
        roles: dict[str, str] = {}

        def path_of(given: Any, role: str) -> Path:
            if isinstance(given, str | PathLike):
                return Path(given).expanduser()
            if not (isinstance(given, Mapping) or hasattr(given, "columns")):
                raise InputError("candidates and references must be mappings from image ids, tables or paths")
            roles[str(path := filed(given, role, Path(folder)))] = role
            return path

        def say(warnings: list[str], rejected: list[Rejection]) -> None:
            notes = [one for one in warnings if not isinstance(one, BoxWarning)]
            notes += [f"{len(rejected):,} records were left out: {one.reason}" for one in rejected[:1]]
            for note in notes:
                warn(_for_python(note, roles))

        try:
            truth = path_of(references, "references")
            said = None if is_plain else path_of(candidates, "candidates")
            layout = PredictionOptions(raw=is_raw)
            dataset = (
                references_for(said, layout, truth, None, use="texts")
                if said
                else load_texts(truth, is_raw=is_raw)
            )
            say(dataset.warnings, dataset.rejected)
            if said:
                predictions = open_predictions(said, references=dataset, options=layout)
                predictions.needs_boxes = False
                images = list(predictions)
                candidates = {entry.image_id: own[0].text if own else "" for entry, own, _ in images}
                if several := sum(len(image.captions) > 1 for image in images):
                    warn(f"{several:,} images have several captions, and each is scored on its best")
                say(predictions.warnings, predictions.rejected)
        except InputError as error:
            raise InputError(_for_python(str(error), roles)) from None
    return candidates, {one.image_id: [text for text, *_ in one.references] for one in dataset.images}


def _for_python(message: str, roles: Mapping[str, str]) -> str:
    """The readers' advice is in flags, which `score` lacks."""
    message = without_file_names(message, roles).replace("--raw", "raw=True")
    if re.search(r"(?<!\S)--[a-z]", message):
        message += (
            " (these are flags of `capscope score`; in Python, pass a mapping from each image's id to its "
            "texts, or a frame of just those rows with the columns image_id and caption)"
        )
    return message


def _cleaned(candidates: Mapping[Any, Any], warn: Callable[[str], object], *, is_raw: bool) -> dict[Any, Any]:
    changed = []

    def clean(text: str) -> str:
        plain = plain_text(text)
        if is_raw or len(text) > MAX_ANSWER_CHARACTERS:
            return plain
        if (cleaned := parse_answer(plain).captions[0][0]) != plain:
            changed.append(text)
        return cleaned

    texts = {image: _each(own, clean) for image, own in candidates.items()}
    said = [text for own in texts.values() for text in (own if isinstance(own, list) else [own])]
    if not is_raw and (marked := [one for one in said if isinstance(one, str) and holds_markup(one)]):
        warn(f"{len(marked):,} captions, such as {shown(marked[0])}, {UNKNOWN_MARKUP}")
    if changed:
        warn(cleaned_warning(len(changed), len(texts), changed[0]).replace("--raw", "raw=True"))
    return texts


def _without_empty(references: Mapping[Any, Any], warn: Callable[[str], object]) -> dict[Any, Any]:
    """An empty reference says nothing, and a file's are left out too."""
    kept, count = {}, 0
    for image, own in references.items():
        kept[image] = texts = [own] if isinstance(own, str) else own
        if isinstance(texts, list):
            kept[image] = [one for one in texts if not isinstance(one, str) or one.strip()]
            count += len(texts) - len(kept[image])
    if count:
        warn(f"{count:,} references were left out: the caption is empty")
    return kept


def _each(given: Any, change: Callable[[str], str]) -> Any:
    """Whatever is no text is refused later, by name."""
    if isinstance(given, str):
        return change(given)
    if isinstance(given, Iterable) and not isinstance(given, Mapping | bytes):
        return [change(one) if isinstance(one, str) else one for one in given]
    return given


def _ungrouped(given: Any) -> Any:
    """A Series keeps its index as the ids, and may repeat one."""
    if not hasattr(given, "to_frame"):
        return given
    grouped: dict[Any, list[Any]] = {}
    for image_id, value in given.items():
        is_listed = hasattr(value, "__iter__") and not isinstance(value, str)
        grouped.setdefault(image_id, []).extend(value if is_listed else [value])
    return grouped
