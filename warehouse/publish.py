"""The self-contained `warehouse.duckdb`, for tools other than capscope."""

import shutil
from pathlib import Path

import duckdb

from capscope.formats.storage import cache_folder, hash_value, replacing
from capscope.sql import literal
from capscope.warehouse.catalogue import Catalogue
from capscope.warehouse.connection import Snapshot, add_comments, open_database
from capscope.warehouse.layout import Warehouse

# A writer's log would make the next published file unopenable, so nobody may open this one for writing.
_READ_ONLY = 0o444


def publish(warehouse: Warehouse) -> None:
    """Rebuild the file and rename it into place. Open connections keep the old snapshot."""
    with warehouse.lock("publish"), replacing(warehouse.database) as temporary:
        snapshot = Snapshot.take(warehouse)
        shutil.copyfile(_empty_database(snapshot.catalogue), temporary)
        with open_database(":memory:") as source:
            source.execute(f"attach {literal(str(temporary))} as published (row_group_size 8192); begin")
            for table in snapshot.catalogue.tables:
                source.execute(f"insert into published.parts.{table} by name {snapshot.stored_rows(table)}")
            source.execute("commit; detach published")
        temporary.chmod(_READ_ONLY)
        # The superuser can write all the same, and that log belongs to the old file.
        warehouse.database.with_suffix(".duckdb.wal").unlink(missing_ok=True)


def _empty_database(catalogue: Catalogue) -> Path:
    """Making the views and their comments takes longer than a small run's rows, so it is done once."""
    queries = {f"parts.{name}": table.empty_query() for name, table in catalogue.tables.items()}
    queries |= catalogue.views
    comments = [(catalogue.relation_comment(name), catalogue.column_comments(name)) for name in queries]
    path = cache_folder("databases") / f"{hash_value([queries, comments, duckdb.__version__])}.duckdb"
    if not path.exists():
        with replacing(path) as temporary, open_database(str(temporary)) as database:
            database.execute("begin")
            for name in catalogue.with_dependencies(queries):
                database.execute(
                    f"create {'view' if name in catalogue.views else 'table'} {name} as {queries[name]}"
                )
            add_comments(database, catalogue, parts_are="table")
            database.execute("commit")
    return path
