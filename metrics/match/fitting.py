"""Fitting a calibration, by telling a photo's own caption from swapped and altered ones."""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.optimize import minimize
from sklearn.metrics import precision_recall_curve, roc_auc_score

from capscope.base.errors import InputError
from capscope.base.storage import hash_file
from capscope.formats.images import read_image
from capscope.formats.records import ImageEntry
from capscope.formats.text import words
from capscope.metrics.chair.mentions import find_mentions
from capscope.metrics.chair.vocabulary import word_list
from capscope.metrics.claims.word_classes import COLOURS
from capscope.metrics.match.calibration import Calibration
from capscope.metrics.match.embeddings import Embeddings
from capscope.metrics.match.evidence import Evidence, stems
from capscope.metrics.match.meanings import Meanings
from capscope.metrics.match.source import ModelSource
from capscope.metrics.spice.parser import parse_captions

KINDS = ("own", "swapped", "swapped_alike", "altered")
_WRONGNESS = {"own": 0, "altered": 1, "swapped_alike": 2, "swapped": 3}
_PAIRS = 200_000
_FEWEST_PHOTOS = 12
_HELD_OUT_SHARE = 1 / 3
_PRECISION = 0.9
_COLOUR = re.compile(rf"\b(?:{'|'.join(sorted(COLOURS))})\b", re.IGNORECASE)
_PLAIN_COLOURS = ("blue", "green", "pink", "purple", "red", "yellow")


class _Example(NamedTuple):
    photo: int
    kind: str
    text: str


def fit(images: Sequence[ImageEntry], photo_count: int, model: str, embeddings: Embeddings) -> Calibration:
    """Words' rarity comes from all the images, and the rest from a seeded sample, a third held out."""
    usable = [image for image in images if len(image.references) > 1]
    if min(len(usable), photo_count) < _FEWEST_PHOTOS:
        raise InputError(f"fitting needs at least {_FEWEST_PHOTOS} photos that have two references or more")
    counts = Counter(
        stem for one in usable for stem in {s for text in one.references for s in stems(text.text)}
    )
    bare = Calibration(model, [], 0, {}, len(usable), {stem: n for stem, n in counts.items() if n > 1})
    draws = random.Random(0)
    chosen = draws.sample(usable, min(photo_count, len(usable)))
    texts = [draws.sample([one.text for one in image.references], len(image.references)) for image in chosen]
    first_held = round(len(chosen) * (1 - _HELD_OUT_SHARE))
    parts = (range(first_held), range(first_held, len(chosen)))
    examples = [one for part in parts for one in _examples(texts, part, draws)]
    features = _features(examples, chosen, texts, bare, embeddings)
    kinds = np.array([one.kind for one in examples])
    is_held, is_wrong = np.array([one.photo >= first_held for one in examples]), kinds != "own"
    shares = np.where(is_wrong, 1 / (len(KINDS) - 1), 1)  # as many wrong texts as right ones
    weights = _ranking_weights(features[~is_held], np.array(list(map(_WRONGNESS.get, kinds[~is_held]))))
    precisions, _, cuts = precision_recall_curve(
        is_wrong[~is_held], -features[~is_held, 0], sample_weight=shares[~is_held]
    )
    threshold = -float(cuts[np.argmax(precisions[:-1] >= min(_PRECISION, precisions[:-1].max()))])
    figures = _figures(features[is_held], kinds[is_held], shares[is_held], weights, threshold)
    fewest, most = np.percentile(
        [len(words(one.text)) for image in usable for one in image.references], (1, 99)
    )
    return replace(
        bare,
        word_range=[math.ceil(fewest / 2), int(most * 1.5)],
        weights=weights[1:].round(5).tolist(),
        threshold=round(threshold, 5),
        held_out=figures,
    )


def _ranking_weights(features: np.ndarray, wrongness: np.ndarray) -> np.ndarray:
    """Those that best order pairs of texts by how wrong they are. The measures are much alike, and would
    otherwise offset one another with weights below 0.
    """
    spread = features.std(axis=0) + 1e-9
    first, second = np.random.default_rng(0).integers(len(features), size=(2, _PAIRS))
    leads = ((features[first] - features[second]) / spread)[wrongness[first] < wrongness[second]]
    bounds = [(1e-3, None), *[(0, None)] * (features.shape[1] - 1)]
    fitted = minimize(lambda one: np.logaddexp(0, -leads @ one).mean(), np.ones(len(spread)), bounds=bounds).x
    return fitted / spread / (fitted[0] / spread[0])


def _examples(texts: list[list[str]], photos: range, draws: random.Random) -> Iterator[_Example]:
    """A photo's first text is its own caption, and the others are its references."""
    named = {
        photo: {one.object for text in texts[photo] for one in find_mentions(text, is_corrected=True).found}
        for photo in photos
    }
    showing = defaultdict(list)
    for photo in photos:
        for name in named[photo] - {"person"}:
            showing[name].append(photo)
    for photo in photos:
        others = [other for other in photos if other != photo]
        alike = sorted({other for name in named[photo] for other in showing[name]} - {photo})
        yield _Example(photo, "own", texts[photo][0])
        yield _Example(photo, "swapped", texts[draws.choice(others)][0])
        yield _Example(photo, "swapped_alike", texts[draws.choice(alike or others)][0])
        if altered := _altered(texts[photo][0], named[photo], draws):
            yield _Example(photo, "altered", altered)


def _altered(text: str, present: set[str], draws: random.Random) -> str | None:
    """With another object in the place of one that it names, or another colour."""
    absent = sorted(set(word_list().values()) - present)
    changes = [(one.start, one.end, absent) for one in find_mentions(text, is_corrected=True).found]
    unnamed = [colour for colour in _PLAIN_COLOURS if colour not in text.lower()]
    changes += [(*colour.span(), unnamed) for colour in _COLOUR.finditer(text) if unnamed]
    if not changes:
        return None
    start, end, others = draws.choice(changes)
    return text[:start] + draws.choice(others) + text[end:]


def _features(
    examples: list[_Example],
    images: list[ImageEntry],
    texts: list[list[str]],
    bare: Calibration,
    model: Embeddings,
) -> np.ndarray:
    paths = [image.path for image in images if image.path]
    names = list(map(hash_file, paths))
    openers = {
        name: partial(lambda at: Image.fromarray(read_image(at)), path)
        for name, path in zip(names, paths, strict=True)
    }
    photos = model.regions([(name, None) for name in names], openers)
    vectors = model.texts(one.text for one in examples)
    every = list({*vectors, *(text for own in texts for text in own)})
    parses = dict(zip(every, parse_captions(every), strict=True))
    meanings = Meanings(ModelSource.of_text_model()).of(every)
    evidence = [Evidence(own[1:], parses, bare.rarity, meanings) for own in texts]
    return np.array(
        [
            [(vectors[text] @ photos[names[at], None]).max(), *evidence[at].measures(text)]
            for at, _, text in examples
        ]
    )


def _figures(
    features: np.ndarray, kinds: np.ndarray, shares: np.ndarray, weights: np.ndarray, threshold: float
) -> dict[str, float]:
    is_wrong, is_flagged = kinds != "own", features[:, 0] < threshold
    figures = {
        "photos": (~is_wrong).sum(),
        "precision": shares[is_flagged & is_wrong].sum() / max(shares[is_flagged].sum(), 1e-9),
        "recall": is_flagged[is_wrong].mean(),
        **{f"flagged_{kind}": is_flagged[kinds == kind].mean() for kind in KINDS if kind in kinds},
        "auc_image_match": roc_auc_score(~is_wrong, features[:, 0]),
        "auc_ref_image_match": roc_auc_score(~is_wrong, features @ weights),
    }
    return {name: round(float(value), 4) for name, value in figures.items()}
