"""Keeps secrets out of what users' code prints, logs or raises."""

import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from typing import Any, TextIO

from capscope.base.errors import InputError
from capscope.base.secrets import scrubbed


class _Stream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(scrubbed(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _scrubbing(stream: Any) -> Any:
    return stream if isinstance(stream, _Stream) else _Stream(stream)


@contextmanager
def scrubbing() -> Iterator[None]:
    _scrub_log_records()
    try:
        with redirect_stdout(_scrubbing(sys.stdout)), redirect_stderr(_scrubbing(sys.stderr)):
            yield
    except (Exception, SystemExit) as error:
        if scrubbed(told := "".join(traceback.format_exception(error))) == told:
            raise
        is_input = isinstance(error, InputError)
        clean = InputError(scrubbed(str(error))) if is_input else RuntimeError(scrubbed(str(error)))
        clean.add_note(scrubbed(told))
        try:
            raise clean from None
        finally:
            clean.__context__ = None  # Dask would send that along


@cache
def _scrub_log_records() -> None:
    make = logging.getLogRecordFactory()

    def make_clean(*arguments: Any, **named: Any) -> logging.LogRecord:
        record = make(*arguments, **named)
        try:
            said = record.getMessage()
        except (TypeError, ValueError):  # logging reports that itself
            return record
        if record.exc_info and record.exc_info[1]:
            said += "\n" + "".join(traceback.format_exception(record.exc_info[1]))
        if (clean := scrubbed(said)) != said:
            record.msg, record.args, record.exc_info = clean, (), None
        return record

    logging.setLogRecordFactory(make_clean)
