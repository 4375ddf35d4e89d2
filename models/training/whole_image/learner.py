"""What NIC and the retrieval captioner share in training: everything but the network and its loss."""

import math
import zlib
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from capscope.base.storage import hash_value
from capscope.formats.images import file_hash_of
from capscope.formats.readers.glove import read_glove
from capscope.formats.records import Dataset
from capscope.formats.text import normalise, words
from capscope.models.image_codes import CodeReader, Extraction
from capscope.models.progress import Progress
from capscope.models.training.learner import Learner, Schedule
from capscope.models.training.options import WholeImageTraining
from capscope.models.vocabulary import Vocabulary
from capscope.models.whole_image_examples import examples_of, with_captions

_MIN_SHARE_OF_WORDS_KNOWN = 0.9
_MIN_STEPS_PER_EPOCH = 16
_MIN_BATCH_SIZE = 8
_MIN_STEPS = 150


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """`original` reads the classifier's input alone, unscaled, and keeps the learning rate constant."""

    original: bool = False
    encoder: str = "resnet50.a1_in1k"
    epochs: int
    batch_size: int
    learning_rate: float
    min_word_count: int
    embedding_width: int


class WholeImageLearner(Learner):
    """Learns from images' codes, of which it reads the first `code_width` values. An example is a caption.

    Args:
        extract: Computes elsewhere the codes that the cache lacks.
    """

    recipes: Mapping[str, Recipe]

    def __init__(
        self,
        dataset: Dataset,
        options: WholeImageTraining,
        device: torch.device,
        progress: Progress,
        extract: Extraction | None = None,
    ) -> None:
        self.recipe = recipe = options.recipe_from(self.recipes)
        captioned = with_captions(dataset)
        self._vectors = vectors = _word_vectors(captioned, options.glove)
        reader = CodeReader(recipe.encoder, device)
        coded, encoder = reader.read_all(captioned, progress, extract), reader.encoder
        training, validation = (examples_of(coded, rows) for rows in options.split(len(coded.images)))
        self.training, self.validation = training, validation
        self.captions, self.example_count = training.captions, len(training.captions)
        self.vocabulary = _vocabulary(self.captions, recipe, is_fixed=options.min_word_count is not None)
        torch.manual_seed(options.seed)
        shared_layout = {
            "encoder": recipe.encoder,
            "original": recipe.original,
            "code_width": encoder.head_width if recipe.original else encoder.channels,
            "embedding_width": max([recipe.embedding_width, *map(len, vectors.values())]),
        }
        self._build(shared_layout, dataset.warnings)

        self.schedule = _schedule(recipe, options, self.example_count)
        self.record = asdict(recipe) | asdict(self.schedule) | {"glove": _glove_hash(vectors)}
        self.image_hashes = {
            one.image_id: file_hash_of(key) for one, key in zip(coded.images, coded.hashes, strict=True)
        }
        self.data_hash = hash_value(
            [encoder.revision, coded.hashes, training.references, validation.references]
        )
        self.counts = {"training_images": len(training.codes), "validation_images": len(validation.codes)}
        if vectors:
            self.counts["words_with_vectors"] = len(vectors.keys() & self.vocabulary.words)

    @abstractmethod
    def _build(self, shared_layout: dict[str, Any], warnings: list[str]) -> None:
        """Make `layout` and `network`."""

    @torch.no_grad()
    def _initialise(self, embedding: nn.Embedding, deviation: float) -> None:
        """Random, but for the word vectors, which fill the first columns of their words' rows."""
        embedding.weight.normal_(0, deviation)
        for token, word in enumerate(self.vocabulary.words):
            if (vector := self._vectors.get(word)) is not None:
                embedding.weight[token, : len(vector)] = torch.from_numpy(vector)


def _word_vectors(dataset: Dataset, glove: Path | None) -> dict[str, np.ndarray]:
    said = (word for image in dataset.images for text, _, _ in image.references for word in words(text))
    return read_glove(Path(glove), set(said)) if glove else {}


def _glove_hash(vectors: dict[str, np.ndarray]) -> str | None:
    return (
        hash_value({word: zlib.crc32(vector.data) for word, vector in vectors.items()}) if vectors else None
    )


def _vocabulary(captions: list[str], recipe: Recipe, *, is_fixed: bool) -> Vocabulary:
    """Unless the user fixed it, the minimum count gives way on data so small that most words are rare."""
    normalised, min_count = list(map(normalise, captions)), recipe.min_word_count
    counts = np.array(list(Counter(word for caption in normalised for word in caption.split()).values()))
    while not is_fixed and counts[counts >= min_count].sum() < _MIN_SHARE_OF_WORDS_KNOWN * counts.sum():
        min_count -= 1
    return Vocabulary.from_captions(normalised, min_count)


def _schedule(recipe: Recipe, options: WholeImageTraining, example_count: int) -> Schedule:
    batch_size, epochs = recipe.batch_size, recipe.epochs
    if not recipe.original:  # or a small data set would get a handful of steps
        batch_size = min(batch_size, max(_MIN_BATCH_SIZE, example_count // _MIN_STEPS_PER_EPOCH))
        epochs = options.epochs or max(epochs, _MIN_STEPS // math.ceil(example_count / batch_size))
    return Schedule(epochs, options.seed, batch_size, annealed=not recipe.original, max_gradient_norm=5)
