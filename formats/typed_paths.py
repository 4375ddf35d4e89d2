"""An option's text that names a file may be meant as a word. So it stays as it was typed, it is stored
with its folder, and the user's code runs in that folder.
"""

import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

from capscope.formats.options import texts_in

ANCHOR = "/././"  # between the folder and the text, which together are still a path
_moving = threading.RLock()  # a process has one folder for all its threads


def exists(text: str) -> bool:
    with suppress(OSError, ValueError):  # a long prompt is no file's name
        return Path(text).is_file() or Path(text).is_dir()
    return False


def anchored(text: str) -> str:
    is_relative = text.strip() and not text.startswith("/")
    return f"{Path.cwd()}{ANCHOR}{text}" if is_relative and exists(text) else text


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
