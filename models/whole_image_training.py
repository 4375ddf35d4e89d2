"""What NIC and the retrieval captioner share in training: everything but the network and its loss."""

import math
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor, nn

from capscope.formats.errors import InputError
from capscope.formats.readers.glove import read_glove
from capscope.formats.records import Dataset
from capscope.formats.storage import hash_value
from capscope.formats.text import UNKNOWN, normalise, words
from capscope.models.checkpoint_file import Header, write_checkpoint
from capscope.models.curves import curves_path, draw_curves
from capscope.models.device import find_device
from capscope.models.image_codes import CodeReader, Extraction
from capscope.models.training_loop import Objective, Progress, Schedule, TrainingLoop, training_state
from capscope.models.training_options import WholeImageTraining
from capscope.models.vocabulary import Vocabulary
from capscope.models.whole_image_examples import Examples, examples_of, with_captions

RESNET_50 = "resnet50.a1_in1k"
_MIN_SHARE_OF_WORDS_KNOWN = 0.9
_MIN_STEPS_PER_EPOCH = 16
_MIN_BATCH_SIZE = 8
_MIN_STEPS = 150


@dataclass(frozen=True)
class Recipe:
    """`original` reads the classifier's input alone, unscaled, and keeps the learning rate constant."""

    original: bool
    encoder: str
    epochs: int
    batch_size: int
    learning_rate: float
    min_word_count: int
    embedding_width: int


@dataclass(frozen=True)
class Material:
    """What a model is built for and learns from. It reads the first `code_width` values of a code."""

    training: Examples
    validation: Examples
    code_width: int
    vocabulary: Vocabulary
    word_vectors: dict[str, np.ndarray]
    warnings: list[str]

    def embedding_width(self, recipe: Recipe) -> int:
        return max([recipe.embedding_width, *map(len, self.word_vectors.values())])

    @torch.no_grad()
    def initialise(self, embedding: nn.Embedding, deviation: float) -> None:
        """Random, but for the word vectors, which fill the first columns of their words' rows."""
        embedding.weight.normal_(0, deviation)
        for token, word in enumerate(self.vocabulary.words):
            if (vector := self.word_vectors.get(word)) is not None:
                embedding.weight[token, : len(vector)] = torch.from_numpy(vector)


class Learner(Objective, Protocol):
    kind: ClassVar[str]
    defaults: ClassVar[dict[str, int]]

    @property
    def network(self) -> nn.Module: ...

    @property
    def layout(self) -> BaseModel: ...

    def optimizer(self) -> torch.optim.Optimizer: ...

    def final_weights(self) -> dict[str, Tensor]:
        """What the checkpoint holds, once the network is trained."""


_Recipe = TypeVar("_Recipe", bound=Recipe)


def train_whole_image_model(
    new_learner: Callable[[_Recipe, Material], Learner],
    recipe: _Recipe,
    dataset: Dataset,
    out: Path,
    options: WholeImageTraining,
    progress: Progress,
    extract: Extraction | None,
) -> dict[str, float]:
    """Write a checkpoint to `out` and its curves to `curves_path(out)`; return counts and measures.

    A call that was killed goes on where it stopped. Whatever is left out of training is added to
    `dataset.rejected` and `dataset.warnings`. The stages are "images", "features" and "training".
    """
    device = find_device(options.device)
    with training_state(out) as state_path:
        captioned = with_captions(dataset)
        vectors = _word_vectors(captioned, options.glove)
        reader = CodeReader(recipe.encoder, device)
        coded = reader.read_all(captioned, progress, extract)
        training, validation = (examples_of(coded, rows) for rows in options.split(len(coded.images)))
        vocabulary = _vocabulary(training.captions, recipe, is_fixed=options.min_word_count is not None)
        code_width = reader.encoder.head_width if recipe.original else reader.encoder.channels
        torch.manual_seed(options.seed)
        learner = new_learner(
            recipe, Material(training, validation, code_width, vocabulary, vectors, dataset.warnings)
        )
        learner.network.to(device)

        schedule = _schedule(recipe, options, learner.example_count)
        record: dict[str, Any] = asdict(options) | asdict(recipe) | asdict(schedule)
        record["glove"] = _glove_hash(vectors)
        del record["device"]
        fingerprint = hash_value(
            [
                learner.kind,
                record,
                reader.encoder.revision,
                coded.hashes,
                training.references,
                validation.references,
            ]
        )
        loop = TrainingLoop(learner.network, learner.optimizer(), schedule, state_path, fingerprint)
        history = loop.run(learner, progress)

        header = Header(
            kind=learner.kind,
            layout=learner.layout.model_dump(mode="json"),
            defaults=learner.defaults,
            vocabulary=vocabulary.words,
            training=record,
            training_images={
                image.image_id: key for image, key in zip(coded.images, coded.hashes, strict=True)
            },
        )
        weights = {name: weight.cpu().numpy() for name, weight in learner.final_weights().items()}
        write_checkpoint(out, header, weights, training.captions)
        draw_curves(history, curves_path(out))
    return {
        "training_images": len(training.codes),
        "validation_images": len(validation.codes),
        "training_captions": len(training.captions),
        "words": len(vocabulary.words),
        **({"words_with_vectors": len(vectors.keys() & vocabulary.words)} if vectors else {}),
    } | history.figures()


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
    vocabulary = Vocabulary.from_captions(normalised, min_count)
    if vocabulary.words == [UNKNOWN]:
        raise InputError(f"no word occurs {min_count} times: lower the minimum word count")
    return vocabulary


def _schedule(recipe: Recipe, options: WholeImageTraining, example_count: int) -> Schedule:
    batch_size, epochs = recipe.batch_size, recipe.epochs
    if not recipe.original:  # or a small data set would get a handful of steps
        batch_size = min(batch_size, max(_MIN_BATCH_SIZE, example_count // _MIN_STEPS_PER_EPOCH))
        epochs = options.epochs or max(epochs, _MIN_STEPS // math.ceil(example_count / batch_size))
    return Schedule(epochs, options.seed, batch_size, annealed=not recipe.original, max_gradient_norm=5)
