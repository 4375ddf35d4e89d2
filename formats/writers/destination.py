"""The folder that an export writes to, on a disk or at a URL. A file appears there whole or not at all."""

import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

from capscope.base.errors import InputError, RemoteError
from capscope.base.remote import RemotePath
from capscope.base.storage import TEMPORARY_SUFFIX

_LEFT_BEHIND = re.compile(rf"\.[0-9a-f]{{32}}{re.escape(TEMPORARY_SUFFIX)}")
_REQUESTS_AT_ONCE = 16
_Given = TypeVar("_Given")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Destination:
    """Files are named by their path below `folder`. With `only`, that one file is all that counts."""

    folder: Path
    only: str | None = None

    def refuse_unwritable(self) -> None:
        trial = self.folder / _temporary_name()
        try:
            if not isinstance(self.folder, RemotePath):
                self.folder.mkdir(parents=True, exist_ok=True)
            trial.write_bytes(b"")
        except OSError as error:
            raise InputError(
                f"--out {self.folder / (self.only or '')} cannot be written: {error.strerror}"
            ) from None
        with suppress(RemoteError):  # a key may be allowed to write, and not to delete
            trial.unlink()

    def versions(self) -> dict[str, str]:
        """Of each file that is there. Those that a killed export left half written are removed."""
        if self.only:
            return {self.only: self.version(self.only)} if (self.folder / self.only).exists() else {}
        found = {}
        for name, version in self._listed():
            if not _LEFT_BEHIND.fullmatch(name.rpartition("/")[2]):
                found[name] = version
            elif not isinstance(self.folder, RemotePath):
                self.remove(name)
        return found

    def version(self, name: str) -> str:
        """Its size comes first."""
        file = self.folder / name
        return file.version() if isinstance(file, RemotePath) else _local_version(file.stat())

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        """How the path of a file in it begins, also without links."""
        return tuple({f"{one}/" for one in (self.folder, self.folder.resolve())})

    def is_at(self, name: str, path: str) -> bool:
        return any(start + name == path for start in self.spellings)

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def write(self, name: str, content: bytes) -> None:
        """For small files, of which there may be millions: none waits for the disk."""
        if isinstance(file := self.folder / name, RemotePath):
            file.write_bytes(content)
            return
        if "/" in name:
            file.parent.mkdir(parents=True, exist_ok=True)
        (temporary := file.with_name(_temporary_name())).write_bytes(content)
        temporary.replace(file)

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def _listed(self) -> Iterator[tuple[str, str]]:
        start = len(str(self.folder).rstrip("/")) + 1
        if isinstance(self.folder, RemotePath):
            with suppress(FileNotFoundError):
                yield from ((str(file)[start:], file.version()) for file in self.folder.files())
            return
        for parent, _, names in os.walk(self.folder, followlinks=True):
            for path in (f"{parent}/{name}" for name in names):
                with suppress(FileNotFoundError):
                    yield path[start:], _local_version(os.stat(path))  # noqa: PTH116 (paths are slow)


def each(work: Callable[[_Given], _Result], given: Iterable[_Given], *, is_remote: bool) -> Iterator[_Result]:
    """Like `map`, with several requests under way where they go to a server."""
    if not is_remote:
        yield from map(work, given)
        return
    stream = iter(given)
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        while batch := list(islice(stream, 4 * _REQUESTS_AT_ONCE)):
            yield from pool.map(work, batch)


def _local_version(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"


def _temporary_name() -> str:
    return f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}"
