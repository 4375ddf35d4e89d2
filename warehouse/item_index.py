"""Which parts hold an item, so that a commit need not read them all.

The index only says where to look, and the parts stay the truth. It follows the folder by itself, so it may
be deleted at any time.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from hashlib import blake2b
from pathlib import Path

import pyarrow.parquet as pq

from capscope.base.storage import TEMPORARY_SUFFIX
from capscope.warehouse.layout import Warehouse

# Up to here, opening every part of a table is as quick as asking the index.
MANY_PARTS = 100
_SCHEMA = """
begin;
create table if not exists parts (number integer primary key, name text unique);
create table if not exists items (item integer, part integer, primary key (item, part)) without rowid;
create table if not exists folder (changed_at integer);
commit;
"""
_HOLDERS = """
select name from parts where number in (select part from items where item in (select value from json_each(?)))
"""


class ItemIndex:
    def __init__(self, database: sqlite3.Connection, warehouse: Warehouse, folder: Path) -> None:
        self._database, self._warehouse, self._folder = database, warehouse, folder

    def holders(self, items: Iterable[str]) -> list[Path]:
        names = self._database.execute(_HOLDERS, [json.dumps(list(map(_number, items)))])
        return [part for (name,) in names if (part := self._folder / name).exists()]

    def add(self, name: str, items: Iterable[str]) -> None:
        """Before the part is renamed in, so that a kill between the two leaves only a harmless entry."""
        with self._database:
            self._insert(name, items)

    def note_folder(self) -> None:
        with self._database:
            self._database.execute("delete from folder")
            self._database.execute("insert into folder values (?)", [self._folder.stat().st_mtime_ns])

    def catch_up(self) -> None:
        """With what others did to the folder: an earlier release, a copy, or a writer that was killed."""
        if self._database.execute("select * from folder").fetchall() == [(self._folder.stat().st_mtime_ns,)]:
            return
        known = {name for (name,) in self._database.execute("select name from parts")}
        for name in set(os.listdir(self._folder)) - known:  # noqa: PTH208 (paths take ten times as long)
            if name.endswith(TEMPORARY_SUFFIX):
                (self._folder / name).unlink()
            elif name.endswith(".parquet") and self._warehouse.checked([self._folder / name]):
                with pq.ParquetFile(self._folder / name) as file:
                    self._insert(name, file.read(["item"])["item"].to_pylist())
        self.note_folder()

    def _insert(self, name: str, items: Iterable[str]) -> None:
        part = self._database.execute("insert into parts (name) values (?)", [name]).lastrowid
        rows = ((number, part) for number in sorted(map(_number, items)))
        self._database.executemany("insert or ignore into items values (?, ?)", rows)


@contextmanager
def locked_index(warehouse: Warehouse, table: str, basis: str) -> Iterator[ItemIndex]:
    """The lock lets two runs do the same work without duplicates, and stands in for SQLite's own."""
    file, folder = warehouse.item_index(table, basis), warehouse.parts_folder(table, basis)
    with warehouse.lock(f"{table}-{basis}"):
        for one in (file.parent, folder):
            one.mkdir(parents=True, exist_ok=True)
        try:
            database = _opened(file, warehouse, folder)
        except sqlite3.DatabaseError:
            file.unlink(missing_ok=True)
            database = None
        try:
            with closing(database or _opened(file, warehouse, folder)) as database:
                yield ItemIndex(database, warehouse, folder)
        except sqlite3.DatabaseError as error:
            file.unlink(missing_ok=True)
            raise OSError(f"{file} failed ({error}); the next attempt makes it anew") from error


def _opened(file: Path, warehouse: Warehouse, folder: Path) -> sqlite3.Connection:
    with ExitStack() as unless_whole:
        database = sqlite3.connect(f"{file.absolute().as_uri()}?nolock=1", uri=True)
        unless_whole.callback(database.close)
        database.executescript(_SCHEMA)
        ItemIndex(database, warehouse, folder).catch_up()
        unless_whole.pop_all()
    return database


def _number(item: str) -> int:
    return int.from_bytes(blake2b(item.encode(), digest_size=7).digest())
