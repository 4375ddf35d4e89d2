"""Opens input files, plain or inside gzip or zip, and lists folders."""

import errno
import glob
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from math import prod
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from braceexpand import braceexpand

from capscope.base.errors import InputError, RemoteError
from capscope.base.limits import FREE_EXPANSION_BYTES, MAX_EXPANSION, MAX_LINE_CHARACTERS
from capscope.base.options import path_or_url
from capscope.base.remote import RemotePath, located

_NOT_UTF8 = "not UTF-8 text; save it with the UTF-8 encoding"
_MACHINE_FAULTS = (errno.EIO, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ESTALE, errno.ETIMEDOUT)
_MOST_SHARDS = 1_000_000
_PATTERN = re.compile(r"\{.*\}|\*")
_IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".gif"),
    *(".tif", ".tiff", ".ppm", ".pgm", ".avif", ".heic", ".heif"),
)
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)


@dataclass(frozen=True)
class Source:
    """A file, a member of an open zip archive, or a sheet of a workbook."""

    path: Path
    member: zipfile.Path | None = None
    sheet: str | None = None

    def __str__(self) -> str:
        inner = self.member.at if self.member else self.sheet
        return str(self.path / inner if inner else self.path)

    @property
    def suffix(self) -> str:
        return self._uncompressed_name.suffix.lower()

    @property
    def stem(self) -> str:
        return self._uncompressed_name.stem

    @property
    def _uncompressed_name(self) -> PurePosixPath:
        return PurePosixPath((self.member or self.path).name.removesuffix(".gz"))

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """The uncompressed bytes. A fault of the file is an InputError."""
        with _explaining(self), ExitStack() as stack:
            file: Any = stack.enter_context((self.member or self.path).open("rb"))
            gzipped = file.peek(2).startswith(b"\x1f\x8b")
            if gzipped:
                file = stack.enter_context(gzip.open(file))
            if gzipped or self.member:
                file = io.BufferedReader(_Bounded(file, self))
            yield cast(IO[bytes], file)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with self.binary() as file, io.TextIOWrapper(file, encoding="utf-8-sig", newline="") as text:
            yield text

    def head(self) -> str:
        """Enough of the text to tell its layout."""
        with self.text() as file:
            return file.read(1 << 18).replace("\r", "\n")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its ending, numbered from 1."""
        with self.text() as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{self}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
                    )
                yield number, line

    def check_expansion(self, size: int) -> None:
        """Refuse to unpack `size` bytes if that is out of all proportion to the file."""
        if size > FREE_EXPANSION_BYTES and size > MAX_EXPANSION * self.path.stat().st_size:
            raise InputError(f"{self}: unpacks to more than the limit of {MAX_EXPANSION} times its size")


class _Bounded(io.RawIOBase):
    """A decompressing stream that stops at the limit on expansion."""

    def __init__(self, file: io.BufferedIOBase, source: Source) -> None:
        self._file, self._source = file, source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._source.check_expansion(self._file.tell())
        return self._file.readinto(buffer)


@contextmanager
def open_sources(path: Path) -> Iterator[list[Source]]:
    """The file itself, or those of a folder, a pattern or a zip archive. `a.zip/inner/name` picks members."""
    path = as_given(path)
    with ExitStack() as stack:
        with _explaining(path):
            holder = next((place for place in (path, *path.parents) if place.exists()), Path())
            if matches := matching_files(path):
                sources = [Source(file) for file in matches]
            elif holder.is_file() and _is_zip(holder):
                archive = zipfile.ZipFile(stack.enter_context(holder.open("rb")))
                sources = _members(stack.enter_context(archive), holder, path)
            elif holder == path.parent and holder.suffix.lower() == ".xls":
                sources = [Source(holder, sheet=path.name)]
            elif holder != path:
                raise InputError(f"{path}: no such file or folder")
            elif path.is_dir():
                sources = [Source(file) for file in visible_files(path)]
            elif path.is_file():
                sources = [Source(path)]
            else:
                raise InputError(f"{path}: not a regular file; save the stream to a file first")
        yield sources


def as_given(path: Path) -> Path:
    """A relative path stays so, for messages. A URL that came as a plain path is one again."""
    return path_or_url(path) if located(path) is not path else path


def matching_files(pattern: Path) -> list[Path]:
    """The files that `{00000..00099}.tar` or `*.tar` stands for. Empty for a path that exists."""
    text = str(pattern)
    if not _PATTERN.search(text) or os.path.lexists(text):
        return []
    if prod(abs(int(b) - int(a)) + 1 for a, b in re.findall(r"(\d+)\.\.(\d+)", text)) > _MOST_SHARDS:
        raise InputError(f"{pattern}: stands for more than the limit of {_MOST_SHARDS:,} files")
    try:
        names = list(dict.fromkeys(braceexpand(text, escape=False)))
    except ValueError:  # braces that do not pair
        return []
    found = _remote_matches(pattern, names) if isinstance(pattern, RemotePath) else _local_matches(names)
    if len(names) > 1 and (missing := [name for name in names if not found[name]]):
        raise InputError(
            f"{pattern}: {len(missing):,} of its {len(names):,} files are missing: "
            + ", ".join(missing[:5])
            + " and more" * (len(missing) > 5)
        )
    paths = dict.fromkeys(match for matches in found.values() for match in matches)
    return [file for path in paths for file in (visible_files(path) if path.is_dir() else [path])]


def _local_matches(names: list[str]) -> dict[str, list[Path]]:
    found = (glob.glob(glob.escape(name).replace("[*]", "*")) for name in names)  # noqa: PTH207
    return {name: list(map(Path, sorted(own))) for name, own in zip(names, found, strict=True)}


def _remote_matches(pattern: Path, names: list[str]) -> dict[str, list[Path]]:
    """From one listing, and not a request for each."""
    files = {str(file): file for file in visible_files(fixed_part(pattern))}

    def matches(name: str) -> list[Path]:
        rule = re.compile("[^/]*".join(map(re.escape, name.split("*"))) + "(/|$)")
        return [file for text, file in files.items() if rule.match(text)]

    return {name: [files[name]] if name in files else matches(name) for name in names}


def files_at(path: Path) -> list[Path]:
    """Those of a pattern or a folder, or the file itself."""
    return matching_files(path) or (visible_files(path) if path.is_dir() else [path] * path.is_file())


def is_present(path: Path) -> bool:
    """Whether a file, any file of a folder, all of a pattern or the archive of a member is there."""
    with suppress(InputError, FileNotFoundError):
        if path.is_dir():
            return bool(visible_files(path))
        return path.exists() or bool(matching_files(path)) or any(one.is_file() for one in path.parents)
    return False


def fixed_part(pattern: Path) -> Path:
    """The folder under which a pattern's files lie. A folder is its own."""
    places = (pattern, *pattern.parents)
    if isinstance(pattern, RemotePath):
        return next(place for place in places if not _PATTERN.search(str(place)) and not place.is_file())
    return next(place for place in places if place.is_dir())


def visible_files(folder: Path) -> list[Path]:
    """The files at any depth, sorted, without hidden ones. A linked folder is entered once."""
    if isinstance(folder, RemotePath):
        listed = (one for one in folder.files() if all(map(is_visible, one.parts[len(folder.parts) :])))
        return sorted(listed, key=lambda file: file.parts)
    files, seen = [], set()
    with _explaining(folder):
        for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
            seen.add(Path(parent).resolve())
            folders[:] = sorted(
                name for name in folders if is_visible(name) and Path(parent, name).resolve() not in seen
            )
            files += [Path(parent, name) for name in names if is_visible(name)]
    return sorted(files, key=lambda file: file.parts)


def _raise(error: OSError) -> None:
    raise error


def is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in ("__MACOSX", "Thumbs.db", "desktop.ini")


def is_image_name(text: str) -> bool:
    return text.lower().endswith(_IMAGE_SUFFIXES)


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _members(archive: zipfile.ZipFile, holder: Path, wanted: Path) -> list[Source]:
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        workbook = Source(holder, sheet=None if wanted == holder else str(wanted.relative_to(holder)))
        workbook.check_expansion(sum(member.file_size for member in archive.infolist()))
        return [workbook]
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InputError(f"{holder}: the archive has a password; unpack it first")
    inner = wanted.relative_to(holder).parts
    names = sorted(
        name
        for name in archive.namelist()
        if (parts := PurePosixPath(name).parts)[: len(inner)] == inner
        and not name.endswith("/")
        and all(map(is_visible, parts))
    )
    if not names:
        raise InputError(f"{wanted}: no such file in the archive")
    root = zipfile.Path(archive)
    return [Source(holder, root / name) for name in names]


def is_machines_fault(error: BaseException) -> bool:
    """And not the file's, so that it may be read another time."""
    return isinstance(error, RemoteError) or getattr(error, "errno", None) in _MACHINE_FAULTS


@contextmanager
def _explaining(place: Source | Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{place}: {_NOT_UTF8}") from None
    except DAMAGE as error:
        if is_machines_fault(error):  # or a sound file of a folder would be rejected
            raise
        reason = getattr(error, "strerror", None) or f"damaged or cut short ({error})"
        raise InputError(f"{place}: {' '.join(reason.split())}") from None
