"""Captioning and search with a trained joint embedding."""

from collections.abc import Sequence

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from capscope.base.errors import InputError
from capscope.formats.images import file_hash_of
from capscope.formats.records import Caption, Dataset
from capscope.formats.text import words
from capscope.models.checkpoint import CheckpointInfo
from capscope.models.image_codes import CodeReader
from capscope.models.progress import Progress
from capscope.models.retrieval.bank import CaptionBank, Match
from capscope.models.retrieval.recall import recalls
from capscope.models.retrieval.space import JointSpace, Layout
from capscope.models.settings import CaptionSettings
from capscope.models.vocabulary import Vocabulary
from capscope.models.weights import assign_weights, refusing_misfits
from capscope.models.whole_image_examples import examples_of, with_captions


class Retrieval:
    """Gives an image one of the training captions, as it was written."""

    def __init__(
        self, reader: CodeReader, space: JointSpace, bank: CaptionBank, training_hashes: set[str]
    ) -> None:
        self._reader, self._space, self._bank = reader, space, bank
        self._training_hashes = training_hashes

    @classmethod
    def load(cls, checkpoint: CheckpointInfo, device: torch.device) -> "Retrieval":
        with refusing_misfits(checkpoint.path):
            layout, weights = Layout.model_validate(checkpoint.header.layout), load_file(checkpoint.path)
            bank = CaptionBank.take_from(weights, checkpoint.training_captions() or [], device)
            space = JointSpace(layout, Vocabulary(checkpoint.vocabulary))
            assign_weights(space, weights, with_encoder=False)
        reader = CodeReader(layout.encoder, device)
        return cls(reader, space.to(device).eval(), bank, set(checkpoint.training_images.values()))

    def caption(self, images: Sequence[np.ndarray], settings: CaptionSettings) -> list[list[Caption]]:
        """One caption for each image. No setting changes it."""
        neighbours = self._space.layout.neighbours
        return [[Caption(self._bank.choose(self._vector(image), neighbours))] for image in images]

    def find_captions(self, image: np.ndarray, top: int) -> list[Match]:
        """The training captions that fit an image best."""
        return self._bank.nearest(self._vector(image), top)

    def find_images(self, text: str, dataset: Dataset, top: int, progress: Progress) -> list[Match]:
        """The files that fit a text best. The data set gains rejections and warnings for what is not used."""
        query = self._space.text_vectors([self._known_words(text, dataset.warnings)])[0]
        coded = self._reader.read_all(dataset, progress)
        similarities, rows = (self._space.image_vectors(coded.codes) @ query).sort(
            descending=True, stable=True
        )
        best = zip(rows[:top].tolist(), similarities[:top].tolist(), strict=True)
        return [Match(str(coded.images[row].path), similarity) for row, similarity in best]

    def measure_recall(self, dataset: Dataset, progress: Progress) -> dict[str, float]:
        """Counts, and recall both ways among the data set's own images and references."""
        coded = self._reader.read_all(with_captions(dataset), progress)
        if seen := len(self._training_hashes.intersection(map(file_hash_of, coded.hashes))):
            dataset.warnings.append(
                f"the model was trained on {seen:,} of these {len(coded.hashes):,} images"
            )
        examples = examples_of(coded, range(len(coded.images)))
        return {"images": len(examples.codes), "captions": len(examples.captions)} | recalls(
            self._space, examples
        )

    def _vector(self, image: np.ndarray) -> Tensor:
        return self._space.image_vectors(self._reader.encoder.code(image))[0]

    def _known_words(self, text: str, warnings: list[str]) -> str:
        vocabulary, limit = set(self._space.vocabulary.words), self._space.layout.max_words
        known = [word for word in words(text) if word in vocabulary]
        if not known:
            raise InputError(f"the model knows no word of {text!r}")
        if unknown := [word for word in dict.fromkeys(words(text)) if word not in vocabulary]:
            warnings.append(
                f"left out of the search, words that the model does not know: {', '.join(unknown)}"
            )
        if len(known) > limit:
            warnings.append(f"the model reads only the first {limit} words of a text")
        return " ".join(known)
