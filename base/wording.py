"""How figures are written, alike in the terminal, the Prefect UI and the report."""

from collections.abc import Iterable, Mapping
from typing import Any


def format_value(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit == "%":
        return f"{value:.2f} %"
    if unit == "count":
        return f"{value:,.0f}" if value == round(value) else f"{value:,.2f}"
    return f"{value:.1e}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"


def format_interval(row: Mapping[str, Any]) -> str:
    if row["low"] is None:
        return ""
    low, high = (format_value(row[end], row["unit"]) for end in ("low", "high"))
    return f"{low.removesuffix(' %')} to {high}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], last: str = "and", *, most: int = 8) -> str:
    names = list(names)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)


def on_one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def both_ends(text: str, most: int = 300) -> str:
    """Of a long text, whose fault may lie at either."""
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"


def has_word(text: str) -> bool:
    return any(map(str.isalnum, text))
