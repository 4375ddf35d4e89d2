"""The files that users' code depends on without saying so: those beside it, and those it is given.

Python reports each file that the code opens. A compiled library's reads pass unseen, so the files that the
source names count too. A file that the code writes is its output, and does not count.
"""

import os
import sys
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from types import FrameType
from typing import Any

from capscope.formats.naming.ids import is_image_name
from capscope.formats.storage import current_hash, hash_value

Hashes = dict[str, str | None]  # by name; None for an output
_MOST_IN_NAMED_FOLDER = 200  # with more, a word of the source has met a data set's folder by chance
_WRITING = os.O_WRONLY | os.O_RDWR
_EVENTS = frozenset(["open", "os.listdir", "os.scandir", "os.rename", "sqlite3.connect"])
# What these open on the code's behalf, such as photos and modules, has its own place in the key.
_KEYED_READERS = ("capscope.tasks", "capscope.analyses", "importlib", "_frozen_importlib", "linecache")
_watching: list["FilesBeside"] = []
_busy = threading.local()


class FilesBeside:
    """Of one loading of some code. A name is relative to its folder where it lies within that."""

    def __init__(self, folder: Path, sources: Collection[str], texts: Iterable[str]) -> None:
        self._folder, self._sources, self._roots = folder, sources, {folder}
        self._listed: set[Path] = set()
        self.hashes: Hashes = {}
        for path in (folder / name for text in texts if text.strip("./ ") for name in (text, f"{text}.py")):
            if (
                len(files := list(islice(self._files_in(path), _MOST_IN_NAMED_FOLDER + 1)))
                <= _MOST_IN_NAMED_FOLDER
            ):
                self._note_all(files)

    def give(self, paths: Iterable[Path]) -> None:
        """Count files and folders that an option names, wherever they are."""
        for path in paths:
            self._roots.add(path)
            self._note_all(self._files_in(path))

    def names_given(self, paths: Iterable[Path]) -> set[str]:
        given = FilesBeside(self._folder, self._sources, ())
        given.give(paths)
        return set(given.hashes)

    def changed(self, hashes: Mapping[str, str | None] | None = None) -> list[str]:
        """Of the given files, by default its own, those that are not as they were."""
        noted = dict(self.hashes if hashes is None else hashes)
        return [name for name, one in noted.items() if one is not None and one != self._hash(name)]

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hook()
        _watching.append(self)
        try:
            yield
        finally:
            _watching.remove(self)

    def on_event(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        named = arguments[event == "os.rename"]
        if not isinstance(named, str | bytes | os.PathLike):
            return
        path = Path(os.path.abspath(os.fsdecode(named)))  # noqa: PTH100 (it also takes out "..")
        if not self._counts(path) or not self._is_called_by_code(frame):
            return
        pattern = self._name(path.parent / f"*{path.suffix}") if path.parent in self._listed else None
        if event in ("os.listdir", "os.scandir"):
            self._listed.add(path)
        elif event != "open" or arguments[2] & _WRITING:
            self.hashes |= dict.fromkeys([self._name(path), self._name(path.parent / f"*{path.suffix}")])
        elif not path.is_dir():
            # What it picks from a folder's listing changes with a new file of the same kind too.
            for name in filter(None, [self._name(path), pattern]):
                if name not in self.hashes:
                    self.hashes[name] = self._hash(name)

    def _note_all(self, files: Iterable[Path]) -> None:
        for file in files:
            if not is_image_name(file.name) and str(file) not in self._sources and file.stat().st_size:
                self.hashes.setdefault(name := self._name(file), self._hash(name))

    def _files_in(self, path: Path) -> Iterator[Path]:
        path = Path(os.path.normpath(path))
        with suppress(OSError, ValueError):  # most texts are no names
            if self._counts(path) and path.is_file():
                yield path
            elif self._counts(path) and path.is_dir() and not (path / "format.json").exists():
                for member in path.iterdir():
                    yield from self._files_in(member)

    def _counts(self, path: Path) -> bool:
        below = (path.relative_to(root).parts for root in self._roots if path.is_relative_to(root))
        return any(
            not any(one[0] == "." or one in ("__pycache__", "site-packages") for one in parts)
            for parts in below
        )

    def _is_called_by_code(self, frame: FrameType | None) -> bool:
        while frame and not frame.f_globals.get("__name__", "").startswith(_KEYED_READERS):
            if frame.f_code.co_filename in self._sources:
                return True
            frame = frame.f_back
        return False

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._folder) if path.is_relative_to(self._folder) else path)

    def _hash(self, name: str) -> str:
        path = self._folder / name
        try:
            if path.name.startswith("*"):
                return hash_value(sorted(one.name for one in path.parent.glob(path.name)))
            return current_hash(path) if path.is_file() else ""
        except OSError:
            return ""


@cache
def _install_hook() -> None:
    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS and _watching and not getattr(_busy, "is_on", False):
            _busy.is_on = True
            try:
                for files in list(_watching):
                    files.on_event(event, arguments, sys._getframe(1))
            finally:
                _busy.is_on = False

    sys.addaudithook(on_event)
