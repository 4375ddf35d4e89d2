"""Fits a selector to a model's captions and their images' references."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from capscope.base.errors import InputError
from capscope.metrics.selection.coverage import Coverage
from capscope.metrics.selection.evidence import tuple_evidence
from capscope.metrics.selection.examples import Example
from capscope.metrics.selection.network import Network, network_inputs
from capscope.metrics.selection.selector import Selector
from capscope.metrics.selection.tallies import LabelledImage, Tallies
from capscope.metrics.spice.scoring import References

MIN_IMAGES = 20
_FOLDS = 5
_NEIGHBOUR_DRAWS = 100
_MAX_ROWS = 500_000
_UNITS = 64
_BATCH = 512
_MIN_EPOCHS, _MIN_STEPS = 16, 300
_LEARNING_RATE = 0.004
_PENALTY = 15.0


def fit_selector(examples: Sequence[Example], *, seed: int = 0) -> Selector:
    """Learn the priors, and how to weigh them against the evidence in an image's own captions."""
    examples = [example for example in examples if example.truth and any(example.tuples)]
    if len(examples) < MIN_IMAGES:
        raise InputError(
            f"fitting a selector takes {MIN_IMAGES} images with English captions and references, "
            f"and there are {len(examples)}"
        )
    images, sizes = zip(*map(_labelled, examples), strict=True)
    if len(np.unique(np.concatenate([image.is_hit for image in images]))) < 2:
        raise InputError("the references hold all of the captions' tuples or none: there is nothing to learn")
    # One thread is as quick for products so small, and the weights do not depend on the number of cores.
    with threadpool_limits(1):
        tallies = Tallies(images)
        inputs, labels = map(np.concatenate, zip(*_network_rows(images, tallies, seed), strict=True))
        network = _fit_network(inputs, labels, seed)
        priors = tallies.priors(np.arange(len(images)), seed)
    ids = frozenset(example.image_id for example in examples if example.image_id is not None)
    return Selector(tallies.vocabulary, priors, network, float(np.mean(sizes)), ids)


def _labelled(example: Example) -> tuple[LabelledImage, int]:
    """The image, and how many merged tuples its references have."""
    coverage, references = Coverage(example.tuples), References(example.truth)
    is_hit = np.array(list(map(references.supports, coverage.tuples)))
    evidence = tuple_evidence(example.captions, coverage.states)
    return LabelledImage(coverage.tuples, evidence, is_hit, example.truth), references.counts(()).fn


def _network_rows(
    images: Sequence[LabelledImage], tallies: Tallies, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Inputs and labels of each image's tuples, and of those of a similar image, which have no support.

    The borrowed tuples show what the scene alone is worth. A tuple from far down a longer list than those
    fitted on then falls between known cases.
    """
    random = np.random.default_rng(seed)
    for fold in np.array_split(random.permutation(len(images)), _FOLDS):
        # An image's inputs come from priors that have not seen it, as they will in use.
        priors = tallies.priors(np.setdiff1d(np.arange(len(images)), fold), seed)
        scenes = np.array([priors.scene(tallies.rows[i], images[i].evidence[:, 0]) for i in fold])
        directions = scenes / np.linalg.norm(scenes, axis=1, keepdims=True).clip(1e-9)
        room = _MAX_ROWS // _FOLDS
        for place, number in enumerate(fold):
            drawn = (place + random.integers(1, len(fold), _NEIGHBOUR_DRAWS)) % len(fold)
            image, similar = images[number], images[fold[drawn[(directions[drawn] @ scenes[place]).argmax()]]]
            borrowed = sorted(set(similar.tuples).difference(image.tuples))
            tuples = [*image.tuples, *borrowed]
            learnt = priors.features(tallies.vocabulary.rows(tuples), scenes[place])
            inputs = network_inputs(tuples, learnt, np.pad(image.evidence, ((0, len(borrowed)), (0, 0))))
            yield inputs, np.array([*image.is_hit, *map(References(image.truth).supports, borrowed)])
            if (room := room - len(tuples)) <= 0:
                break


def _fit_network(inputs: np.ndarray, labels: np.ndarray, seed: int) -> Network:
    mean, spread = inputs.mean(axis=0, dtype=float), inputs.std(axis=0, dtype=float)
    # An input that never varied, such as the area where there were no boxes, must have no effect later.
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6)
    standardised = ((inputs - mean) * scale).astype(np.float32)
    batch = min(_BATCH, len(inputs))
    model = MLPClassifier(
        (_UNITS,),
        alpha=_PENALTY * batch / len(inputs),
        batch_size=batch,
        learning_rate_init=_LEARNING_RATE,
        random_state=np.random.RandomState(seed),
    )
    history = []
    for _ in range(max(_MIN_EPOCHS, _MIN_STEPS * batch // len(inputs))):
        model.partial_fit(standardised, labels, classes=[False, True])
        history.append([weights.copy() for weights in (*model.coefs_, *model.intercepts_)])
    # The mean of the later epochs is free of the last steps' noise.
    later = zip(*history[len(history) // 2 :], strict=True)
    hidden, output, hidden_bias, output_bias = (np.mean(weights, axis=0) for weights in later)
    hidden = hidden * scale[:, None]
    arrays = hidden, hidden_bias - mean @ hidden, output[:, 0], output_bias
    return Network(*(array.astype(np.float32) for array in arrays))
