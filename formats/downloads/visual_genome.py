"""Visual Genome's phrases as the original DenseCap was trained on them."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from capscope.base.errors import InputError
from capscope.formats.readers.files import read_records
from capscope.formats.readers.reading import Reading
from capscope.formats.records import Rejection
from capscope.formats.text import MAX_PHRASE_WORDS, UNKNOWN, words

_MIN_WORD_COUNT = 15


class DenseCapCorpus:
    """One split's phrases of at most 15 words, with <UNK> for the words outside the vocabulary.

    Without a vocabulary, it is rebuilt as the original built it: the words seen 15 times in all splits.
    """

    def __init__(self, regions: Path, splits: Path, split: str, vocabulary: Collection[str] | None) -> None:
        try:
            self._splits = {name: set(map(str, ids)) for name, ids in json.loads(splits.read_bytes()).items()}
        except (ValueError, TypeError, AttributeError):
            raise InputError(
                f"{splits} is not DenseCap's split file: delete it to download it again"
            ) from None
        if split not in self._splits:
            raise InputError(f"--training-split {split}: DenseCap's splits are {', '.join(self._splits)}")
        self._regions, self._split, self._vocabulary = regions, split, vocabulary
        self.rejected: list[Rejection] = []

    def __iter__(self) -> Iterator[str]:
        known = set(self._frequent_words() if self._vocabulary is None else self._vocabulary)
        for phrase in self._phrases(self._splits[self._split]):
            yield " ".join(word if word in known else UNKNOWN for word in phrase)

    def _frequent_words(self) -> list[str]:
        counts = Counter(
            word for phrase in self._phrases(set().union(*self._splits.values())) for word in phrase
        )
        return [word for word, count in counts.items() if count >= _MIN_WORD_COUNT]

    def _phrases(self, image_ids: set[str]) -> Iterator[list[str]]:
        reading = Reading("references", None)
        self.rejected = reading.rejected
        for record in read_records(self._regions, reading):
            if record.name.own_id in image_ids:
                phrases = (words(caption[0]) for caption in record.captions)
                yield from (phrase for phrase in phrases if len(phrase) <= MAX_PHRASE_WORDS)
