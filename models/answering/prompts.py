"""The named prompts, in the words that each family of models was trained on."""

import re
from collections.abc import Iterable

from capscope.base.errors import InputError

SHORT, DETAILED, REGIONS = "short", "detailed", "regions"
NAMES = (SHORT, DETAILED, REGIONS)
MAX_TOKENS = {SHORT: 128, DETAILED: 512, REGIONS: 1024}
UNPROMPTED = "unprompted"
CAPTION = "{caption}"
# A server reads these as the turns of a chat, or as the place of another image.
_SPECIAL_TOKEN = re.compile(
    r"<[|｜][^<>\s]{1,40}>|\[/?(?:INST|IMG)\w*\]"
    r"|</?(?:s|bos|eos|im(?:age|g)\w*|video|audio|(?:start|end)_of_\w+|fake_token\w+|__\w+__)>"
)

_FIND = "Find the main objects and regions of this image, and describe each in a few words. "
_CHAT = {
    SHORT: "Write a short caption for this image.",
    DETAILED: "Describe this image in detail.",
    REGIONS: _FIND + 'Answer with a JSON list of {"box_2d": [ymin, xmin, ymax, xmax], "label": description}, '
    "with coordinates from 0 to 1000.",
}
_BY_FAMILY = {
    "qwen2vl": _CHAT | {REGIONS: _FIND + "Give each with its bounding box."},
    "qwen": _CHAT
    | {REGIONS: _FIND + 'Answer with a JSON list of {"bbox_2d": [x1, y1, x2, y2], "label": description}.'},
    "internvl": _CHAT
    | {REGIONS: "Please detect and label all objects in this image and mark their positions."},
    "florence2": {SHORT: "<CAPTION>", DETAILED: "<MORE_DETAILED_CAPTION>", REGIONS: "<DENSE_REGION_CAPTION>"},
    "paligemma": {SHORT: "caption en", DETAILED: "describe en"},
    "kosmos2": {
        SHORT: "An image of",
        DETAILED: "Describe this image in detail:",
        REGIONS: "<grounding>Describe this image in detail:",
    },
    UNPROMPTED: {SHORT: ""},
}


def letters_of(name: str) -> str:
    """Qwen2.5-VL, qwen2_5_vl and qwen2.5vl are one family."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def as_text(text: str, own_tokens: Iterable[str] = ()) -> str:
    """With a space after the first character of each special token, so that it is read as words."""
    for token in sorted({*_SPECIAL_TOKEN.findall(text), *(one for one in own_tokens if one[1:])}):
        text = text.replace(token, f"{token[0]} {token[1:]}")
    return text


def named_prompt(name: str, family: str) -> str:
    prompts = next((own for key, own in _BY_FAMILY.items() if key in letters_of(family)), _CHAT)
    if name not in prompts:
        raise InputError(
            f"this model has no prompt named {name}: write a --prompt of your own, or use --regions"
        )
    return prompts[name]
