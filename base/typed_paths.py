"""An option's text that names a file may be meant as a word. So it stays as it was typed, it is stored
with its folder, and the user's code runs in that folder.
"""

import glob
import os
import re
import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

from capscope.base.options import texts_in
from capscope.base.sources import matching_files
from capscope.base.wording import has_word

ANCHOR = "/././"  # between the folder and the text, which together are still a path
_LISTING = re.compile(r"""[,;="'\n]""")
_moving = threading.RLock()  # a process has one folder for all its threads


def exists(text: str) -> bool:
    with suppress(OSError, ValueError):  # a long prompt is no file's name
        return Path(text).is_file() or Path(text).is_dir()
    return False


def named_paths(text: str) -> list[Path]:
    """What a text names: as a whole, or as a list of names, patterns and stems such as `ck/model`."""
    folder, _, typed = text.rpartition(ANCHOR)
    base = Path(folder).absolute()
    if typed.strip("/ ") and exists(str(base / typed)):
        return [base / typed]
    with suppress(OSError, ValueError):  # braces in a text need be no pattern
        if "{" in typed and (shards := matching_files(base / typed)):
            return shards
    pieces = (one.strip() for one in _LISTING.split(typed) if has_word(one))
    return [path for piece in pieces for path in _matches(os.path.expanduser(piece), base)]  # noqa: PTH111


def _matches(piece: str, base: Path) -> list[Path]:
    if exists(str(base / piece)):
        return [base / piece]
    with suppress(OSError, ValueError):
        for pattern in [piece] * ("*" in piece) + [f"{glob.escape(piece)}.*"] * ("/" in piece):
            if names := glob.glob(pattern, root_dir=base, recursive=True):  # noqa: PTH207 (it may be absolute)
                return [base / name for name in sorted(names)]
    return []


def anchored(text: str) -> str:
    is_relative = ANCHOR not in text and not text.startswith(("/", "~"))
    return f"{Path.cwd()}{ANCHOR}{text}" if is_relative and named_paths(text) else text


def as_typed(text: str) -> str:
    return text.removeprefix(f"{Path.cwd()}{ANCHOR}")


@contextmanager
def where_typed(options: Any) -> Iterator[None]:
    """A rerun or a worker may have started anywhere."""
    folders = (text.partition(ANCHOR)[0] for text in texts_in(options) if ANCHOR in text)
    if folder := next(filter(exists, folders), None):
        with _moving, chdir(folder):
            yield
    else:
        yield
