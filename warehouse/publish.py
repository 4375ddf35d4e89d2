"""The self-contained `warehouse.duckdb`, for tools other than capscope."""

from capscope.formats.storage import replacing
from capscope.warehouse import views
from capscope.warehouse.connection import add_comments, connect, literal, open_database
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.tables import TABLES

# A writer's log would make the next published file unopenable, so nobody may open this one for writing.
_READ_ONLY = 0o444


def publish(warehouse: Warehouse) -> None:
    """Rebuild the file and rename it into place. Open connections keep the old snapshot."""
    stored = [f"parts.{table}" for table in TABLES]
    with warehouse.lock("publish"), replacing(warehouse.database) as temporary:
        open_database(str(temporary)).close()
        with connect(warehouse, relations=stored) as source:
            source.execute(f"attach {literal(str(temporary))} as published (row_group_size 8192)")
            for relation in stored:
                source.execute(f"create table published.{relation} as select * from memory.{relation}")
            source.execute("use published")
            for relation in views.with_dependencies(views.view_queries()):
                if relation not in stored:
                    source.execute(f"create view {relation} as {views.view_queries()[relation]}")
            add_comments(source, parts_are="table")
            source.execute("use memory; detach published")
        temporary.chmod(_READ_ONLY)
        # The superuser can write all the same, and that log belongs to the old file.
        warehouse.database.with_suffix(".duckdb.wal").unlink(missing_ok=True)
