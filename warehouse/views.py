"""The SQL files, the order in which their views depend on one another, and their comments."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from itertools import takewhile
from pathlib import Path

import capscope.sql
from capscope.warehouse.tables import TABLES

_FOLDER = Path(capscope.sql.__file__).parent
_SOURCE = re.compile(r"\b(?:from|join)\s+([\w.]+)")


def read_sql(name: str) -> str:
    """A query by its path under `sql/`, without the extension."""
    return (_FOLDER / f"{name}.sql").read_text(encoding="utf-8")


@cache
def view_queries() -> dict[str, str]:
    """Each view's query. Marts live in the default schema, so that users name them bare."""
    staging = {f"staging.{path.stem}": read_sql(f"staging/{path.stem}") for path in _files("staging")}
    return staging | {path.stem: read_sql(f"marts/{path.stem}") for path in _files("marts")}


def all_relations() -> list[str]:
    return [f"parts.{table}" for table in TABLES] + list(view_queries())


def relations_named_in(query: str) -> list[str]:
    return [name for name in _SOURCE.findall(query) if name in all_relations()]


def with_dependencies(relations: Iterable[str]) -> list[str]:
    """The relations and all that they read, each after its sources."""
    ordered: dict[str, None] = {}

    def visit(relation: str) -> None:
        if relation not in ordered:
            for source in relations_named_in(view_queries().get(relation, "")):
                visit(source)
            ordered[relation] = None

    for relation in relations:
        visit(relation)
    return list(ordered)


def relation_comment(relation: str) -> str:
    """A view's comment is the first paragraph of its file."""
    if relation.startswith("parts."):
        return TABLES[relation.removeprefix("parts.")].comment
    lines = takewhile(lambda line: line.startswith("-- "), view_queries()[relation].splitlines())
    return " ".join(line.removeprefix("-- ") for line in lines)


def column_comment(relation: str, column: str) -> str:
    glossary = _glossary()
    return glossary.get(f"{relation}.{column}") or glossary[column]


def _files(folder: str) -> list[Path]:
    return sorted((_FOLDER / folder).glob("*.sql"))


@cache
def _glossary() -> dict[str, str]:
    return tomllib.loads((_FOLDER / "columns.toml").read_text(encoding="utf-8"))
