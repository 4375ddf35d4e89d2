"""Claims and SPICE's tuples against the scene graphs of DiscoSG's paragraphs."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from capscope.metrics.claims.extraction import find_claims
from capscope.metrics.spice.graph import SceneTuple
from capscope.metrics.spice.parser import load_parser
from capscope.metrics.spice.words import noun_lemma, verb_lemma

# The rules were written with the others in view, and these only measure them.
HELD_OUT = slice(200, 300)


def paragraphs(data: Path) -> list[tuple[str, set[SceneTuple]]]:
    items = json.loads((data / "paragraphs" / "discosg_train_300.json").read_bytes())
    return [(item["caption"], comparable(_tuples(item["scene_graph"]))) for item in items]


def comparable(tuples: Iterable[SceneTuple]) -> set[SceneTuple]:
    """A compound's last word is the object and its others are attributes. Inflections are stripped."""
    found: set[SceneTuple] = set()
    for one in tuples:
        heads = []
        for *others, last in (term.lower().split() for term in one[::2]):
            heads.append(noun_lemma(last))
            found |= {(heads[-1],), *((heads[-1], _stem(word)) for word in others)}
        if len(one) > 1:
            found.add((heads[0], " ".join(map(_stem, one[1].lower().split())), *heads[1:]))
    return found


def agreement(found: Iterable[Iterable[SceneTuple]], gold: Iterable[set[SceneTuple]]) -> list[float]:
    """Mean precision, recall and F over the texts, in per cent."""
    rows = []
    for own, right in zip(map(comparable, found), gold, strict=True):
        shared = len(own & right)
        rows.append((shared / max(1, len(own)), shared / len(right), 2 * shared / (len(own) + len(right))))
    return (100 * np.mean(rows, axis=0)).tolist()


def _tuples(graph: str) -> Iterator[SceneTuple]:
    for bracket in re.findall(r"\(([^()]*)\)", graph):
        terms = [term.strip() for term in bracket.split(",") if term.strip()]
        if len(terms) == 3 and terms[1] == "is":
            del terms[1]
        if terms:
            yield tuple(terms) if len(terms) < 4 else (terms[0], " ".join(terms[1:-1]), terms[-1])


def _stem(word: str) -> str:
    return verb_lemma(noun_lemma(word))


def held_out_agreement(data: Path) -> dict[str, list[float]]:
    texts, gold = zip(*paragraphs(data)[HELD_OUT], strict=True)
    claims = [chain(*sentences) for sentences in find_claims(texts, load_parser())]
    return {"claims": agreement(claims, gold), "SPICE's tuples": agreement(load_parser().parse(texts), gold)}
