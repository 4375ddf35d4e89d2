"""A warehouse's tables and views, the order in which they depend on one another, and their comments."""

import tomllib
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import takewhile

from capscope.analyses.declaration import NOT_FINITE, Declaration
from capscope.analyses.registry import built_in
from capscope.sql import FOLDER, read_sql
from capscope.warehouse import declared_views
from capscope.warehouse.runs import RunRecord
from capscope.warehouse.syntax import ANY_TABLE, tables_in
from capscope.warehouse.tables import CORE_TABLES, table_for


class Catalogue:
    """Those of the built-in analyses and of the given ones. Marts are in the default schema."""

    def __init__(self, added: Sequence[Declaration] = ()) -> None:
        every = [*(found.declaration for found in built_in().values()), *added]
        self.declarations = {declared.table: declared for declared in every}
        stored = [declared for declared in self.declarations.values() if declared.columns]
        self.tables = {table.name: table for table in [*CORE_TABLES, *map(table_for, stored)]}
        self.views = {
            f"{schema}{path.stem}": read_sql(f"{folder}/{path.stem}")
            for folder, schema in (("staging", "staging."), ("marts", ""))
            for path in sorted((FOLDER / folder).glob("*.sql"))
        }
        self.views["staging.stg_finding_catalogue"] = declared_views.finding_catalogue(every)
        for declared in stored:
            self.views.update(declared_views.staging_views(declared))
        for view in ("caption_analysis", "image_analysis"):
            self.views[view] = declared_views.with_declared_columns(view, self.views[view], stored)
        self.relations = [f"parts.{table}" for table in self.tables] + list(self.views)

    def named_in(self, *queries: str) -> list[str]:
        """Any relation may be read by a statement that is no plain `select`."""
        named = [name for query in queries if query for name in tables_in(query)]
        return self.relations if ANY_TABLE in named else [name for name in named if name in self.relations]

    def with_dependencies(self, relations: Iterable[str]) -> list[str]:
        """The relations and all that they read, each after its sources."""
        ordered: dict[str, None] = {}

        def visit(relation: str) -> None:
            if relation not in ordered:
                for source in tables_in(self.views[relation]) if relation in self.views else ():
                    if source in self.relations:
                        visit(source)
                ordered[relation] = None

        for relation in relations:
            visit(relation)
        return list(ordered)

    def relation_comment(self, relation: str) -> str:
        """A view's comment is the first paragraph of its file."""
        if relation.startswith("parts."):
            return self.tables[relation.removeprefix("parts.")].comment
        lines = takewhile(lambda line: line.startswith("-- "), self.views[relation].splitlines())
        return " ".join(line.removeprefix("-- ") for line in lines)

    def column_comments(self, relation: str) -> dict[str, str]:
        """The glossary's entries for this relation, then the declarations', then any others."""
        own: dict[str, str] = {}
        others = {NOT_FINITE: "A column's name for each of its values that was NaN or infinite."}
        for table, declared in self.declarations.items():
            for column in declared.columns:
                others |= {column.name: column.meaning, f"{table}_{column.name}": column.meaning}
                if relation.rpartition(".")[2].removesuffix("_by_caption") in (
                    table,
                    declared.view_of(column),
                ):
                    own[column.name] = column.meaning
        glossary = _glossary()
        return others | glossary["any"] | own | glossary.get(relation, {})


def catalogue_of(records: Iterable[RunRecord]) -> Catalogue:
    """A warehouse keeps the declarations of users' analyses, so that reading it needs none of their code."""
    stored = [one for record in sorted(records, key=lambda one: one.started_at) for one in record.analyses]
    return Catalogue(list(map(Declaration.from_json, stored))) if stored else _built_in()


@lru_cache(maxsize=1)
def _built_in() -> Catalogue:
    return Catalogue()


@cache
def _glossary() -> dict[str, dict[str, str]]:
    return tomllib.loads((FOLDER / "columns.toml").read_text(encoding="utf-8"))
