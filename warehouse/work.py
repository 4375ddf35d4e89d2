"""What a run needs from each shared table, and what of it is still missing."""

from capscope.warehouse import views
from capscope.warehouse.connection import Connection, connect, literal
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import RunRecord

# Work is named after the table that it fills, except where two kinds of work fill one table.
_TABLE_OF_WORK = {"mirrored_outcomes": "outcomes"}


def table_of(work: str) -> str:
    return _TABLE_OF_WORK.get(work, work)


def needed_query(work: str) -> str:
    """One row for each `item` that the connection's run needs, with the inputs for computing it."""
    return views.read_sql(f"work/{table_of(work)}")


def missing_query(work: str, basis: str) -> str:
    committed = f"select item from parts.{table_of(work)} where basis = {literal(basis)}"
    return f"select needed.* from ({needed_query(work)}) as needed anti join ({committed}) using (item)"


def connect_run(warehouse: Warehouse, run: str, *queries: str) -> Connection:
    """One run's rows, for the given queries. A join streams its left side and holds its right."""
    relations = [relation for query in queries for relation in views.relations_named_in(query)]
    connection = connect(warehouse, [run], relations=relations)
    # The optimiser counts rows and not their lists' lengths, so it would hold every caption of the run.
    connection.execute("set disabled_optimizers = 'join_order, build_side_probe_side'")
    return connection


def is_missing_work(warehouse: Warehouse, record: RunRecord) -> bool:
    for work, basis in record.bases.items():
        query = missing_query(work, basis)
        with connect_run(warehouse, record.run, query) as connection:
            if connection.sql(f"{query} limit 1").fetchall():
                return True
    return False
