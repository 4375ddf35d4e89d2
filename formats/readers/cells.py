"""Numbers, lists and objects as they are spelled in a cell."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from capscope.base.errors import InputError
from capscope.formats.text import plain_text

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"}
_TYPOGRAPHY = str.maketrans({"−": "-", " ": "", "\xa0": "", "\u202f": "", "'": "", "’": ""})
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{mark}\d*)?") for mark, group in (".,", ",.")
}
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_DECIMALS = re.compile(r"\d([.,])\d+(?:[eE][+-]?\d+)?%?$")
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_WITHOUT_COMMAS = re.compile(rf"\[(?:(?:{_STRING.pattern})\s*+)++\]")
_NUMPY_VALUE = re.compile(r"\b(?:np\.\w+|tensor)\(([-+.\de]+)\)")
_WRAPPED = re.compile(r"(?s)```\w*+\s*+(.*[^\s`])[\s`]*|array\((\[.*\])(?:,\s*dtype=\S+)?\)")
_OPENING = re.compile(r"""(?:[\[({]\s*){1,4}b?["']|\[\s*\]""")
# Two texts of a list, or an object's first key: no caption starts so.
_SURE_OPENING = re.compile(
    rf"""\[\s*(?:{_STRING.pattern})\s*,\s*["']|\[?\s*\{{\s*(?:{_STRING.pattern})\s*:|"\[?\{{"{{2}}\w"""
)
STRUCTURE_STARTS = ("[", "{", "(", "`", " ", "\n", "\x1b", '"[', '"{', "array(")
_WHOLE_NUMBER = re.compile(r"([1-9][0-9]*|0)[.,]0")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def decimal_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """The mark that the numbers betray. None where `1,234` could be read either way."""
    doubtful = set()
    for cell in cells:
        cell = cell.translate(_TYPOGRAPHY)
        if decimals := _DECIMALS.search(cell):
            if not _EITHER_WAY.fullmatch(cell):
                return decimals[1]
            doubtful.add(decimals[1])
    return "," if delimiter == ";" and doubtful == {","} else None


def number(cell: str, mark: str | None, place: str) -> float | str | None:
    """The cell's number, None if it has none, and else its text for a later message."""
    if mark != "," and _PLAIN.fullmatch(cell):
        return float(cell)
    text = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY)
    if text.lower() in _MISSING:
        return None
    if mark is None and "," in text and _EITHER_WAY.fullmatch(text):
        raise InputError(
            f"{place}: the comma in {cell!r} may mark decimals or thousands; "
            "save numbers with a decimal point and no thousands separator"
        )
    if mark and _GROUPED[mark].fullmatch(text):
        text = text.replace("," if mark == "." else ".", "")
    try:
        return float(text.replace(",", ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return cell


def box(cell: str) -> Any:
    """`[1, 2, 3, 4]` or `1 2 3 4` as a list; a list of boxes as a list of lists. Words stay as they are."""
    if cell.lower() in _MISSING:
        return None
    if isinstance(listed := literal(cell), list | dict):
        return listed
    return cell if re.search(r"[^\W\deE]|^\D*$", cell) else re.split(r"[,;\s]+", cell.strip("[]() "))


def sole(value: Any) -> Any:
    """The member of a list of one. Any other value stays as it is."""
    return value[0] if type(value) is list and len(value) == 1 else value


def plain_id(cell: str) -> str:
    """pandas writes 42.0 once a column of ids has a gap."""
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(cell)) else cell


def decoded(value: Any) -> Any:
    """The list of texts or the object that was written as this text. Any other value stays as it is."""
    if type(value) is not str or not value.startswith(STRUCTURE_STARTS):
        return value
    text = _unwrapped(value)
    return found if _OPENING.match(text) and not isinstance(found := literal(text), str) else value


def is_broken_structure(text: str) -> bool:
    """For a text that `decoded` has left as it was."""
    return bool(_SURE_OPENING.match(_unwrapped(text)))


def _unwrapped(text: str) -> str:
    """Without Markdown's fence, NumPy's call, or a second round of JSON's quoting."""
    if (text := plain_text(text).replace("\xa0", " ").strip()).startswith('"'):
        with suppress(ValueError):
            return str(json.loads(text))
    return wrapped[wrapped.lastindex or 0] if (wrapped := _WRAPPED.fullmatch(text)) else text


def _for_json(value: bytes | set[Any]) -> str | list[Any]:
    return value.decode() if isinstance(value, bytes) else sorted(value)


def literal(cell: str) -> Any:
    """The list or object that JSON or Python wrote into the cell, or else the cell as it is."""
    if cell[:1] + cell[-1:] not in ("[]", "{}", "()"):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell, strict=False)
    # NumPy writes no commas, and Python would join its texts into one.
    spelled = f"[{','.join(_STRING.findall(cell))}]" if _WITHOUT_COMMAS.fullmatch(cell) else cell
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(_NUMPY_VALUE.sub(r"\1", spelled))
        # By way of JSON, so that tuples and sets are lists and every key is a text.
        return json.loads(json.dumps(value, default=_for_json)) if isinstance(value, Collection) else cell
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return cell
