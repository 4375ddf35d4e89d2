"""Reading SQL with DuckDB's own parser."""

import json
from functools import cache, lru_cache
from typing import Any

import duckdb

from capscope.sql import literal

Node = dict[str, Any]
ANY_TABLE = "*"
_MAKING_ROWS = ("unnest", "range", "generate_series")  # any other table function may read any table


def parsed(texts: list[str]) -> list[Node | None]:
    """None for a text that is not one `select`."""
    statements = (json.loads(one).get("statements", ()) for one in _applied("json_serialize_sql", texts))
    return [found[0]["node"] if len(found) == 1 else None for found in statements]


def written(trees: list[Node]) -> list[str]:
    texts = [json.dumps({"error": False, "statements": [{"node": tree}]}) for tree in trees]
    return _applied("json_deserialize_sql", texts)


@lru_cache(maxsize=1 << 10)
def tables_in(query: str) -> tuple[str, ...]:
    """Those that it reads, in small letters and with any schema but `main`.

    `ANY_TABLE` is among them unless it is made of `select`s that name all that they read.
    """
    found: dict[str, None] = {}

    def note(node: Node) -> Node:
        if node.get("type") == "BASE_TABLE":
            name = f"{node.get('schema_name') or 'main'}.{node['table_name']}".lower()
            found[name.removeprefix("main.")] = None
        elif node.get("type") == "TABLE_FUNCTION" and node["function"]["function_name"] in _MAKING_ROWS:
            pass
        elif node.get("error") or node.get("type") in ("SHOW_REF", "TABLE_FUNCTION"):
            found[ANY_TABLE] = None
        return node

    json.loads(_applied("json_serialize_sql", [query])[0], object_hook=note)
    return tuple(found)


def cursor() -> duckdb.DuckDBPyConnection:
    """For queries that need no views."""
    return _database().cursor()


def _applied(function: str, texts: list[str]) -> list[str]:
    listed = f"[{', '.join(map(literal, texts))}]::varchar[]"
    with cursor() as connection:
        query = f"select list_transform({listed}, lambda one: {function}(one)::varchar)"
        return list(connection.execute(query).fetchall()[0][0])


@cache
def _database() -> duckdb.DuckDBPyConnection:
    """A lasting worker would otherwise keep every part that it has read in memory."""
    return duckdb.connect(config={"threads": 1, "enable_external_file_cache": False})
