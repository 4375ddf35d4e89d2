"""Joins callers' candidates to their references by id, and checks that both are captions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from capscope.base.errors import InputError
from capscope.base.limits import MAX_CAPTION_CHARACTERS
from capscope.formats.datasets import sample_references
from capscope.formats.records import Caption, ImageEntry


def pair(
    candidates: Mapping[Any, str], references: Mapping[Any, Sequence[str]], max_references: int | None
) -> tuple[list[Any], list[str], list[list[str]]]:
    """The ids, candidates and references of the images that have both, in the candidates' order."""
    if max_references is not None and max_references < 1:
        raise InputError("max_references must be at least 1")
    if not candidates:
        raise InputError("there are no captions to score")
    listed = _ids_by_text(references)
    ids, texts, others = [], [], []
    for name, image_id in _ids_by_text(candidates).items():
        own = _captions(candidates[image_id], f"the candidate of image {name!r}")
        if len(own) != 1:
            raise InputError(f"image {name!r} has {len(own)} candidates; give one caption an image")
        if name in listed and (
            given := _captions(references[listed[name]], f"a reference of image {name!r}")
        ):
            ids.append(image_id)
            texts += own
            others.append(_sampled(name, given, max_references))
    if not ids:
        raise InputError(f"no image has references, not even {next(iter(candidates))!r}")
    return ids, texts, others


def checked_corpus(corpus: Mapping[Any, Sequence[str]] | Iterable[Sequence[str]]) -> list[list[str]]:
    """The captions of each image that has any."""
    if not isinstance(corpus, Iterable) or isinstance(corpus, str):
        raise InputError("the corpus for CIDEr must hold each image's captions, not the name of a file")
    images = corpus.values() if isinstance(corpus, Mapping) else corpus
    return list(filter(None, (_captions(image, "a caption of CIDEr's corpus") for image in images)))


def _ids_by_text(images: Mapping[Any, object]) -> dict[str, Any]:
    ids: dict[str, Any] = {}
    for image_id in images:
        if (first := ids.setdefault(str(image_id), image_id)) != image_id:
            raise InputError(f"the ids {first!r} and {image_id!r} name the same image")
    return ids


def _captions(value: Any, what: str) -> list[str]:
    is_a_list = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    captions = list(value) if is_a_list else [value]
    for caption in captions:
        if not isinstance(caption, str):
            raise InputError(f"{what} must be text, not {type(caption).__name__}")
        if len(caption) > MAX_CAPTION_CHARACTERS:
            raise InputError(f"{what} is longer than the limit of {MAX_CAPTION_CHARACTERS:,} characters")
    return captions


def _sampled(image_id: str, references: list[str], limit: int | None) -> list[str]:
    if limit is None:
        return references
    entry = ImageEntry(image_id, references=tuple(map(Caption, references)))
    return [caption.text for caption in sample_references(entry, limit)]
