"""Keeps each answer from the moment that it arrives, so that no interruption makes it be asked for again."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from capscope.base.storage import hash_value
from capscope.models.answering.records import Question, Reply


@dataclass(frozen=True)
class Journal:
    """A file of JSON lines for each photo. Without its folders, it keeps nothing and locks nothing."""

    folder: Path | None = None
    locks: Path | None = None

    def read(self, photo: str) -> dict[str, list[Reply]]:
        """By the question's key."""
        found = {}
        with suppress(FileNotFoundError):
            for line in self._file(photo).read_bytes().splitlines() if self.folder else []:
                with suppress(ValueError, TypeError, KeyError):  # torn, or damaged
                    entry = json.loads(line)
                    if entry.pop("checksum", None) in (None, hash_value(entry)[:8]):
                        key = entry.pop("key")
                        found[key] = [Reply(**entry)]
        return found

    def keep(self, question: Question, reply: Reply) -> None:
        if self.folder is None:
            return
        entry = {"key": question.key} | {n: one for n, one in reply._asdict().items() if one is not None}
        entry["checksum"] = hash_value(entry)[:8]
        (file := self._file(question.photo)).parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab", buffering=0) as lines:
            lines.write(b"\n" + json.dumps(entry).encode())  # the break comes first, to end a torn line

    @contextmanager
    def holding(self, lock: str) -> Iterator[None]:
        """Between processes. `filelock` polls, which would leave a server idle between requests."""
        if self.locks is None:
            yield
            return
        descriptor = os.open(self.locks / f"{lock}.lock", os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def _file(self, photo: str) -> Path:
        assert self.folder is not None
        return self.folder / photo[:2] / f"{photo}.jsonl"
