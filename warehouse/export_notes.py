"""Which files an export has written, so that the next may replace those and no others."""

import json
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from capscope.base.storage import replacing


@dataclass
class Note:
    """One shard's. It is saved before its files appear, without their versions, and again afterwards.

    Attributes:
        key: names all that decides the files.
        size: of a single large file, by which it is known if the writer was killed before it could say more.
        replaces: the version of the file that was there, which may have the same size.
        shared: the files that were right already, and are somebody else's.
        unwritten: the kinds of file that its samples have, and its format cannot hold.
    """

    key: str
    files: dict[str, str | None]
    size: int | None = None
    replaces: str | None = None
    shared: dict[str, str] = field(default_factory=dict)
    count: int = 0
    losses: list[list[str]] = field(default_factory=list)
    unwritten: list[str] = field(default_factory=list)
    is_finished: bool = False
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def save(self, folder: Path) -> None:
        with replacing(folder / f"{self.name}.json") as temporary:
            temporary.write_text(json.dumps(vars(self)))

    def lines_file(self, folder: Path) -> Path:
        """Its rows of an imagefolder's metadata, each after the folder of its file and a tab."""
        return folder / f"{self.name}.jsonl"

    def remove(self, folder: Path) -> None:
        for file in (folder / f"{self.name}.json", self.lines_file(folder)):
            file.unlink(missing_ok=True)

    def own(self, present: Mapping[str, str]) -> set[str]:
        """Its files that are there as it wrote them."""
        return {
            name
            for name, version in self.files.items()
            if name in present and (present[name] == version if version else self._is_new(present[name]))
        }

    def _is_new(self, version: str) -> bool:
        return version != self.replaces and version.startswith(f"{self.size}:")

    def holds(self, present: Mapping[str, str]) -> bool:
        """Whether nothing of its shard is left to do."""
        is_whole = not self.losses and (self.is_finished or self.size is not None)
        are_shared = all(present.get(name) == version for name, version in self.shared.items())
        return is_whole and are_shared and len(self.own(present)) == len(self.files)


def notes_in(folder: Path) -> list[Note]:
    """A damaged one is passed over, so its files count as somebody else's."""
    notes = []
    for file in sorted(folder.glob("*.json")):
        with suppress(ValueError, TypeError):
            notes.append(Note(**json.loads(file.read_bytes())))
    return notes
