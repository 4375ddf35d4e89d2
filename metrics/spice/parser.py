"""Captions in, scene-graph tuples out."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from capscope.base.errors import InputError
from capscope.base.storage import current_hash
from capscope.metrics.spice.graph import SceneTuple
from capscope.metrics.spice.network import ROLES, Floats, Network
from capscope.metrics.spice.words import features, sentences, spell, verb_lemma

__all__ = ["parse_captions"]

SHIPPED = Path(__file__).parent / "data" / "parser.safetensors"
_VERSION = 1  # of the code around the weights
_BATCH_TOKENS = 2048
_MOST_THREADS = 4
# Doubtful tuples are kept: at even odds, references come out with fewer tuples than the official tool finds.
_MIN_LOG_ODDS = -1.25

Tuples = tuple[SceneTuple, ...]
Known = Mapping[tuple[str, ...], Tuples]  # by a sentence's tokens
NONE_KNOWN: Known = {}


def parse_captions(captions: Sequence[str]) -> list[tuple[SceneTuple, ...]]:
    """Each caption's sorted, distinct tuples: (object), (object, attribute), (subject, relation, object)."""
    return load_parser().parse(captions)


def load_parser(path: Path | None = None) -> "Parser":
    """With these weights, else those at `CAPSCOPE_PARSER`, else the shipped ones."""
    return _load(_weights(path), parser_signature(path))


def parser_signature(path: Path | None = None) -> str:
    return f"parser:{_VERSION}-{current_hash(_weights(path))[:12]}"


class Parser:
    """Reads tuples off a network's scores."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._features = {feature: index for index, feature in enumerate(network.vocabulary.features)}
        self._embed = lru_cache(maxsize=1 << 15)(self._embed_word)
        self._threads = ThreadpoolController()

    def parse(self, captions: Sequence[str], known: Known = NONE_KNOWN) -> list[Tuples]:
        """As `parse_captions`. The sentences that are `known` are not parsed again."""
        return list(map(united, self.parse_by_sentence(captions, known)))

    def parse_by_sentence(self, captions: Sequence[str], known: Known = NONE_KNOWN) -> list[list[Tuples]]:
        split = {caption: list(map(tuple, sentences(caption))) for caption in dict.fromkeys(captions)}
        found = self._parse_sentences({*chain.from_iterable(split.values())} - known.keys())
        return [[found[one] if one in found else known[one] for one in split[text]] for text in captions]

    def _parse_sentences(self, wanted: set[tuple[str, ...]]) -> dict[tuple[str, ...], Tuples]:
        if not wanted:
            return {}
        by_length = defaultdict(list)
        for tokens in wanted:
            by_length[len(tokens)].append(tokens)
        batches = [
            group[start : start + _BATCH_TOKENS // length]
            for length, group in by_length.items()
            for start in range(0, len(group), _BATCH_TOKENS // length)
        ]
        # The products are too small for BLAS's threads, so the cores that it was given take whole batches.
        blas = self._threads.select(user_api="blas")
        cores = min([_MOST_THREADS, *(library["num_threads"] for library in blas.info())])
        with blas.limit(limits=1), ThreadPoolExecutor(cores) as pool:
            parses = chain.from_iterable(pool.map(self._parse_batch, batches))
            return dict(zip(chain(*batches), parses, strict=True))

    def _embed_word(self, word: str) -> Floats:
        return self._network.embed(np.array([self._features.get(feature, 0) for feature in features(word)]))

    def _parse_batch(self, batch: Sequence[Sequence[str]]) -> list[Tuples]:
        network = self._network
        states = network.encode(
            np.array([list(map(self._embed, words)) for words in zip(*batch, strict=True)])
        )
        scores = {role: network.tags(states, role) for role in ROLES}
        is_object, is_attribute = (_is_tagged(scores[role]) for role in ("object", "attribute"))
        choices = {role: (scores[role][:, :, 1:].argmax(axis=2) + 1).tolist() for role in ROLES}

        def term(role: str, row: int, place: int) -> str:
            return spell(network.vocabulary.templates[role][choices[role][row][place]], batch[row], place)

        objects = {(row, place): term("object", row, place) for row, place in np.argwhere(is_object).tolist()}
        tuples: list[list[SceneTuple]] = [[] for _ in batch]
        for (row, _), name in objects.items():
            tuples[row].append((name,))

        rows, heads, others = np.nonzero(is_object[:, :, None] & (is_object | is_attribute)[:, None, :])
        pairs = network.pairs(states, rows, heads, others)
        attribute_odds, relation_odds = network.edges(pairs).T
        chosen = (attribute_odds > _MIN_LOG_ODDS) & is_attribute[rows, others] & (heads != others)
        for row, head, other in np.column_stack([rows, heads, others])[chosen].tolist():
            tuples[row].append((objects[row, head], term("attribute", row, other)))

        # A doubtful relation gives way to a likelier one in the other direction.
        bar = np.full((*is_object.shape, is_object.shape[1]), _MIN_LOG_ODDS)
        bar[rows, others, heads] = relation_odds.clip(_MIN_LOG_ODDS, 0)
        chosen = (relation_odds > bar[rows, heads, others]) & is_object[rows, others]
        related = rows[chosen], heads[chosen], others[chosen]
        pointers = network.pointers(states, pairs[chosen], *related).argmax(axis=2)
        for row, head, other, verb, link in np.column_stack([*related, pointers]).tolist():
            words = [verb_lemma(batch[row][verb])] if verb < len(batch[row]) else []
            if link < len(batch[row]) and link != verb:
                words.append(term("link", row, link))
            if words[1:] == ["have"]:  # a possessive is a whole relation, never a verb's preposition
                del words[1]
            if words:
                tuples[row].append((objects[row, head], " ".join(words), objects[row, other]))
        return [tuple(sorted({*own})) for own in tuples]


def united(parses: Sequence[Tuples]) -> Tuples:
    """A text's tuples, given its sentences'."""
    return parses[0] if len(parses) == 1 else tuple(sorted(set().union(*parses)))


def _is_tagged(scores: Floats) -> np.ndarray:
    return scores[:, :, 1:].max(axis=2) - scores[:, :, 0] > _MIN_LOG_ODDS


def _weights(path: Path | None) -> Path:
    path = Path(path or os.environ.get("CAPSCOPE_PARSER") or SHIPPED).expanduser()
    if not path.is_file():
        raise InputError(f"no parser weights at {path}; CAPSCOPE_PARSER must name a file, or be unset")
    return path


@lru_cache(maxsize=2)
def _load(path: Path, _signature: str) -> Parser:
    return Parser(Network.load(path))
