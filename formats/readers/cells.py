"""Numbers and lists as they are spelled in the cells of a text table."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Iterable
from typing import Any

from capscope.formats.errors import InputError

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"}
_TYPOGRAPHY = str.maketrans({"−": "-", " ": "", "\xa0": "", "\u202f": "", "'": "", "’": ""})
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{mark}\d*)?") for mark, group in (".,", ",.")
}
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_DECIMALS = re.compile(r"\d([.,])\d+(?:[eE][+-]?\d+)?%?$")
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_WITHOUT_COMMAS = re.compile(rf"\[(?:(?:{_STRING.pattern})\s*+)++\]")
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
    """`[1, 2, 3, 4]` or `1 2 3 4` as a list; a list of boxes as a list of lists."""
    if cell.lower() in _MISSING:
        return None
    listed = literal_list(cell)
    return listed if isinstance(listed, list) else re.split(r"[,;\s]+", cell.strip("[]() "))


def listed_texts(value: Any) -> Any:
    """The list, for a list of texts that was itself written as text. Any other value stays as it is."""
    return literal_list(value) if isinstance(value, str) and value.startswith(("['", '["', "[]")) else value


def literal_list(cell: str) -> Any:
    """The list that pandas or JSON wrote into the cell, or else the cell as it is."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return cell
    # NumPy writes no commas, and Python would join its texts into one.
    spelled = f"[{','.join(_STRING.findall(cell))}]" if _WITHOUT_COMMAS.fullmatch(cell) else cell
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(spelled)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return cell
