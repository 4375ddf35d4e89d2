"""Matches the ways in which files name an image: exact id, then file name or stem, then COCO's pattern."""

import operator
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from capscope.base.errors import InputError
from capscope.base.sources import is_image_name
from capscope.formats.records import ImageEntry

_COCO = re.compile(r"(?:COCO_[a-z]+[0-9]{4}_)?([0-9]{12})")


class ImageName(NamedTuple):
    """What a record calls its image: an id, a file name (which may have folders), or both."""

    image_id: str | None = None
    file_name: str | None = None

    def __str__(self) -> str:
        return self.image_id or self.file_name or ""

    @property
    def parts(self) -> list[str]:
        """The folders and name of the file, or else the id. macOS stores accents apart from letters."""
        if self.file_name is None:
            return [unicodedata.normalize("NFC", self.image_id or "")]
        return unicodedata.normalize("NFC", self.file_name).replace("\\", "/").split("/")

    @property
    def stem(self) -> str:
        name = self.parts[-1]
        return (name.rpartition(".")[0] or name) if is_image_name(name) else name

    @property
    def own_id(self) -> str:
        """The image's id where no references give it another."""
        return self.image_id or self.stem


def coco_id(text: str) -> str | None:
    """`42` for `COCO_val2014_000000000042` and for `000000000042`."""
    match = _COCO.fullmatch(text)
    return str(int(match[1])) if match else None


def merge_names(known: ImageName, new: ImageName, image_id: str, source: object) -> ImageName:
    """The fuller of two names that lead to one id, unless they are different files."""
    if known.file_name and new.file_name and known.file_name != new.file_name:
        shorter = min(len(known.parts), len(new.parts))
        if known.parts[-shorter:] != new.parts[-shorter:]:
            raise collision(source, known.file_name, new.file_name, image_id)
    return new if len(new.file_name or "") > len(known.file_name or "") else known


def collision(source: object, first: str, second: str, image_id: str) -> InputError:
    return InputError(f"{source}: {first!r} and {second!r} would both be image {image_id!r}; rename one")


def no_match(
    source: object, name: ImageName, other: object, other_name: ImageName, hint: str = ""
) -> InputError:
    return InputError(
        f"no image of {source} matches one of {other}: "
        f"the first has ids such as {_spelled(name)}, the second such as {_spelled(other_name)}{hint}"
    )


def _spelled(name: ImageName) -> str:
    return " or ".join(repr(spelling) for spelling in name if spelling)


class ImageIndex:
    """Finds the image that a name stands for."""

    def __init__(self, images: Iterable[tuple[ImageName, ImageEntry]]) -> None:
        self._images: defaultdict[tuple[str, str], list[tuple[ImageName, ImageEntry]]] = defaultdict(list)
        for image in images:
            name = image[0]
            keys = [("id", name.image_id), ("file", name.parts[-1]), ("stem", name.stem)]
            number = coco_id(name.stem)
            for kind, key in [*keys, ("coco", number) if number else ("plain", name.own_id)]:
                if key:
                    self._images[kind, key].append(image)

    def find(self, name: ImageName) -> ImageEntry | None:
        """The one match. Several equally good ones are an InputError."""
        if not self._images:
            return None
        number = coco_id(stem := name.stem)
        for kind, key in [
            ("id", name.image_id),
            ("file", name.parts[-1]),
            ("stem", stem),
            ("coco", number or name.image_id or stem),
            ("plain", number),
        ]:
            if key and (kind, key) in self._images:
                return _closest(name, self._images[kind, key])
        return None


def _closest(name: ImageName, candidates: list[tuple[ImageName, ImageEntry]]) -> ImageEntry:
    """Files of one name are told apart by their folders."""
    if len(candidates) == 1:
        return candidates[0][1]
    folders = name.parts[-2::-1]

    def agreement(candidate: tuple[ImageName, ImageEntry]) -> tuple[int, bool]:
        theirs = candidate[0].parts[-2::-1]
        return sum(takewhile(bool, map(operator.eq, folders, theirs))), folders == theirs

    best, second, *_ = sorted(candidates, key=agreement, reverse=True)
    if agreement(best) == agreement(second):
        raise InputError(
            f"image {str(name)!r} could be {best[0].file_name!r} or {second[0].file_name!r}; "
            "rename one, or name the folder that holds only the right one"
        )
    return best[1]
