"""Counts what captions stated and references held, and derives a selector's priors from the counts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain, product
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_svd

from capscope.metrics.selection.priors import ANY, Priors, Vocabulary, patterns, scene_weights
from capscope.metrics.spice.graph import SceneTuple, senses

_MIN_PATTERN_IMAGES = 3
_MAX_PATTERNS = 50_000
_ENCODED, _DECODED = 2000, 5000
_SCENE_WIDTH = 96
_RIDGE = 2.0
_PSEUDO_COUNT = 4.0


class LabelledImage(NamedTuple):
    """The captions' distinct tuples, the evidence for each, and whether the references' tuples match it."""

    tuples: Sequence[SceneTuple]
    evidence: np.ndarray
    is_hit: np.ndarray
    truth: Sequence[SceneTuple]


class Tallies:
    """Tables with a row for each image and a column for each pattern of `vocabulary`."""

    def __init__(self, images: Sequence[LabelledImage]) -> None:
        self.vocabulary = vocabulary = _vocabulary(images)
        self.rows = rows = [vocabulary.rows(image.tuples) for image in images]
        # An object's record is its own tuple's: a wrong attribute does not count against it.
        is_object = np.array([False, *(len(pattern) == 1 for pattern in vocabulary.known)])
        counted = [np.column_stack([own[:, 0], own[:, 1:] * ~is_object[own[:, 1:]]]) for own in rows]
        self._stated = self._table(counted)
        self._hits = self._table([own[image.is_hit] for own, image in zip(counted, images, strict=True)])
        self._held = self._table(_held_patterns(images, vocabulary))
        weights = np.concatenate([scene_weights(image.evidence[:, 0]) for image in images])
        self._scenes = self._table([own[:, 0] for own in rows], weights)

    def priors(self, images: np.ndarray, seed: int) -> Priors:
        """What the images with these numbers teach."""
        held = self._held[images]
        trials, hits = self._stated[images].sum(axis=0), self._hits[images].sum(axis=0)
        mean = (hits.sum() + 1) / (trials.sum() + 2)
        tables = (
            np.log((hits + _PSEUDO_COUNT * mean) / (trials - hits + _PSEUDO_COUNT * (1 - mean))),
            np.log1p(trials),
            (held.sum(axis=0) + 1) / (len(images) + 2),
            *_scene_model(self._scenes[images][:, :_ENCODED], held[:, :_DECODED], seed),
        )
        return Priors(*(table.astype(np.float32) for table in tables))

    def _table(self, columns: Sequence[np.ndarray], values: np.ndarray | float = 1.0) -> sparse.csr_array:
        images = np.repeat(np.arange(len(columns)), [own.size for own in columns])
        flat = np.concatenate([own.ravel() for own in columns])
        shape = len(columns), len(self.vocabulary.known) + 1
        return sparse.csr_array(((flat > 0) * values, (images, flat)), shape=shape, dtype=np.float32)


def _vocabulary(images: Sequence[LabelledImage]) -> Vocabulary:
    counts = Counter[SceneTuple]()
    for image in images:
        counts.update(set(chain.from_iterable(map(patterns, (*image.tuples, *image.truth)))))
    common = [pattern for pattern, count in counts.items() if count >= _MIN_PATTERN_IMAGES]
    return Vocabulary(sorted(common, key=lambda pattern: (-counts[pattern], pattern))[:_MAX_PATTERNS])


def _held_patterns(images: Sequence[LabelledImage], vocabulary: Vocabulary) -> list[np.ndarray]:
    """For each image, the rows of the patterns that its references hold, in these words or in alike ones."""
    rows = {pattern: row for row, pattern in enumerate(vocabulary.known, 1)}
    terms = defaultdict(set)
    for pattern in vocabulary.known:
        for place, term in enumerate(pattern):
            for sense in senses(term):
                terms[len(pattern), place, sense].add(term)

    @cache
    def alike(kind: int, place: int, term: str) -> set[str]:
        return {ANY}.union(*(terms[kind, place, sense] for sense in senses(term)))

    @cache
    def held(scene_tuple: SceneTuple) -> list[int]:
        choices = [alike(len(scene_tuple), place, term) for place, term in enumerate(scene_tuple)]
        return list(filter(None, map(rows.get, product(*choices))))

    return [np.array(sorted(set(chain(*map(held, image.truth)))), dtype=int) for image in images]


def _scene_model(scenes: sparse.csr_array, held: sparse.csr_array, seed: int) -> tuple[np.ndarray, ...]:
    """A ridge regression of low rank, from what captions state to what references hold."""
    count, mean = scenes.shape[0], scenes.mean(axis=0)
    covariance = (scenes.T @ scenes).toarray() - count * np.outer(mean, mean)
    covariance[np.diag_indices_from(covariance)] += _RIDGE
    root = linalg.cholesky(covariance, lower=True)
    products = (scenes.T @ held).toarray() - count * np.outer(mean, held.mean(axis=0))
    whitened = linalg.solve_triangular(root, products, lower=True)
    left, strengths, right = randomized_svd(whitened, _SCENE_WIDTH, n_iter=2, random_state=seed)
    encoder = linalg.solve_triangular(root.T, left * strengths)
    return encoder, right.T, mean @ encoder
