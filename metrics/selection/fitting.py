"""Fits a selector to a model's captions and their images' references."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain, product
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from capscope.formats.errors import InputError
from capscope.metrics.selection.coverage import Coverage
from capscope.metrics.selection.evidence import support
from capscope.metrics.selection.examples import Example
from capscope.metrics.selection.priors import ANY, Priors, Vocabulary, patterns, scene_weights
from capscope.metrics.selection.selector import Selector, tuple_features
from capscope.metrics.spice.graph import SceneTuple, senses
from capscope.metrics.spice.scoring import References

MIN_IMAGES = 20
_FOLDS = 5
_MIN_PATTERN_IMAGES = 3
_MAX_PATTERNS = 50_000
_ENCODED, _DECODED = 2000, 5000
_SCENE_WIDTH = 96
_RIDGE = 2.0
_PSEUDO_COUNT = 4.0


class _Tallies(NamedTuple):
    """A row for each image and a column for each pattern."""

    stated: sparse.csr_array  # how many of the captions' tuples have the pattern
    hits: sparse.csr_array  # how many of those the references hold
    held: sparse.csr_array  # whether the references hold it, stated or not
    scenes: sparse.csr_array


def fit_selector(examples: Sequence[Example], *, seed: int = 0) -> Selector:
    """Learn the priors, and how to weigh them against the evidence in an image's own captions."""
    examples = [example for example in examples if example.truth and any(example.tuples)]
    if len(examples) < MIN_IMAGES:
        raise InputError(
            f"fitting a selector takes {MIN_IMAGES} images with English captions and references, "
            f"and there are {len(examples)}"
        )
    coverages = [Coverage(example.tuples) for example in examples]
    labels, sizes = [], []
    for example, coverage in zip(examples, coverages, strict=True):
        references = References(example.truth)
        labels.append(np.array(list(map(references.supports, coverage.tuples))))
        sizes.append(references.counts(()).fn)
    if len(np.unique(np.concatenate(labels))) < 2:
        raise InputError(
            "the references hold all of the captions' tuples or none, so there is nothing to learn"
        )
    vocabulary = _vocabulary(examples, coverages)
    tallies = _tallies(examples, coverages, labels, vocabulary)

    # An image's features come from priors that have not seen it, as they will in use.
    folds = np.random.default_rng(seed).permutation(len(examples)) % _FOLDS
    priors = [_priors(tallies, np.flatnonzero(folds != fold), seed) for fold in range(_FOLDS)]
    features = [
        tuple_features(example.captions, coverage, vocabulary, priors[fold])
        for example, coverage, fold in zip(examples, coverages, folds, strict=True)
    ]
    kinds = np.array([len(scene_tuple) for coverage in coverages for scene_tuple in coverage.tuples])
    weights = _regressions(np.vstack(features), np.concatenate(labels), kinds)
    return Selector(
        vocabulary, _priors(tallies, np.arange(len(examples)), seed), weights, float(np.mean(sizes))
    )


def _vocabulary(examples: Sequence[Example], coverages: list[Coverage]) -> Vocabulary:
    images = Counter[SceneTuple]()
    for example, coverage in zip(examples, coverages, strict=True):
        images.update(set(chain.from_iterable(map(patterns, (*coverage.tuples, *example.truth)))))
    common = [pattern for pattern, count in images.items() if count >= _MIN_PATTERN_IMAGES]
    return Vocabulary(sorted(common, key=lambda pattern: (-images[pattern], pattern))[:_MAX_PATTERNS])


def _tallies(
    examples: Sequence[Example], coverages: list[Coverage], labels: list[np.ndarray], vocabulary: Vocabulary
) -> _Tallies:
    def table(columns: Sequence[np.ndarray], values: Sequence[np.ndarray] | None = None) -> sparse.csr_array:
        images = np.repeat(np.arange(len(columns)), [own.size for own in columns])
        flat = np.concatenate([own.ravel() for own in columns])
        cells = (flat > 0) * (1 if values is None else np.concatenate(values))
        shape = len(columns), len(vocabulary.known) + 1
        return sparse.csr_array((cells.astype(np.float32), (images, flat)), shape=shape)

    rows = [vocabulary.rows(coverage.tuples) for coverage in coverages]
    # A tuple counts towards its objects' patterns only as those objects' own tuples.
    is_object = np.array([False, *(len(pattern) == 1 for pattern in vocabulary.known)])
    counted = [np.column_stack([own[:, 0], own[:, 1:] * ~is_object[own[:, 1:]]]) for own in rows]
    return _Tallies(
        table(counted),
        table([own[is_hit] for own, is_hit in zip(counted, labels, strict=True)]),
        table(_held_patterns(examples, vocabulary)),
        table([own[:, 0] for own in rows], [scene_weights(support(c.states)) for c in coverages]),
    )


def _held_patterns(examples: Sequence[Example], vocabulary: Vocabulary) -> list[np.ndarray]:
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

    return [np.array(sorted(set(chain(*map(held, example.truth)))), dtype=int) for example in examples]


def _priors(tallies: _Tallies, images: np.ndarray, seed: int) -> Priors:
    stated, hits, held, scenes = (table[images] for table in tallies)
    trials, successes = stated.sum(axis=0), hits.sum(axis=0)
    mean = (successes.sum() + 1) / (trials.sum() + 2)
    tables = (
        np.log((successes + _PSEUDO_COUNT * mean) / (trials - successes + _PSEUDO_COUNT * (1 - mean))),
        np.log1p(trials),
        (held.sum(axis=0) + 1) / (len(images) + 2),
        *_scene_model(scenes[:, :_ENCODED], held[:, :_DECODED], seed),
    )
    return Priors(*(table.astype(np.float32) for table in tables))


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


def _regressions(features: np.ndarray, labels: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    weights = np.zeros((3, features.shape[1] + 1))
    for kind, own in enumerate(weights, 1):
        inputs, outcomes = features[kinds == kind], labels[kinds == kind]
        if outcomes.any() and not outcomes.all():
            model = LogisticRegression(C=0.1, solver="newton-cholesky").fit(inputs, outcomes)
            own[:] = *model.coef_[0], *model.intercept_
        else:
            own[-1] = np.log((outcomes.sum() + 1) / ((~outcomes).sum() + 1))
    return weights
