"""Telling the user what a command without a warehouse has left out of its input."""

from collections.abc import Sequence

from capscope.cli.terminal import say_aside
from capscope.formats.records import Rejection
from capscope.report.wording import counted

_REJECTIONS_SHOWN = 10


def say_left_out(warnings: Sequence[str], rejected: Sequence[Rejection]) -> None:
    for warning in warnings:
        say_aside(f"Warning: {warning}.")
    for source, record, reason in rejected[:_REJECTIONS_SHOWN]:
        say_aside(f"Left out {record} ({source}): {reason}.")
    if more := rejected[_REJECTIONS_SHOWN:]:
        say_aside(f"Left out {counted(len(more), 'more record')}.")
