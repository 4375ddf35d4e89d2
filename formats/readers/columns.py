"""Recognises the role of each column of a table, or key of a JSON record, by its name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Literal

from capscope.base.errors import BoxWarning, InputError
from capscope.formats.answers.grounding import FORMAT_OF_KEY

Purpose = Literal["predictions", "references", "corpus", "objects"]

# Names are compared without case, spaces and punctuation. Earlier ones win.
_PREDICTED = (
    "prediction predictions predictedcaption generatedcaption pred predict hypothesis candidate testcaption "
    "iiwp5b"
)
_WRITTEN = "references refs referencecaptions reference ref groundtruth gt gts"
_CAPTION = "caption captions regions sentences phrase phrases raw sentence sent cap text captiontext"
_OTHER = (
    "generatedtext description paragraph output response answer completion generation reply captionstr txt"
)
_LAST_RESORT = "comment labels label target test objects detections"
_OBJECTS = (
    "truth objects gtobjects gtobject trueobjects objectnames objectlist instances categories classes labels "
    "tags present positive groundtruth gt annotations detections categoryname category classname class "
    "label objectname object names name"
)
_ABSENT_OBJECTS = re.compile(r"(hallu|hallucinated|absent|neg|negatives?)(objects)?")
_TEXT = "(caption|text|answer|response|output|description|sentence|str)s?"
_PREDICTED_FORM = re.compile(
    rf"generated|hyp|(pred|predicted|generated|gen|model|hyp|candidate){_TEXT}|{_TEXT}pred"
)
_WRITTEN_FORM = re.compile(rf"(gt|groundtruth|ref|reference|human|gold|true|target){_TEXT}")
_OWNED_FORM = re.compile(
    r"(?!raw|nearest|orig|source|input|has|is|num)\w+(caption|response|answer|output|prediction)"
)
PROMPT_NAMES = ("prompt", "question", "instruction", "input", "query", "systemprompt", "userprompt")
_NAMES = {
    "image_id": "imageid cocoid imgid photoid",
    "file_name": "filename imgname imagename imagefile imagefilename imagepath imgpath filepath file path "
    "image img photo",
    "score": "score scores confidence confidences conf probability prob logit logprob",
    "rank": "rank ranks",
    "box": "box boxes bbox bboxes boundingbox box2d bbox2d normalizedcoords",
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
ROLES = ("caption", "references", *_NAMES)
_SETTINGS = ("separator", "system")  # given as roles are, though no record is searched for them
_FORMAT_OF_NAME = {key.replace("_", ""): one for key, one in FORMAT_OF_KEY.items()} | {
    "normalizedcoords": "yxyx-1000",  # ImageInWords'
    "densecapbox": "densecap",
}
_BOX_ROLES = {
    "xywh": ("x", "y", "w", "h"),
    "xyxy": ("x1", "y1", "x2", "y2"),
    "cxcywh": ("cx", "cy", "w", "h"),
}
_LIKE_AN_ID = re.compile("(id|key|name|url|uri|path|file|index|idx|number|no|hash|pic|picture|sample)$")
_NUMBERED_CAPTION = re.compile(r"(caption|reference|ref|sentence)[0-9]+")
_UNITS_AND_PUNCTUATION = re.compile(r"(?<=\w)\s*[(\[](px|pixels?)[)\]]|[\W_]")


class Standing(Enum):
    """How much its name says that a column holds the wanted captions."""

    CERTAIN, LIKELY, WEAK = range(3)


@dataclass(frozen=True, slots=True)
class Columns:
    """The names in one header, by role."""

    roles: Mapping[str, str]
    captions: tuple[str, ...]
    coordinates: tuple[str, ...]
    box_format: str | None
    plain_names: frozenset[str]
    bare_id: str | None  # `id` numbers the image in some files and the caption in others
    candidates: Mapping[str, Standing]  # for the captions, the likeliest first
    extras: tuple[str, ...]
    is_export: bool  # capscope's own, whose further columns are results

    @property
    def names_image(self) -> bool:
        return "image_id" in self.roles or "file_name" in self.roles

    @property
    def may_name_image(self) -> list[str]:
        return [name for name in self.extras if _LIKE_AN_ID.search(plain_name(name))]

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


def is_about_references(plain: str) -> bool:
    return plain in _WRITTEN.split() or plain == "target" or bool(_WRITTEN_FORM.fullmatch(plain))


def leaning(name: str) -> int:
    """How much its name says that a column is a model's text: above 0, or people's: below 0."""
    plain = plain_name(name.rpartition(".")[2])
    if is_about_references(plain) or re.match("label|human|gold|truth|orig|source|alt|annotat", plain):
        return -1
    if plain in ("answer", "text"):
        return 1
    is_generated = re.search("pred|generat|response|output|completion|reply|model|hyp|candidate", plain)
    return 2 if is_generated or _OWNED_FORM.fullmatch(plain) else 0


class ColumnFinder:
    """Applies the user's `--column ROLE=NAME` choices, then a layout's, then the usual names."""

    def __init__(self, purpose: Purpose, chosen: Mapping[str, str] | None) -> None:
        self.chosen = dict(chosen or {})
        self.separator, self.system = (self.chosen.pop(name, None) for name in _SETTINGS)
        for role in self.chosen.keys() - ROLES:
            raise InputError(f"{role}=...: no such role of a column; the roles are {', '.join(ROLES)}")
        self.never_seen = {role: name for role, name in self.chosen.items() if name}
        self.paths = [name for name in self.chosen.values() if "." in name or "[" in name]
        self.doubts: dict[str, type[str]] = {}  # each with its type of warning
        self._purpose, self._is_predictions = purpose, purpose == "predictions"
        self._passed_over: set[str] = set()
        self.find = lru_cache(maxsize=256)(self._find)

    def pass_over(self, name: str) -> None:
        """From now on, its name gives this column no role."""
        self._passed_over.add(name)
        self.find.cache_clear()

    def with_paths(self, header: tuple[str, ...]) -> tuple[str, ...]:
        """The header, and the chosen dotted paths that start at one of its names."""
        names = set(map(plain_name, header)) if self.paths else ()
        return header + tuple(
            path
            for path in self.paths
            if plain_name(re.split(r"[.\[]", path)[0]) in names and plain_name(path) not in names
        )

    def _find(self, header: tuple[str, ...], given: tuple[tuple[str, str], ...] = ()) -> Columns:
        # Florence-2's task tokens, such as <CAPTION>, have been unwrapped.
        names = {plain_name(name): name for name in header if not name.startswith("<")}
        plain_names = frozenset(names)
        settled = dict(given) | {role: "" for role, name in self.chosen.items() if not name}
        roles = self._named_roles(header, names, settled)
        taken = {*roles.values(), *self._passed_over}
        names = {plain: name for plain, name in names.items() if name not in taken}
        if {"sentences", "filename"} <= names.keys():
            names.pop("imgid", None)  # Karpathy's is only a position in the file.
        for role, usual in _NAMES.items():
            found = [names[name] for name in usual.split() if name in names]
            roles |= {role: found[0]} if found and role not in roles and role not in settled else {}
        is_export = {"run", "captionid", "rank", "caption"} <= plain_names
        if self._purpose in ("predictions", "objects") and "references" not in roles | settled:
            fits = is_about_references if self._is_predictions else _ABSENT_OBJECTS.fullmatch
            found = [names[name] for name in sorted(names) if fits(name)]
            roles |= {"references": found[0]} if found else {}
        captions: tuple[str, ...] = (roles["caption"],) if "caption" in roles else ()
        candidates = dict[str, Standing]()
        if not captions and "caption" not in settled:
            captions, candidates = self._find_captions({"caption": names["caption"]} if is_export else names)
        coordinates, box_format = self._find_box(roles, bool(captions))
        bare_id = None if "image_id" in settled else names.get("id")
        used = {*roles.values(), *captions, bare_id} - {roles.get("split")}
        extras = tuple(
            name for name in header if name not in used and not (is_export or name.startswith("<"))
        )
        return Columns(
            roles, captions, coordinates, box_format, plain_names, bare_id, candidates, extras, is_export
        )

    def _named_roles(
        self, header: tuple[str, ...], names: Mapping[str, str], given: Mapping[str, str]
    ) -> dict[str, str]:
        roles: dict[str, str] = {}
        for choices in (self.chosen, given):
            taken = set(roles.values())
            for role, choice in choices.items():
                name = choice if choice in header else names.get(plain_name(choice))
                if choice and name and role not in roles and name not in taken:
                    roles[role] = name
                    self.never_seen.pop(role if choices is self.chosen else "", None)
        return roles

    def _find_box(self, roles: dict[str, str], has_captions: bool) -> tuple[tuple[str, ...], str | None]:
        """The four columns of a box, which then have no other role, and the format that names fix."""
        for box_format, box_roles in _BOX_ROLES.items():
            if all(role in roles for role in box_roles):
                coordinates = tuple(roles[role] for role in box_roles)
                for role in [role for role, name in roles.items() if name in coordinates]:
                    del roles[role]
                roles.update(zip(box_roles, coordinates, strict=True))
                return coordinates, box_format
        if (
            has_captions
            and "box" not in roles
            and (loose := [roles[r] for r in ("x", "x1", "cx") if r in roles])
        ):
            self.doubts[f"{loose[0]!r} is not part of a whole box; name all four with --column"] = BoxWarning
        return (), _FORMAT_OF_NAME.get(plain_name(roles.get("box", "").rpartition(".")[2]))

    def _find_captions(self, names: Mapping[str, str]) -> tuple[tuple[str, ...], dict[str, Standing]]:
        if self._purpose == "objects":
            found = [names[plain] for plain in _OBJECTS.split() if plain in names][:1]
            return tuple(found), dict.fromkeys(found, Standing.CERTAIN)
        listed, form = (_PREDICTED, _PREDICTED_FORM) if self._is_predictions else (_WRITTEN, _WRITTEN_FORM)
        owned = filter(_OWNED_FORM.fullmatch, names) if self._is_predictions else ()
        candidates: dict[str, Standing] = {}
        for standing, plains in [
            (Standing.CERTAIN, [*listed.split(), *filter(form.fullmatch, names)]),
            (Standing.LIKELY, [*_CAPTION.split(), *_OTHER.split()]),
            (Standing.LIKELY, [plain for plain in owned if not is_about_references(plain)]),
            (Standing.WEAK, _LAST_RESORT.split()),
        ]:
            for plain in filter(names.__contains__, plains):
                if not (self._is_predictions and is_about_references(plain)):
                    candidates.setdefault(names[plain], standing)
        numbered = tuple(name for plain, name in names.items() if _NUMBERED_CAPTION.fullmatch(plain))
        first = next(iter(candidates), None)
        if numbered and (first is None or plain_name(first) in f"{_OTHER} {_LAST_RESORT}".split()):
            return numbered, {}
        return tuple(candidates)[:1], candidates
