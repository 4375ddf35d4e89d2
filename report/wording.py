"""How figures are written, alike in the terminal, the Prefect UI and the report."""

from collections.abc import Mapping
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
