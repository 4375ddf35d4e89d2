"""Scoring many images' captions against their photos at once, so that the model sees full batches."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from capscope.formats.records import Caption
from capscope.formats.sentences import split_sentences
from capscope.metrics.match.calibration import Calibration
from capscope.metrics.match.embeddings import Embeddings
from capscope.metrics.match.evidence import Evidence
from capscope.metrics.match.meanings import Meanings
from capscope.metrics.spice.graph import SceneTuple

if TYPE_CHECKING:
    from PIL.Image import Image

_CLIP_SCALE = 2.5
Parse = Callable[[Sequence[str]], Sequence[Sequence[SceneTuple]]]


class Matcher:
    def __init__(
        self,
        model: Embeddings,
        calibration: Calibration,
        parse: Parse,
        meanings: Meanings | None,
        *,
        is_calibrated: bool,
    ) -> None:
        self._meanings = meanings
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
        # A lone sentence has its caption's score, whatever marks stand around it.
        pieces = {text: own if own[1:] else [text] for text, own in sentences.items()}
        references = {text for _, _, own in self._images for text in own}
        scored = {text for own in pieces.values() for text in own}
        vectors = self._model.texts(scored.union(*[pieces, references] if self._model.is_clip else []))
        parsed = list(scored | references) if references else []
        parses = dict(zip(parsed, self._parse(parsed), strict=True))
        meanings = self._meanings.of(parsed) if self._meanings else {}
        has_every_measure = bool(self._meanings) == self._calibration.weighs_meaning
        for key, captions, own in self._images:
            evidence, rows = Evidence(own, parses, self._calibration.rarity, meanings), []
            for caption in captions:
                if not caption or (region := regions.get((key, caption.box))) is None:
                    rows.append(dict[str, Any]())
                    continue
                cosines = [float((vectors[text] @ region).max()) for text in pieces[caption.text]]
                row = self._judged(caption, cosines)
                if own and has_every_measure:
                    measures = np.array(list(map(evidence.measures, pieces[caption.text])))
                    row["ref_image_match"] = float((measures @ self._calibration.weights + cosines).max())
                if self._model.is_clip:  # as published, it sees only as much of a text as the model reads
                    start = vectors[caption.text][0]
                    row |= _clip_scores(
                        float(start @ region), [float(start @ vectors[text][0]) for text in own]
                    )
                rows.append(row)
            yield rows

    def _judged(self, caption: Caption, cosines: list[float]) -> dict[str, Any]:
        """A text is about its photo if any of its sentences is. True details match as badly as false ones,
        so a mean would sink the text that says more.
        """
        is_wrong = None
        if self._threshold is not None and self._calibration.covers(caption):
            is_wrong = cosines[0] < self._threshold
        sentences = [{"image_match": cosine, "is_probably_wrong": is_wrong} for cosine in cosines]
        return {"image_match": max(cosines), "is_probably_wrong": is_wrong, "sentence_matches": sentences}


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
