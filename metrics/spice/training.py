"""Training the parser, and measuring it against gold graphs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch

from capscope.base.errors import InputError
from capscope.metrics.spice.examples import (
    PLAIN_TEMPLATES,
    Example,
    align,
    read_factual,
    read_sentences,
)
from capscope.metrics.spice.graph import SceneTuple
from capscope.metrics.spice.learner import Batch, Learner
from capscope.metrics.spice.network import ROLES, Indices, Vocabulary
from capscope.metrics.spice.parser import Parser
from capscope.metrics.spice.words import features, noun_lemma, verb_lemma

EPOCHS = 8

_BATCH_TOKENS = 640
_LEARNING_RATE = 8e-3
_WEIGHT_DECAY = 0.05
_WORD_DROPOUT = 0.08
_MIN_FEATURE_COUNT = 2
_MIN_TEMPLATE_COUNT = 6
_UNSUPERVISED = -100  # cross_entropy skips it


class _Encoded(NamedTuple):
    features: Indices
    tags: Indices
    pairs: Indices


def train_parser(
    factual: Path,
    out: Path,
    *,
    sentences: Path | None = None,
    epochs: int = EPOCHS,
    seed: int = 0,
    on_epoch: Callable[[int, int, float], None] | None = None,
) -> dict[str, float]:
    """Train on `train.csv`, write the weights to `out`, and return the figures on `dev.csv`.

    Args:
        factual: a folder with FACTUAL's `train.csv` and `dev.csv`.
        out: the file to write; `CAPSCOPE_PARSER` can then name it.
        sentences: more examples, as JSON Lines of `caption` and `tuples`.
        epochs: passes over the examples.
        seed: fixes the first weights and the order of the examples.
        on_epoch: called with the epochs done, the epochs in all, and the mean loss per sentence.
    """
    if epochs < 1:
        raise InputError(f"epochs must be at least 1, not {epochs}")
    if out.is_dir():
        raise InputError(f"{out} is a folder; name a file for the weights")
    labelled = read_factual(factual / "train.csv") + (read_sentences(sentences) if sentences else [])
    dev = read_factual(factual / "dev.csv")
    if not dev:
        raise InputError(f"{factual / 'dev.csv'} has no rows")
    examples = [example for caption, tuples in labelled if (example := align(caption, tuples))]
    if not examples:
        raise InputError(f"{factual / 'train.csv'} has no graph whose objects are in its caption")

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        learner = Learner(_vocabulary(examples))
        for epoch, loss in enumerate(_fit(learner, examples, epochs, np.random.default_rng(seed)), 1):
            if on_epoch:
                on_epoch(epoch, epochs, loss)
    network = learner.export()
    network.save(out)
    captions, gold = zip(*dev, strict=True)
    return {
        "tuple_f": fmean(map(tuple_f, Parser(network).parse(captions), gold)),
        "examples": len(examples),
        "unaligned_examples": len(labelled) - len(examples),
    }


def tuple_f(parsed: Iterable[SceneTuple], gold: Iterable[SceneTuple]) -> float:
    """F1, from 0 to 100, between two graphs whose lemmas are matched exactly."""
    ours, theirs = ({_lemmatise(one) for one in tuples} for tuples in (parsed, gold))
    return 200 * len(ours & theirs) / (len(ours) + len(theirs)) if ours or theirs else 100.0


def _lemmatise(scene_tuple: SceneTuple) -> SceneTuple:
    if len(scene_tuple) == 1:
        return scene_tuple
    label = " ".join(verb_lemma(noun_lemma(word)) for word in scene_tuple[1].split())
    return (scene_tuple[0], label, *scene_tuple[2:])


def _vocabulary(examples: Sequence[Example]) -> Vocabulary:
    counts: Counter[str] = Counter()
    for word, count in Counter(token for example in examples for token in example.tokens).items():
        counts.update(dict.fromkeys(features(word), count))
    templates = {}
    for role, plain in PLAIN_TEMPLATES.items():
        uses = Counter(template for example in examples for template in example.tags[role].values())
        common = {template for template, count in uses.items() if count >= _MIN_TEMPLATE_COUNT}
        templates[role] = ["", plain, *sorted(common - {plain})]
    return Vocabulary(["", *sorted(name for name in counts if counts[name] >= _MIN_FEATURE_COUNT)], templates)


def _encode(examples: Sequence[Example], vocabulary: Vocabulary) -> Iterator[_Encoded]:
    known = {feature: index for index, feature in enumerate(vocabulary.features)}
    words = {token for example in examples for token in example.tokens}
    word_features = {word: [known.get(feature, 0) for feature in features(word)] for word in words}
    templates = [{name: index for index, name in enumerate(vocabulary.templates[role])} for role in ROLES]
    for example in examples:
        length = len(example.tokens)
        # Pointers decide which token is a link, so its template matters only where it is one.
        tags = np.full((length, len(ROLES)), [_UNSUPERVISED if role == "link" else 0 for role in ROLES])
        for index, role in enumerate(ROLES):
            for place, template in example.tags[role].items():
                tags[place, index] = templates[index].get(template, 1)
        pairs = []
        for head in sorted(example.tags["object"]):
            for other in sorted(example.tags["object"] | example.tags["attribute"]):
                pair = (head, other)
                pointers = [place % (length + 1) for place in example.relations.get(pair, (-1, -1))]
                pairs.append([*pair, pair in example.attributes, pair in example.relations, *pointers])
        yield _Encoded(np.array([word_features[token] for token in example.tokens]), tags, np.array(pairs))


def _batches(groups: Iterable[list[_Encoded]], random: np.random.Generator) -> list[list[_Encoded]]:
    batches = []
    for group in groups:
        count = -(-len(group) * len(group[0].tags) // _BATCH_TOKENS)
        batches += [
            [group[i] for i in part] for part in np.array_split(random.permutation(len(group)), count)
        ]
    return [batches[index] for index in random.permutation(len(batches))]


def _collate(batch: list[_Encoded], random: np.random.Generator) -> Batch:
    word_features, tags, pairs = zip(*batch, strict=True)
    stacked = np.stack(word_features)
    stacked[random.random(stacked.shape[:2]) < _WORD_DROPOUT, 0] = 0  # practice for unknown words
    rows = np.repeat(np.arange(len(batch)), list(map(len, pairs)))
    return Batch(*map(torch.from_numpy, (stacked, np.stack(tags), np.column_stack([rows, np.vstack(pairs)]))))


def _fit(
    learner: Learner, examples: Sequence[Example], epochs: int, random: np.random.Generator
) -> Iterator[float]:
    by_length = defaultdict(list)
    for encoded in _encode(examples, learner.vocabulary):
        by_length[len(encoded.tags)].append(encoded)
    plan = [_batches(by_length.values(), random) for _ in range(epochs)]
    steps = sum(map(len, plan))
    optimiser = torch.optim.AdamW(
        learner.parameters(), _LEARNING_RATE, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.03 * steps), 1 - step / steps)
    )
    for batches in plan:
        total = 0.0
        for batch in batches:
            loss = learner(_collate(batch, random))
            optimiser.zero_grad()
            (loss / _BATCH_TOKENS).backward()
            torch.nn.utils.clip_grad_norm_(learner.parameters(), 1.0, foreach=True)
            optimiser.step()
            schedule.step()
            total += loss.item()
        yield total / len(examples)
