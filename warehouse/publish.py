"""The self-contained `warehouse.duckdb`, for tools other than capscope."""

from capscope.formats.storage import replacing
from capscope.sql import literal
from capscope.warehouse.connection import Snapshot, add_comments, open_database
from capscope.warehouse.layout import Warehouse

# A writer's log would make the next published file unopenable, so nobody may open this one for writing.
_READ_ONLY = 0o444


def publish(warehouse: Warehouse) -> None:
    """Rebuild the file and rename it into place. Open connections keep the old snapshot."""
    with warehouse.lock("publish"), replacing(warehouse.database) as temporary:
        snapshot = Snapshot.take(warehouse)
        catalogue = snapshot.catalogue
        stored = [f"parts.{table}" for table in catalogue.tables]
        open_database(str(temporary)).close()
        with snapshot.connect(stored) as source:
            source.execute(f"attach {literal(str(temporary))} as published (row_group_size 8192); begin")
            for relation in stored:
                source.execute(f"create table published.{relation} as select * from memory.{relation}")
            source.execute("use published")
            for relation in catalogue.with_dependencies(catalogue.views):
                if relation not in stored:
                    source.execute(f"create view {relation} as {catalogue.views[relation]}")
            add_comments(source, catalogue, parts_are="table")
            source.execute("commit; use memory; detach published")
        temporary.chmod(_READ_ONLY)
        # The superuser can write all the same, and that log belongs to the old file.
        warehouse.database.with_suffix(".duckdb.wal").unlink(missing_ok=True)
