"""Users' SQL over a run's `caption_analysis`, as `--only`, `--keep` and `--prefer` take it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from capscope.base.errors import InputError
from capscope.base.options import dicts_in
from capscope.warehouse.connection import one_line
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.syntax import parsed

_NUMBERS = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*|BOOLEAN")
_DIRECTION = re.compile(r"\s+(asc|desc)\s*$", re.IGNORECASE)
_OF_DEFECTS = {"defects", "has_defect"}


def condition(run: OpenRun, flag: str, text: str) -> str:
    """The expression, once it has been tried on every caption. Its views hold this run alone."""
    kind, has_value = _tried(run, flag, text, expression := _enclosed(text))
    if kind != "BOOLEAN":
        raise InputError(f"{flag} {text!r} is {kind.lower()}, and not true or false as `p_true < 0.5` is")
    if has_value is False:
        raise InputError(
            f"{flag} {text!r} is null for every caption of run {run.record.run!r}, which lacks what it asks "
            "about: `p_true` and `is_false` need --judge, and `capscope rerun` gives an older run its defects"
        )
    return expression


def preference(run: OpenRun, flag: str, text: str) -> tuple[str, bool]:
    """A number of which more is better, as with `desc`; and whether any caption has a value of it."""
    direction = _DIRECTION.search(text)
    expression = _enclosed(text[: direction.start()] if direction else text)
    kind, has_value = _tried(run, flag, text, expression)
    if not _NUMBERS.fullmatch(kind):
        raise InputError(f"{flag} {text!r} is {kind.lower()}, and not a number or a condition")
    sign = "-" if direction and direction[1].lower() == "asc" else ""
    return f"{sign}nullif({expression}::double, 'nan'::double)", bool(has_value)


def decides_on_defects(text: str) -> bool:
    """Whether a condition speaks of defects itself, or of nothing, as `true` does."""
    nodes = list(dicts_in(parsed([f"select {_enclosed(text)}"])))
    names = {
        name for node in nodes for name in [*node.get("column_names", ()), node.get("table_name")] if name
    }
    return not names or not _OF_DEFECTS.isdisjoint(map(str.lower, names))


def _enclosed(text: str) -> str:
    return f"({text.strip().removesuffix(';')}\n)"


def _tried(run: OpenRun, flag: str, text: str, expression: str) -> tuple[str, bool | None]:
    """Its type, and whether it ever has a value. That is None for a run without captions."""
    query = f"select image_id, rank, {expression} as value from caption_analysis"
    with _blaming(flag, text):
        if len(duckdb.extract_statements(query)) > 1:
            raise InputError(f"{flag} {text!r} is more than one expression")
        with run.connect(query) as connection:
            values = connection.sql(query)
            return str(values.types[-1]), values.aggregate("bool_or(value is not null)").fetchall()[0][0]


@contextmanager
def _blaming(flag: str, text: str) -> Iterator[None]:
    try:
        yield
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotImplementedException) as error:
        raise InputError(f"{flag} {text!r} is no SQL over `caption_analysis`: {one_line(error)}") from error
