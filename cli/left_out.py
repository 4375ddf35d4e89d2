"""Telling the user what a command has understood of its input, and what it has left out."""

from collections.abc import Mapping, Sequence

from capscope.base.wording import counted
from capscope.cli.terminal import say_aside
from capscope.formats.records import Rejection

_REJECTIONS_SHOWN = 10


def say_understood(found: Mapping[str, int | str]) -> None:
    say_aside(f"Read {', '.join(f'{name}: {shown_count(count)}' for name, count in found.items())}.")


def shown_count(count: int | str) -> str:
    return count if isinstance(count, str) else f"{count:,}"


def say_left_out(warnings: Sequence[str], rejected: Sequence[Rejection]) -> None:
    for warning in warnings:
        say_aside(f"Warning: {warning}.")
    for source, record, reason in rejected[:_REJECTIONS_SHOWN]:
        say_aside(f"Left out {record} ({source}): {reason}.")
    if more := rejected[_REJECTIONS_SHOWN:]:
        say_aside(f"Left out {counted(len(more), 'more record')}.")
