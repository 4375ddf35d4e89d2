"""Content hashes, atomic writes and the user's cache folder."""

import hashlib
import json
import os
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from capscope.base.options import path_or_url
from capscope.base.remote import RemotePath
from capscope.base.sources import as_given, fixed_part, matching_files, visible_files

TEMPORARY_SUFFIX = ".tmp"
_HASH_DIGITS = 32
_NOTED_BYTES, _SETTLED_SECONDS = 2**23, 5


def cache_folder(name: str) -> Path:
    """A folder under `CAPSCOPE_CACHE` (by default the platform's cache folder), made if need be."""
    import platformdirs

    root = os.environ.get("CAPSCOPE_CACHE") or platformdirs.user_cache_dir("capscope")
    folder = Path(root).expanduser().absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def hash_bytes(content: bytes) -> str:
    """What `hash_file` gives for a file of these."""
    return hashlib.sha256(content).hexdigest()[:_HASH_DIGITS]


def hash_file(path: Path) -> str:
    """The first 128 bits of the file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_HASH_DIGITS]


def current_hash(path: Path) -> str:
    """Like `hash_file`, reading the file again only when the system says that it has changed."""
    status = path.stat()
    version = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    # A file that has just changed may change again within the same tick of its clock.
    is_worth_a_note = status.st_size > _NOTED_BYTES and time.time() - status.st_ctime > _SETTLED_SECONDS
    return (_noted_hash if is_worth_a_note else _hash_of_version)(path, version)


def _noted_hash(path: Path, version: tuple[int, ...]) -> str:
    """Kept in the cache, so that not every process reads a large file."""
    try:
        note = cache_folder("hashes") / hash_value([str(path.absolute()), version])
        if not note.is_file():
            with replacing(note) as temporary:
                temporary.write_text(_hash_of_version(path, version))
        return note.read_text()
    except OSError:  # a cache that cannot be written
        return _hash_of_version(path, version)


@lru_cache(maxsize=64)
def _hash_of_version(path: Path, version: tuple[int, ...]) -> str:
    return hash_file(path)


def hash_input(path: Path) -> str:
    """The hash of a file, of those that readers see in a folder or a pattern, or of an archive's member."""
    if (path := as_given(path)).is_file():
        return _hash_of_input(path)
    if (matches := matching_files(path)) or path.is_dir():
        files, root = filter(Path.is_file, matches or visible_files(path)), fixed_part(path)
        return hash_value([(str(file.relative_to(root)), _hash_of_input(file)) for file in files])
    return hash_value([hash_input(path.parent), path.name])


def _hash_of_input(file: Path) -> str:
    """A server names each version of a file, which spares a download."""
    return hash_value(file.version()) if isinstance(file, RemotePath) else hash_file(file)


def hash_value(value: object) -> str:
    """The same hash for anything that JSON can hold."""
    return hash_bytes(json.dumps(value, sort_keys=True).encode())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, and rename it into place on success: readers see all or nothing."""
    if isinstance(place := path_or_url(path), RemotePath):
        with tempfile.TemporaryDirectory(prefix="capscope-") as folder:
            yield (whole := Path(folder, "upload"))
            place.upload(whole)
        return
    (path := place).parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
    try:
        yield temporary
        with temporary.open("rb") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
