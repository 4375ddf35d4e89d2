"""A report is passed on, so it names files without the folders that they are in."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath, PureWindowsPath

from capscope.base.options import texts_in
from capscope.warehouse.runs import RunRecord

_FOLDERS = re.compile(r"""(?<![\w/.<~])/(?:[^\s/'"<>]+/)+""")
_ABSOLUTE = re.compile(r"(?:^|(?<=:))(/[^/].*)")


class Paths:
    """Those that the runs were given are known whole, spaces included. Any other is told by its shape."""

    def __init__(self, records: Iterable[RunRecord]) -> None:
        given = [text for record in records for text in texts_in([record.request, record.settings])]
        paths = {
            PurePosixPath(match[1])
            for text in given
            if "//" not in text and (match := _ABSOLUTE.search(text))
        }
        folders = {f"{path.parent}/" for path in paths if path.parent.name}
        self._known = re.compile("|".join(map(re.escape, sorted(folders, key=len, reverse=True))) or "^$")

    def hidden(self, text: object) -> str:
        return _FOLDERS.sub("", self._known.sub("", str(text)))


def file_name(name: str) -> str:
    """A file may name its images by their paths, on any system."""
    path = PureWindowsPath(name)
    return path.name if path.root and path.name else name
