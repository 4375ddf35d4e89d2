import sys
from textwrap import dedent

import pytest

from capscope import api
from capscope.warehouse.connection import connect_for
from capscope.warehouse.layout import Warehouse
from support.scenes import Scenes

HEADER = "from capscope.api import *\n"


class Study:
    """A researcher's folder, with three photos and a warehouse."""

    def __init__(self, folder):
        self.folder, self.warehouse = folder, folder / "warehouse"
        self.scenes = Scenes(folder, None).add(range(3))
        self.captions = {"00": ["a red dog", "a cat"], "01": ["a blue and red car"], "02": ["a man"]}

    def write(self, name, source):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(HEADER * name.endswith(".py") + dedent(source))
        return path

    def imported(self, captions=None, **options):
        options = {"warehouse": self.warehouse, "executor": "inline"} | options
        return api.import_run(captions or self.captions, **options)

    def run(self, model, **options):
        options = {"warehouse": self.warehouse, "executor": "inline", "images": self.scenes.images} | options
        return api.run(model=model, **options)

    def rows(self, query):
        with connect_for(Warehouse.open(self.warehouse), query) as connection:
            return connection.sql(query).fetchall()

    def column(self, query):
        return [value for (value,) in self.rows(query)]


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    return Study(tmp_path)
