"""Downloads into the cache. A file under its own name is whole: until then it ends in `.part`."""

import hashlib
import os
import shutil
import zipfile
import zlib
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from capscope.base.errors import InputError
from capscope.base.sources import Source
from capscope.base.storage import cache_folder, hash_value

MIRROR_VARIABLE = "CAPSCOPE_MIRROR"
_RETRY_DELAYS_SECONDS = (0.5, 2, 5)
_MEGABYTE = 10**6
_BUCKETS = "s3.amazonaws.com/"  # a mirror files a bucket under its own name


class _NoRoomError(InputError):
    """Another attempt would not help."""


class _FailedError(Exception):
    def __init__(self, cause: str, *, may_pass: bool = True) -> None:
        super().__init__(cause)
        self.may_pass = may_pass


class _Patience:
    """Counts a download's failures since the last attempt that got further than those before it."""

    def __init__(self, partial: Path) -> None:
        self._partial, self._most, self._failures = partial, 0, 0

    def note(self, _: object) -> None:
        size = self._partial.stat().st_size if self._partial.is_file() else 0
        self._failures = 1 if size > self._most else self._failures + 1
        self._most = max(size, self._most)

    def is_spent(self, _: object) -> bool:
        return self._failures > len(_RETRY_DELAYS_SECONDS)

    def delay(self, state: object) -> float:
        return 0 if self.is_spent(state) else _RETRY_DELAYS_SECONDS[self._failures - 1]


@dataclass(frozen=True)
class Listener:
    """Hears of each download before it starts, and of its progress as (stage, done, total)."""

    say: Callable[[str], object] = print
    progress: Callable[[str, int, int], object] = lambda stage, done, total: None


SILENT = Listener(say=lambda text: None)


def download_path(name: str) -> Path:
    return cache_folder("downloads") / name


def fetch(url: str, name: str, listener: Listener, check: Callable[[Path], object] | None = None) -> Path:
    """The cached file `name`, downloaded unless it is there. `check` raises ValueError if it is not whole."""
    path = download_path(name)
    with _locked(path):
        if not path.is_file():
            _download(_mirrored(url), path, listener, check)
    return path


def read_page(url: str) -> tuple[str, str]:
    """A page's text, and its address after any redirection. It is not cached, since pages change."""
    import httpx

    try:
        response = httpx.get(_mirrored(url), follow_redirects=True, timeout=60).raise_for_status()
    except httpx.HTTPError as error:
        status = isinstance(error, httpx.HTTPStatusError) and f"HTTP {error.response.status_code}"
        raise InputError(f"cannot download {url} ({status or str(error) or type(error).__name__})") from None
    return response.text, str(response.url)


def fetch_zip(url: str, name: str, listener: Listener, md5: str | None = None) -> Path:
    """A user's own mirror may hold a part of a data set, so another digest is there only remarked on."""

    def check(path: Path) -> None:
        zipfile.ZipFile(path).close()
        if md5 and _md5_of(path) != md5:
            if not os.environ.get(MIRROR_VARIABLE):
                raise ValueError
            listener.say(f"Warning: the mirror's {name} is not the published file, whose MD5 is {md5}.")

    return fetch(url, name, listener, check)


def _md5_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def fetch_unpacked(
    url: str, name: str, listener: Listener, names: Collection[str] | None = None, md5: str | None = None
) -> Path:
    """The folder that a zip archive unpacks to. Once that exists, the archive may be deleted.

    Args:
        names: the files that are needed, if not all are.
    """
    folder = download_path(name.removesuffix(".zip") + ".unpacked")
    if folder.is_dir():
        return folder
    if names is not None:
        folder = folder.with_suffix(f".{hash_value(sorted(names))[:8]}.unpacked")
    with _locked(folder):
        if not folder.is_dir():
            partial = _beside(folder, "part")
            shutil.rmtree(partial, ignore_errors=True)
            _unpack(fetch_zip(url, name, listener, md5), partial, listener, names)
            partial.rename(folder)
    return folder


def _locked(path: Path) -> AbstractContextManager[object]:
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(_beside(path, "lock"))


def _mirrored(url: str) -> str:
    mirror = os.environ.get(MIRROR_VARIABLE)
    if mirror and url.startswith(mirror):
        return url
    return f"{mirror.rstrip('/')}/{url.partition('://')[2].removeprefix(_BUCKETS)}" if mirror else url


def _download(url: str, path: Path, listener: Listener, check: Callable[[Path], object] | None) -> None:
    import httpx
    from tenacity import Retrying, retry_if_exception

    partial = _beside(path, "part")
    patience = _Patience(partial)

    def attempt() -> None:
        try:
            _continue(url, partial, path, listener)
            if check:
                check(partial)
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            may_pass = not error.response.is_client_error or status in (408, 429)
            raise _FailedError(f"HTTP {status}", may_pass=may_pass) from None
        except httpx.HTTPError as error:
            raise _FailedError(str(error) or type(error).__name__) from None
        except _NoRoomError:
            raise
        except (ValueError, zipfile.BadZipFile):
            partial.unlink()
            raise _FailedError("what arrived is cut short or is another file") from None

    may_pass = retry_if_exception(lambda error: isinstance(error, _FailedError) and error.may_pass)
    try:
        Retrying(
            retry=may_pass, after=patience.note, wait=patience.delay, stop=patience.is_spent, reraise=True
        )(attempt)
    except _FailedError as error:
        raise InputError(
            f"cannot download {url} ({error}): get that file elsewhere and put it at {path}"
        ) from None
    partial.replace(path)
    _beside(path, "version").unlink(missing_ok=True)


def _continue(url: str, partial: Path, path: Path, listener: Listener) -> None:
    """Go on where an earlier attempt stopped, if the server still has the same version of the file."""
    import httpx

    version, timeout = _beside(path, "version"), httpx.Timeout(60, connect=15)
    headers = {"Accept-Encoding": "identity"}
    if partial.is_file() and version.is_file() and version.read_text():
        # One byte back, so that the range is valid also when everything had arrived.
        headers |= {"Range": f"bytes={max(partial.stat().st_size - 1, 0)}-", "If-Range": version.read_text()}
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=timeout) as response:
        response.raise_for_status()
        start = max(partial.stat().st_size - 1, 0) if response.status_code == 206 else 0
        length = int(response.headers.get("Content-Length", 0))
        size = f"{(start + length) / _MEGABYTE:,.1f} MB" if length else "size not stated"
        _check_room(path, length)
        listener.say(f"{'Resuming' if start else 'Downloading'} {url} ({size}) to {path}")
        with partial.open("ab") as file:
            file.truncate(start)
            version.write_text(response.headers.get("ETag") or response.headers.get("Last-Modified", ""))
            for chunk in response.iter_bytes():
                file.write(chunk)
                listener.progress(
                    f"download {path.name}, MB", file.tell() // _MEGABYTE, (start + length) // _MEGABYTE
                )


def _check_room(path: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(path.parent).free):
        raise _NoRoomError(
            f"{path} needs {size / _MEGABYTE:,.0f} MB, and its disk has {free / _MEGABYTE:,.0f} MB free: "
            "make room, or name another folder in CAPSCOPE_CACHE"
        )


def _unpack(archive: Path, folder: Path, listener: Listener, names: Collection[str] | None = None) -> None:
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [one for one in opened.infolist() if names is None or Path(one.filename).name in names]
            for member in members:
                name = PurePosixPath(member.filename.replace("\\", "/"))
                if name.is_absolute() or ".." in name.parts:
                    raise InputError(
                        f"{archive} would write {member.filename!r} outside its folder: delete it"
                    )
            Source(archive).check_expansion(sum(member.file_size for member in members))
            _check_room(folder, sum(member.file_size for member in members))
            folder.mkdir()
            for number, member in enumerate(members, 1):
                opened.extract(member, folder)
                listener.progress(f"unpack {archive.name}", number, len(members))
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{archive} is damaged ({error}): delete it, and it is downloaded again") from None


def _beside(path: Path, extension: str) -> Path:
    """Hidden, so that a folder of downloaded images holds nothing else."""
    return path.with_name(f".{path.name}.{extension}")
