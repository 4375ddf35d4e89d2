"""The files that users' code depends on without saying so: those beside it, and those it is given.

Python reports each file that the code opens. A compiled library's reads pass unseen, so the files that the
source names count too. A file that the code writes is its output, and does not count. Where it only may
write, through a database or a program that it starts, a change under way shows that it did.
"""

import os
import re
import sys
import tempfile
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from types import FrameType
from typing import Any

from capscope.base.sources import is_image_name
from capscope.base.storage import current_hash, hash_value
from capscope.base.typed_paths import exists, named_paths

Hashes = dict[str, str | None]  # by name; None for an output
_MOST_IN_NAMED_FOLDER = 200  # with more, a word of the source has met a data set's folder by chance
_MOST_WORDS = 5  # a longer text is prose
_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_STARTS = frozenset(["subprocess.Popen", "os.system", "os.posix_spawn"])
_EVENTS = _STARTS | {"open", "exec", "os.listdir", "os.scandir", "os.rename", "sqlite3.connect"}
_LIKE_A_PATH = re.compile(r"\w[/.]\w")
_OF_THE_SYSTEM = ("/bin/", "/dev/", "/etc/", "/lib/", "/proc/", "/sys/", "/usr/", f"{sys.prefix}/")
# What these open on the code's behalf, such as photos and modules, has its own place in the key.
_IMPORTERS = ("importlib", "_frozen_importlib")
_KEYED_READERS = ("capscope.tasks", "capscope.analyses", "linecache", *_IMPORTERS)
_watching: list["FilesBeside"] = []
_busy = threading.local()


class FilesBeside:
    """Of one loading of some code. A name is relative to its folder where it lies within that."""

    def __init__(self, folder: Path, sources: Collection[str], texts: Iterable[str]) -> None:
        self._folder, self._sources, self._roots = folder, {*sources}, {folder}
        self._listed: set[Path] = set()
        self._given: set[str] = set()
        self._writable: set[str] = set()
        self._starts_programs = False
        self._named: list[Path] = []
        self.hashes: Hashes = {}
        stem = Path(next(iter(sources), "")).stem
        for text in (one for one in texts if one.strip("./ ")):
            self._roots.update(elsewhere := _named_elsewhere(text))
            beside = [folder / name for name in (text, f"{text}.py", *[stem + text] * text.startswith("."))]
            self._named += beside
            for path in beside + elsewhere:
                files = list(islice(self._files_in(path), _MOST_IN_NAMED_FOLDER + 1))
                self._note_all(files if len(files) <= _MOST_IN_NAMED_FOLDER else [])

    def give(self, paths: Iterable[Path]) -> None:
        """Count files and folders that an option names, wherever they are."""
        for path in paths:
            self._roots.add(_plain(path))
            self._note_all(files := list(self._files_in(path)))
            self._given.update(map(self._name, files))

    def names_given(self, paths: Iterable[Path]) -> set[str]:
        given = FilesBeside(self._folder, self._sources, ())
        given.give(paths)
        return set(given.hashes)

    def changed(self, hashes: Mapping[str, str | None] | None = None) -> list[str]:
        """Of the given files, by default its own, those that are not as they were."""
        noted = dict(self.hashes if hashes is None else hashes)
        return [
            name
            for name, one in noted.items()
            if one is not None and one != self._hash(name) and not self._is_of_another_machine(name)
        ]

    def has_new_file(self) -> bool:
        """Whether one that the source names has appeared since."""
        files = (one for one in self._named if exists(str(one)) and one.is_file())
        return any(self._is_input(one) and self._name(one) not in self.hashes for one in map(_plain, files))

    def settle_outputs(self, hashes: Mapping[str, str | None]) -> None:
        """Of those that the code may have written unseen, take the changed ones for its outputs."""
        for name in self.changed(hashes):
            if name in self._writable or (self._starts_programs and name not in self._given):
                self.hashes[name] = None

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hook()
        _watching.append(self)
        try:
            yield
        finally:
            _watching.remove(self)

    def on_event(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if event in _STARTS:
            self._starts_programs |= self._is_called_by_code(frame)
        elif event != "exec":
            self._on_file(event, arguments, frame)
        elif (file := getattr(arguments[0], "co_filename", "")).endswith(".py") and file not in self._sources:
            # A module that no import statement names.
            while frame and frame.f_globals.get("__name__", "").startswith(_IMPORTERS):
                frame = frame.f_back
            self._on_file(event, (file,), frame)

    def _on_file(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        named = arguments[event == "os.rename"]
        if not isinstance(named, str | bytes | os.PathLike):
            return
        path = Path(os.path.abspath(os.fsdecode(named)))  # noqa: PTH100 (it also takes out "..")
        if not self._counts(path) or not self._is_called_by_code(frame):
            return
        pattern = self._name(path.parent / f"*{path.suffix}") if path.parent in self._listed else None
        if event in ("os.listdir", "os.scandir"):
            self._listed.add(path)
        elif event == "os.rename" or (event == "open" and arguments[2] & _WRITING):
            self.hashes |= dict.fromkeys([self._name(path), self._name(path.parent / f"*{path.suffix}")])
        elif not path.is_dir():
            if event == "sqlite3.connect" or (event == "open" and arguments[2] & os.O_RDWR):
                self._writable.update(filter(None, [self._name(path), pattern]))
            # What it picks from a folder's listing changes with a new file of the same kind too.
            for name in filter(None, [self._name(path), pattern]):
                if name not in self.hashes:
                    self.hashes[name] = self._hash(name)

    def _note_all(self, files: Iterable[Path]) -> None:
        for file in files:
            if self._is_input(file):
                self.hashes.setdefault(name := self._name(file), self._hash(name))

    def _is_input(self, file: Path) -> bool:
        is_keyed = is_image_name(file.name) or str(file) in self._sources
        return not is_keyed and self._counts(file) and file.stat().st_size > 0

    def _files_in(self, path: Path) -> Iterator[Path]:
        path = _plain(path)
        with suppress(OSError, ValueError):  # most texts are no names
            if self._counts(path) and path.is_file():
                yield path
            elif self._counts(path) and path.is_dir() and not (path / "format.json").exists():
                for member in path.iterdir():
                    yield from self._files_in(member)

    def _counts(self, path: Path) -> bool:
        below = (path.relative_to(root).parts for root in self._roots_of(path))
        return any(
            not any(one[0] == "." or one in ("__pycache__", "site-packages") for one in parts)
            for parts in below
        )

    def _is_of_another_machine(self, name: str) -> bool:
        """Weights may lie on the workers' own disks."""
        path = self._folder / name
        return not path.parent.exists() and not self._roots_of(path)

    def _roots_of(self, path: Path) -> set[Path]:
        return self._roots.intersection([path, *path.parents])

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


def _plain(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _named_elsewhere(text: str) -> list[Path]:
    """What a text of the source names from the working folder, or in full."""
    if not _LIKE_A_PATH.search(text) or len(text.split()) > _MOST_WORDS:
        return []
    paths = map(_plain, named_paths(text)[:_MOST_IN_NAMED_FOLDER])
    scratch = Path(tempfile.gettempdir())
    return [one for one in paths if not (f"{one}/".startswith(_OF_THE_SYSTEM) or scratch.is_relative_to(one))]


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
