"""Streams the captions that a model was trained on."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from capscope.formats.readers.files import read_records
from capscope.formats.readers.reading import Reading
from capscope.formats.readers.sources import open_sources
from capscope.formats.records import Rejection

__all__ = ["read_corpus"]


class Corpus:
    """Captions as written. Each iteration reads the file again and renews `rejected` and `warnings`."""

    def __init__(
        self,
        path: Path,
        columns: Mapping[str, str] | None,
        split: str | None,
        where: Mapping[str, str] | None,
    ) -> None:
        self.path = path
        self.rejected: list[Rejection] = []
        self.warnings: list[str] = []
        self._columns, self._split, self._where = columns, split, where

    def __iter__(self) -> Iterator[str]:
        reading = Reading("corpus", self._columns, where=self._where)
        self.rejected, self.warnings = reading.rejected, reading.warnings
        splits = set()
        for record in read_records(self.path, reading):
            splits.add(record.split)
            if self._split in (None, record.split):
                for caption in record.captions:
                    yield caption[0]
        reading.check_split(splits, self._split, self.path)


def read_corpus(
    path: Path,
    *,
    columns: Mapping[str, str] | None = None,
    split: str | None = None,
    where: Mapping[str, str] | None = None,
) -> Corpus:
    """A text file of one caption a line, or references in any layout. A missing file is refused at once."""
    with open_sources(path):
        return Corpus(path, columns, split, where)
