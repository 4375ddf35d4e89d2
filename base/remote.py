"""Files at an fsspec URL, as paths. The libraries find their own credentials, and none is ever passed."""

import errno
import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PosixPath
from typing import IO, Any, Self

from capscope.base.errors import DeniedError, InputError, RemoteError

# A path keeps one slash of a URL's two.
URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):/+")
_PACKAGES = {"s3": "s3fs", "s3a": "s3fs", "gs": "gcsfs", "gcs": "gcsfs"}
_VARIABLES = ("AWS_", "GOOGLE_", "GCSFS_", "HF_TOKEN", "FSSPEC_", "AZURE_")
_CURES = {
    "s3fs": "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE (FSSPEC_S3_ANON=true if public)",
    "gcsfs": "set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`",
    "hf": "set HF_TOKEN, or run `hf auth login`",
}
_DENIAL = re.compile(r"credential|profile|forbidden|unauthori[sz]ed|\b40[13]\b", re.IGNORECASE)
_HAS_SECRET = re.compile(r"[^/:]*:[^/]*@|[^?]*\?.*=")
_VERSION_FIELDS = ("ETag", "etag", "generation", "blob_id", "mtime", "LastModified", "last_modified")
_BLOCK_BYTES = 2**23


class RemotePath(PosixPath):
    """fsspec's own `exists` and `isfile` take any fault for absence, so an outage would drop files."""

    _listed: dict[str, Any] | None = None  # what the listing that found it said

    def __str__(self) -> str:
        return super().__str__().replace(":/", "://", 1)

    def absolute(self) -> Self:
        return self

    def resolve(self, strict: bool = False) -> Self:
        return self

    def exists(self, **_: Any) -> bool:
        return self._kind() is not None

    def is_dir(self, **_: Any) -> bool:
        return self._kind() == "directory"

    def is_file(self, **_: Any) -> bool:
        return self._kind() == "file"

    def stat(self, **_: Any) -> os.stat_result:
        return os.stat_result((stat.S_IFREG, 0, 0, 1, 0, 0, self._info()["size"] or 0, 0, 0, 0))

    def version(self) -> str:
        info = self._info()
        return f"{info['size']}:{next((info[name] for name in _VERSION_FIELDS if info.get(name)), '')}"

    def open(self, *_: Any, **__: Any) -> Any:
        """For reading bytes."""
        with self._reached() as system:
            file = system.open(str(self), "rb", block_size=_BLOCK_BYTES)
        return io.BufferedReader(_Reader(file, self), 2**16)

    def read_bytes(self, start: int | None = None, end: int | None = None) -> bytes:
        with self._reached() as system:
            return bytes(system.cat_file(str(self), start=start, end=end))

    def write_bytes(self, data: Any) -> int:
        with self._reached() as system:
            system.pipe_file(str(self), data)
        return len(data)

    def upload(self, file: Path) -> None:
        with self._reached() as system:
            system.put_file(str(file), str(self))

    def unlink(self, missing_ok: bool = False) -> None:
        with self._reached() as system:
            system.rm_file(str(self))

    def files(self) -> list[Self]:
        """Those at any depth below it."""
        with self._reached() as system:
            root, listed = system._strip_protocol(str(self)).rstrip("/"), system.find(str(self), detail=True)
        found = []
        for name, info in listed.items():
            if name.startswith(f"{root}/") and not name.endswith("/"):  # a console's mark for a folder
                found.append(file := self / name[len(root) + 1 :])
                file._listed = info
        return found

    def _kind(self) -> str | None:
        try:
            return str(self._info()["type"]) if self.parts[1:] else None
        except FileNotFoundError:
            return None

    def _info(self) -> dict[str, Any]:
        if self._listed:
            return self._listed
        with self._reached() as system:
            return dict(system.info(str(self)))

    @contextmanager
    def _reached(self) -> Iterator[Any]:
        import fsspec

        scheme = self.parts[0].removesuffix(":")
        package = _PACKAGES.get(scheme, scheme)
        try:
            # A worker outlives many changes. The hub's file system cannot do without its cache.
            system = fsspec.filesystem(scheme, **{} if scheme == "hf" else {"use_listings_cache": False})
            if scheme == "hf":
                system.dircache.clear()
            yield system
        except ImportError as error:
            cure = f"pip install {package}" if scheme in _PACKAGES else str(error)
            raise InputError(f"{self}: {scheme}:// needs a package: {cure}") from None
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, "no such file or bucket", str(self)) from None
        except Exception as error:  # each library has types of its own
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            if isinstance(error, PermissionError) or _DENIAL.search(re.sub(r"\S*/\S*", "", cause)):
                cure = _CURES.get(package, "check its credentials")
                raise DeniedError(errno.EACCES, f"no access ({cause}); {cure}", str(self)) from None
            raise RemoteError(errno.EHOSTUNREACH, f"its server fails ({cause})", str(self)) from None


class _Reader(io.RawIOBase):
    def __init__(self, file: IO[bytes], path: RemotePath) -> None:
        self._file, self._path = file, path

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        with self._path._reached():
            content = self._file.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)


def located(path: Path | str) -> Path:
    """A URL as a `RemotePath`, also after it has been a text or a plain path. Any other stays as it is."""
    if isinstance(path, RemotePath) or not (url := URL.match(text := str(path))):
        return path if isinstance(path, Path) else Path(path)
    scheme, rest = url[1].lower(), text[url.end() :]
    return Path("/", rest) if scheme == "file" else RemotePath(f"{scheme}:/{rest}")


def check_url(path: RemotePath) -> None:
    """Of one that a user gave, before it is stored or shown."""
    import fsspec

    scheme, _, rest = str(path).partition("://")
    if _HAS_SECRET.match(rest):
        raise InputError(
            f"a URL is stored with its run, so this {scheme}:// one may hold no password or query: "
            "give credentials in the environment, as its library expects them"
        )
    if scheme not in fsspec.available_protocols() or not rest:
        raise InputError(f"{path} is a URL that fsspec does not know; it knows such as s3://BUCKET/FOLDER")


def version_of(file: Path) -> str:
    """Changes when the file does, and costs no reading."""
    if isinstance(file, RemotePath):
        return file.version()
    status = file.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def is_for_storage(variable: str) -> bool:
    """Whether an environment variable bears on what a URL leads to, or on who may go there."""
    return variable.startswith(_VARIABLES)
