"""The names that photos and shards have in an export."""

import posixpath
import re
from collections.abc import Sequence

from capscope.base.sources import is_image_name
from capscope.base.storage import hash_value
from capscope.formats.held_photos import held_in

_UNFIT = re.compile(r'[\\:*?"<>|\x00-\x1f]')
_PACKED = re.compile(r"(?i)\.(tar\.gz|tgz|tar)$")
_LONGEST_PART = 200
# `datasets` takes such a word in any name for a split's, and then reads only the metadata inside a split's
# folder. DuckDB reads this too.
NAMES_A_SPLIT = r"(^|[-._ 0-9/])(train(ing)?|val(id(ation)?)?|dev|test(ing)?|eval(uation)?)([-._ 0-9/]|$)"
METADATA = "metadata.jsonl"


class PhotoNames:
    """A photo keeps its file's name, or else is named for its id. No name leaves the folder, and no two
    have one stem, whatever their letter case, since the stem names the caption.
    """

    def __init__(self, homes: tuple[str, ...], *, allows_dots: bool, needs_split: bool) -> None:
        """A photo whose path begins with one of `homes` is at the destination already, and stays there."""
        self._homes = homes
        self._allows_dots, self._needs_split, self._taken = allows_dots, needs_split, set[int]()

    def of(self, image_id: str, file_name: str | None, path: str) -> str:
        if path.startswith(self._homes) and not held_in(path):
            name = next(path.removeprefix(home) for home in self._homes if path.startswith(home))
            self._taken.add(hash(name.rpartition(".")[0].casefold()))
            return name
        suffix = next((one for one in (path, file_name or "") if is_image_name(one)), ".jpg").rpartition(".")[
            2
        ]
        is_own = file_name and is_image_name(file_name) and _plain(file_name) == file_name
        stem = file_name.rpartition(".")[0] if file_name and is_own else _plain(image_id)
        if not self._allows_dots:  # WebDataset ends a key at its first dot
            folder, slash, name = stem.rpartition("/")
            stem = folder + slash + name.replace(".", "_")
        if self._needs_split and not split_folder(stem):
            stem = f"train/{stem}"
        if hash(stem.casefold()) in self._taken:
            stem = f"{stem}-{hash_value(image_id)[:8]}"
        self._taken.add(hash(stem.casefold()))
        return f"{stem}.{suffix}"


def split_folder(name: str) -> str:
    """The first folder on a photo's path that is named as a split, with its slash. Empty without one."""
    folders = name.split("/")[:-1]
    depth = next((n for n, folder in enumerate(folders, 1) if re.search(NAMES_A_SPLIT, folder)), 0)
    return "".join(f"{folder}/" for folder in folders[:depth])


def shard_names(sources: Sequence[str], suffix: str) -> dict[str, str]:
    """Each tar's path below the folder that they all share."""
    start = len(posixpath.dirname(posixpath.commonprefix(list(sources)))) + 1
    names = {source: _PACKED.sub("", source[start:]) + suffix for source in sources}
    return names if len({*names.values()}) == len(names) else {one: one[start:] + suffix for one in sources}


def _plain(name: str) -> str:
    parts = (_UNFIT.sub("_", part).lstrip(".") for part in name.split("/"))
    return "/".join(part.encode()[-_LONGEST_PART:].decode(errors="ignore") for part in parts if part) or "_"
