"""Recognises the role of each column of a table, or key of a JSON record, by its name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from capscope.formats.errors import BoxWarning, InputError

Purpose = Literal["predictions", "references", "corpus"]

# Names are compared without case, spaces and punctuation. Earlier ones win.
_PREDICTED = "prediction predictions predictedcaption generatedcaption pred hypothesis candidate testcaption"
_WRITTEN = "references refs referencecaptions reference ref groundtruth gt gts"
_CAPTION = "caption captions regions sentences phrase phrases raw sentence sent cap text captiontext"
_LAST_RESORT = "generatedtext description comment output labels label test"
_NAMES = {
    "image_id": "imageid cocoid imgid photoid",
    "file_name": "filename imgname imagename imagefile imagefilename imagepath imgpath filepath file path "
    "image img photo",
    "score": "score scores confidence confidences conf probability prob logit logprob",
    "rank": "rank ranks",
    "box": "box boxes bbox bboxes boundingbox",
    "x": "x left boxx bboxx",
    "y": "y top boxy bboxy",
    "w": "w boxw bboxw boxwidth bboxwidth width",
    "h": "h boxh bboxh boxheight bboxheight height",
    "x1": "x1 xmin left",
    "y1": "y1 ymin top",
    "x2": "x2 xmax right",
    "y2": "y2 ymax bottom",
    "cx": "cx xc xcenter centerx",
    "cy": "cy yc ycenter centery",
    "image_width": "imagewidth imgwidth width",
    "image_height": "imageheight imgheight height",
    "split": "split",
}
ROLES = ("caption", *_NAMES)
_BOX_ROLES = {
    "xywh": ("x", "y", "w", "h"),
    "xyxy": ("x1", "y1", "x2", "y2"),
    "cxcywh": ("cx", "cy", "w", "h"),
}
_NUMBERED_CAPTION = re.compile(r"(caption|reference|ref|sentence)[0-9]+")
_UNITS_AND_PUNCTUATION = re.compile(r"(?<=\w)\s*[(\[](px|pixels?)[)\]]|[\W_]")


@dataclass(frozen=True, slots=True)
class Columns:
    """The names in one header, by role."""

    roles: Mapping[str, str]
    captions: tuple[str, ...]
    coordinates: tuple[str, ...]
    box_format: str | None
    plain_names: frozenset[str]
    bare_id: str | None  # `id` numbers the image in some files and the caption in others

    @property
    def names_image(self) -> bool:
        return "image_id" in self.roles or "file_name" in self.roles

    @property
    def numeric(self) -> set[str]:
        roles = ("score", "rank", "image_width", "image_height")
        return {*self.coordinates, *(self.roles[role] for role in roles if role in self.roles)}

    @property
    def used(self) -> set[str]:
        return {*self.roles.values(), *self.captions, *filter(None, [self.bare_id])}


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    return _UNITS_AND_PUNCTUATION.sub("", name.casefold())


class ColumnFinder:
    """Applies the user's `--column ROLE=NAME` choices, then the usual names."""

    def __init__(self, purpose: Purpose, chosen: Mapping[str, str] | None) -> None:
        self.chosen = dict(chosen or {})
        for role in self.chosen.keys() - ROLES:
            raise InputError(f"--column {role}=...: no such role; the roles are {', '.join(ROLES)}")
        self.never_seen = dict(self.chosen)
        self.doubts: dict[str, type[str]] = {}  # each with its type of warning
        self._preferred = (_PREDICTED if purpose == "predictions" else _WRITTEN).split()
        self._captions = [*self._preferred, *_CAPTION.split(), *_LAST_RESORT.split()]
        self.find = lru_cache(maxsize=256)(self._find)

    def _find(self, header: tuple[str, ...]) -> Columns:
        names = {plain_name(name): name for name in header}
        plain_names = frozenset(names)
        roles = {}
        for role, choice in self.chosen.items():
            if name := choice if choice in header else names.get(plain_name(choice)):
                roles[role] = name
                self.never_seen.pop(role, None)
        names = {plain: name for plain, name in names.items() if name not in roles.values()}
        if {"sentences", "filename"} <= names.keys():
            names.pop("imgid", None)  # Karpathy's is only a position in the file.
        for role, usual in _NAMES.items():
            if role not in roles and (found := [names[name] for name in usual.split() if name in names]):
                roles[role] = found[0]
        captions = (roles["caption"],) if "caption" in roles else self._find_captions(names)
        for box_format, box_roles in _BOX_ROLES.items():
            if all(role in roles for role in box_roles):
                coordinates = tuple(roles[role] for role in box_roles)
                roles = {role: name for role, name in roles.items() if name not in coordinates}
                roles.update(zip(box_roles, coordinates, strict=True))
                return Columns(roles, captions, coordinates, box_format, plain_names, names.get("id"))
        if captions and "box" not in roles and (loose := [roles[r] for r in ("x", "x1", "cx") if r in roles]):
            self.doubts[f"{loose[0]!r} is not part of a whole box; name all four with --column"] = BoxWarning
        return Columns(roles, captions, (), None, plain_names, names.get("id"))

    def _find_captions(self, names: Mapping[str, str]) -> tuple[str, ...]:
        found = [plain for plain in self._captions if plain in names]
        numbered = tuple(name for plain, name in names.items() if _NUMBERED_CAPTION.fullmatch(plain))
        if numbered and (not found or found[0] in _LAST_RESORT.split()):
            return numbered
        if len(found) > 1 and found[0] not in self._preferred:
            doubt = f"captions were read from {names[found[0]]!r}, not {names[found[1]]!r}"
            self.doubts[f"{doubt}; see --column caption=NAME"] = str
        return tuple(names[plain] for plain in found[:1])
