"""The views and queries, one to a file."""

from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


@cache
def read_sql(name: str) -> str:
    """A query by its path in this folder, without the extension."""
    return (FOLDER / f"{name}.sql").read_text(encoding="utf-8")


def literal(text: str) -> str:
    """Text as an SQL string, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"
