"""Streams the captions that a model was trained on."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from capscope.base.errors import InputError
from capscope.base.sources import open_sources
from capscope.formats.readers.files import read_records
from capscope.formats.readers.reading import Reading
from capscope.formats.records import Rejection
from capscope.formats.splits import is_wanted, left_out

__all__ = ["read_corpus"]


class Corpus:
    """Each iteration reads the file again, and renews `rejected` and `warnings`."""

    def __init__(
        self,
        path: Path,
        columns: Mapping[str, str] | None,
        split: str | None,
        where: Mapping[str, str] | None,
        is_raw: bool,
    ) -> None:
        self.path, self._is_raw = path, is_raw
        self.rejected: list[Rejection] = []
        self.warnings: list[str] = []
        self._columns, self._split, self._where = columns, split, where

    def __iter__(self) -> Iterator[str]:
        reading = Reading("corpus", self._columns, where=self._where)
        reading.is_raw = self._is_raw
        self.rejected, self.warnings = reading.rejected, reading.warnings
        with_captions, apart, has_captions = set[str | None](), set[str | None](), False
        for record in read_records(self.path, reading):
            (with_captions if record.captions else apart).add(record.split)
            if is_wanted(record.split, self._split):
                has_captions = has_captions or bool(record.captions)
                yield from (caption[0] for caption in record.captions)
        if with_captions == {None} and len(apart - {None}) > 1:
            raise InputError(
                f"{self.path}: it states the splits of its images and not of its captions: "
                "choose one as in --training-where split=train"
            )
        found = with_captions | apart
        if self._split is not None:
            reading.check_split(found, self._split, self.path)
        elif others := left_out(found, self.path, "--training-split", has_unnamed=None in with_captions):
            self.warnings.append(
                f"{self.path}: the splits {', '.join(others)} are no training captions, and were left out"
            )
        elif not has_captions and (only := next(filter(None, found), None)):
            yield from Corpus(self.path, self._columns, only, self._where, self._is_raw)


def read_corpus(
    path: Path,
    *,
    columns: Mapping[str, str] | None = None,
    split: str | None = None,
    where: Mapping[str, str] | None = None,
    raw: bool = False,
) -> Corpus:
    """A text file of one caption a line, or references in any layout. A missing file is refused at once.

    Args:
        split: names joined by commas. By default the training splits: train, and Karpathy's restval.
        raw: keep tags, special tokens and boxes in the texts.
    """
    with open_sources(path):
        return Corpus(path, columns, split, where, raw)
