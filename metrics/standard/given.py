"""Paths, Series and DataFrames that are given to `score`, as the mappings that it works on."""

import tempfile
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from capscope.formats.datasets import load_dataset
from capscope.formats.errors import BoxWarning, InputError
from capscope.formats.in_memory import filed, without_file_names
from capscope.formats.predictions import open_predictions
from capscope.formats.records import Rejection


def as_mappings(
    candidates: Any, references: Any, warn: Callable[[str], object]
) -> tuple[Mapping[Any, Any], Mapping[Any, Any]]:
    """Files and tables are read as the command reads them, and their ids become text."""
    candidates, references = map(_ungrouped, (candidates, references))
    if isinstance(candidates, Mapping) and isinstance(references, Mapping):
        return candidates, references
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
                warn(without_file_names(note, roles))

        try:
            dataset = load_dataset(None, path_of(references, "references"))
            say(dataset.warnings, dataset.rejected)
            if not isinstance(candidates, Mapping):
                predictions = open_predictions(path_of(candidates, "candidates"), references=dataset)
                predictions.needs_boxes = False
                images = list(predictions)
                candidates = {entry.image_id: own[0].text if own else "" for entry, own, _ in images}
                if several := sum(len(image.captions) > 1 for image in images):
                    warn(f"{several:,} images have several captions, and each is scored on its best")
                say(predictions.warnings, predictions.rejected)
        except InputError as error:
            raise InputError(without_file_names(str(error), roles)) from None
    return candidates, {one.image_id: [text for text, *_ in one.references] for one in dataset.images}


def _ungrouped(given: Any) -> Any:
    """A Series keeps its index as the ids, and may repeat one."""
    if not hasattr(given, "to_frame"):
        return given
    grouped: dict[Any, list[Any]] = {}
    for image_id, value in given.items():
        is_listed = hasattr(value, "__iter__") and not isinstance(value, str)
        grouped.setdefault(image_id, []).extend(value if is_listed else [value])
    return grouped
