"""Reads word vectors in GloVe's text format: a word and its numbers on each line."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from capscope.base.errors import InputError
from capscope.base.sources import open_sources

_MAX_WIDTH = 4096
_NUMBER = re.compile(r"-?[0-9]+\.[0-9]+(e-?[0-9]+)?")


def check_glove(path: Path) -> None:
    """Refuse a file that does not start as word vectors do, without reading the rest."""
    next(_entries(path))


def read_glove(path: Path, wanted: Collection[str]) -> dict[str, np.ndarray]:
    """The vectors of the lower-case words `wanted`. A word in capitals stands in for a missing one.

    The file may be gzipped or inside a zip archive, and may start with word2vec's line of counts.
    """
    wanted, vectors, exact = set(wanted), {}, set[str]()
    for number, word, values in _entries(path):
        lower = word.lower()
        if lower in wanted and lower not in exact and (word == lower or lower not in vectors):
            vectors[lower] = _vector(values, f"{path}, line {number}")
            if word == lower:
                exact.add(word)
    if not vectors:
        raise InputError(f"{path} has a vector for none of the captions' words")
    return vectors


def _entries(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    width = 0
    with open_sources(path) as sources:
        if len(sources) != 1:
            example = f", as in {sources[0]}" if sources else ""
            raise InputError(f"{path} holds {len(sources)} files: name one file of word vectors{example}")
        for number, line in sources[0].lines():
            fields = line.split()
            if not fields or (not width and len(fields) == 2 and "".join(fields).isdecimal()):
                continue
            if not width:
                width = len(_vector(fields[1:], f"{path}, line {number}"))
            if len(fields) == width and line[0].isspace():  # the word is itself a kind of space
                continue
            if len(fields) <= width or (len(fields) > width + 1 and _NUMBER.fullmatch(fields[-width - 1])):
                raise InputError(
                    f"{path}, line {number}: {len(fields) - 1} numbers, where others have {width}"
                )
            # Some of Common Crawl's words hold spaces, so the numbers are counted from the end.
            yield number, " ".join(fields[:-width]), fields[-width:]
    if not width:
        raise InputError(f"{path} holds no word vectors")


def _vector(values: list[str], place: str) -> np.ndarray:
    if len(values) > _MAX_WIDTH:
        raise InputError(f"{place}: more than the limit of {_MAX_WIDTH:,} numbers")
    try:
        with np.errstate(over="ignore"):
            vector = np.array(values, np.float32)
    except ValueError:
        vector = np.zeros(0, np.float32)
    if not len(vector) or not np.isfinite(vector).all():
        raise InputError(
            f"{place}: expected a word and then numbers, separated by spaces, as in GloVe's files"
        )
    return vector
