"""Embeddings in the user's cache, filed by content, so that no photo or text is encoded twice."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager

import numpy as np

from capscope.base.errors import InputError
from capscope.base.storage import cache_folder

_SECONDS_WAITED_FOR_WRITER = 600


class Store:
    """A key has any number of vectors, laid end to end."""

    def __init__(self, name: str) -> None:
        self._path = cache_folder("embeddings") / f"{name}.sqlite"

    def get(self, keys: Iterable[str]) -> dict[str, np.ndarray]:
        query = "select key, vectors from embeddings where key in (select value from json_each(?))"
        with self._connected() as database:
            rows = database.execute(query, [json.dumps(list(keys))])
            return {key: np.frombuffer(vectors, np.float32) for key, vectors in rows}

    def put(self, vectors: Mapping[str, np.ndarray]) -> None:
        with self._connected() as database:
            rows = ((key, one.astype(np.float32).tobytes()) for key, one in vectors.items())
            database.executemany("insert or ignore into embeddings values (?, ?)", rows)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, _SECONDS_WAITED_FOR_WRITER)) as database, database:
                database.execute("create table if not exists embeddings (key text primary key, vectors blob)")
                yield database
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self._path} is damaged: delete it, and it is made again") from error
