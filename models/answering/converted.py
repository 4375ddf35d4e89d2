"""Two families were published with code that transformers 5 does not run, and again in its own format."""

import re
from collections.abc import Mapping
from typing import Any

from capscope.base.errors import InputError

_FLORENCE = re.compile(r"microsoft/(Florence-2-(?:base|large)(?:-ft)?)", re.IGNORECASE)
_INTERNVL = re.compile(r"OpenGVLab/InternVL3(_5)?-\d+B(?:-A\d+B)?", re.IGNORECASE)


def refuse_original(name: str, config: Mapping[str, Any] = {}, *, trusts_code: bool = False) -> None:
    """By its name, or by the `config` of a copy or a fine-tune. One of Florence-2 may have mended code."""
    kind = config.get("model_type")
    if florence := _FLORENCE.fullmatch(name):
        converted = f"florence-community/{florence[1]}"
    elif internvl := _INTERNVL.fullmatch(name):
        converted = name + ("-HF" if internvl[1] else "-hf")
    elif kind == "florence2" and "auto_map" in config and not trusts_code:
        converted = "florence-community/Florence-2-base"
    elif kind == "internvl_chat":
        converted = "OpenGVLab/InternVL3-1B-hf"
    else:
        return
    raise InputError(
        f"{name} is in its authors' own format, which transformers cannot run: "
        f"use a converted copy, such as --model hf:{converted}"
    )
