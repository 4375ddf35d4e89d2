"""Scoring many images' captions against their photos at once, so that the model sees full batches."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from capscope.formats.records import Caption
from capscope.formats.sentences import split_sentences
from capscope.metrics.match.calibration import Calibration
from capscope.metrics.match.embeddings import Embeddings
from capscope.metrics.match.evidence import Evidence
from capscope.metrics.spice.graph import SceneTuple

if TYPE_CHECKING:
    from PIL.Image import Image

_CLIP_SCALE = 2.5
Parse = Callable[[Sequence[str]], Sequence[Sequence[SceneTuple]]]


class Matcher:
    def __init__(
        self, model: Embeddings, calibration: Calibration, parse: Parse, *, is_calibrated: bool
    ) -> None:
        self._model, self._calibration, self._parse = model, calibration, parse
        self._threshold = calibration.threshold if is_calibrated else None
        self._photos: dict[str, Callable[[], Image | None]] = {}
        self._images: list[tuple[str, Sequence[Caption | None], Sequence[str]]] = []

    def add(
        self,
        key: str,
        photo: Callable[[], "Image | None"],
        captions: Sequence[Caption | None],
        references: Sequence[str],
    ) -> None:
        """`key` names the photo's pixels. A caption that is None is not scored."""
        self._photos[key] = photo
        self._images.append((key, captions, references))

    def results(self) -> Iterator[list[dict[str, Any]]]:
        """For each image, the values of each caption."""
        wanted = [(key, caption) for key, captions, _ in self._images for caption in captions if caption]
        regions = self._model.regions({(key, caption.box) for key, caption in wanted}, self._photos)
        sentences = {one.text: split_sentences(one.text) for key, one in wanted if (key, one.box) in regions}
        too_long = self._model.too_long(text for text, own in sentences.items() if own[1:])
        pieces = {text: own if text in too_long else [text] for text, own in sentences.items()}
        # A lone sentence has its caption's score, whatever marks stand around it.
        sentences = {text: own if own[1:] else [text] * len(own) for text, own in sentences.items()}
        references = {text for _, _, own in self._images for text in own}
        scored = {text for own in pieces.values() for text in own}
        vectors = self._model.texts(
            scored.union(*sentences.values(), references if self._model.is_clip else ())
        )
        parsed = list(scored | references) if references else []
        parses = dict(zip(parsed, self._parse(parsed), strict=True))
        for key, captions, own in self._images:
            evidence, rows = Evidence(own, parses, self._calibration.rarity), []
            for caption in captions:
                if not caption or (region := regions.get((key, caption.box))) is None:
                    rows.append(dict[str, Any]())
                    continue
                parts = pieces[caption.text]
                vector = np.mean([vectors[text] for text in parts], axis=0)
                row = self._judged(vector, region)
                row["sentence_matches"] = [
                    self._judged(vectors[text], region) for text in sentences[caption.text]
                ]
                if own:
                    measures = np.mean(list(map(evidence.measures, parts)), axis=0)
                    row["ref_image_match"] = row["image_match"] + float(measures @ self._calibration.weights)
                if self._model.is_clip:
                    row |= _clip_scores(row["image_match"], [float(vector @ vectors[text]) for text in own])
                rows.append(row)
            yield rows

    def _judged(self, text: np.ndarray, region: np.ndarray) -> dict[str, Any]:
        cosine = float(text @ region)
        return {
            "image_match": cosine,
            "is_probably_wrong": None if self._threshold is None else cosine < self._threshold,
        }


def _clip_scores(cosine: float, with_references: list[float]) -> dict[str, float]:
    """The formulas of Hessel et al. (2021)."""
    score = _CLIP_SCALE * max(cosine, 0)
    if not with_references:
        return {"clip_score": score}
    best = max(0, *with_references)
    return {
        "clip_score": score,
        "ref_clip_score": 2 * score * best / (score + best) if score and best else 0.0,
    }
