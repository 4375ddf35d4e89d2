"""The shapes that data has in Python, told apart. Plain texts are used as they are, and the rest is read."""

import re
import tempfile
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from capscope.base.errors import BoxWarning, InputError
from capscope.base.sources import is_image_name
from capscope.formats.in_memory import filed, without_file_names
from capscope.formats.naming.ids import ImageName
from capscope.formats.records import Caption, Rejection

_REJECTIONS_SHOWN = 10
_PAIR_FLAG = re.compile(r"(?<![\w-])--((?:\w+-)?(?:column|where)) '?([^=\s]+)=([^\s',;)]*)'?")
_FLAG = re.compile(r"(?<![\w-])--([a-z]+(?:-[a-z]+)*)")


class Texts(NamedTuple):
    """Each id with its texts, in the order given. An id may repeat. A list's ids are its positions."""

    pairs: list[tuple[Hashable, list[str]]]
    is_positional: bool = False


@dataclass(frozen=True)
class Remarks:
    """Hears what was left out or doubted, which choices were made, and how a file was understood."""

    warn: Callable[[str], object]
    note: Callable[[str], object]
    understood: Callable[[Mapping[str, int | str]], object] = lambda found: None

    def report(
        self, warnings: Iterable[str], rejected: list[Rejection], *, needs_boxes: bool = False
    ) -> None:
        for warning in warnings:
            if needs_boxes or not isinstance(warning, BoxWarning):
                self.warn(warning)
        for file, record, reason in rejected[:_REJECTIONS_SHOWN]:
            self.warn(f"{file}: rejected {record}: {reason}")
        if len(rejected) > _REJECTIONS_SHOWN:
            self.warn(f"{len(rejected):,} records were rejected in all")


def shaped(given: Any, role: str) -> Any:
    """A `Path`, `Texts`, or records that only the readers of files can make sense of."""
    if isinstance(given, str | PathLike):
        return Path(given).expanduser()
    if isinstance(given, Texts) or any(hasattr(given, name) for name in ("columns", "schema")):
        return given
    if is_keyed := hasattr(given, "items"):
        pairs = [(plain_id(key), _listed(value)) for key, value in given.items()]
    elif isinstance(given, Iterable) and not isinstance(given, Set | bytes):
        given = _as_list(given)
        pairs = list(enumerate(map(_listed, given)))
    else:
        raise InputError(
            f"the {role} must be a mapping, a list, a table or a path, not {type(given).__name__}"
        )
    odd = [(key, one) for key, own in pairs for one in own if not isinstance(one, str)]
    if any(isinstance(one, Mapping | Caption) for _, one in odd):
        return given
    for key, one in odd[:1]:
        raise InputError(
            f"a {role.removesuffix('s')} of image {str(key)!r} must be text, not {type(one).__name__}"
        )
    keys: dict[str, Hashable] = {}
    for key, _ in pairs:
        if (first := keys.setdefault(str(key), key)) != key:
            raise InputError(f"the ids {first!r} and {key!r} name the same image")
    return Texts(pairs, not is_keyed)


def plain_id(key: Any) -> Hashable:
    """A tensor's or an array's number as Python's own."""
    key = key.as_py() if hasattr(key, "as_py") else key
    return key.item() if hasattr(key, "item") else key


def name_of(key: Hashable) -> ImageName:
    return ImageName(None, text) if is_image_name(text := str(key)) else ImageName(text)


def by_id(texts: Texts) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for key, own in texts.pairs:
        grouped.setdefault(str(key), []).extend(own)
    return grouped


@contextmanager
def as_file(given: Any, role: str, remarks: Remarks) -> Iterator[tuple[Path, Remarks]]:
    """The path itself, or a temporary file of the records, which messages call by their role."""
    if isinstance(given, str | PathLike):
        yield Path(given).expanduser(), remarks
        return
    with tempfile.TemporaryDirectory() as folder:
        path = filed(by_id(given) if isinstance(given, Texts) else given, role, Path(folder))
        roles = {str(path): role}
        try:
            yield path, replace(remarks, warn=lambda text: remarks.warn(without_file_names(text, roles)))
        except InputError as error:
            raise InputError(without_file_names(str(error), roles)) from None


def in_keywords(message: str) -> str:
    """A message that advises flags, for a caller who passes keywords."""

    def pair(found: re.Match[str]) -> str:
        return f"{found[1].replace('-', '_').replace('column', 'columns')}={{{found[2]!r}: {found[3]!r}}}"

    message = _PAIR_FLAG.sub(pair, message).replace("--raw", "raw=True")
    return _FLAG.sub(lambda found: f"{found[1].replace('-', '_')}=", message)


def _listed(value: Any) -> list[Any]:
    is_single = isinstance(value, str | bytes | Mapping | Caption) or not isinstance(value, Iterable)
    return [value] if is_single else _as_list(value)


def _as_list(values: Any) -> list[Any]:
    """Arrow's arrays would give scalars of their own."""
    return list(values.to_pylist() if hasattr(values, "to_pylist") else values)
