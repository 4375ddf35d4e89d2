import json
import warnings

import pytest

from capscope import api
from support.command import Capscope
from support.training_sets import write_shards


class Cleaning(Capscope):
    """The commands, and the same jobs in this process, which is quicker."""

    def __init__(self, folder):
        super().__init__(folder / "warehouse")
        self.folder, self.own = folder, {"warehouse": self.warehouse, "executor": "inline"}

    def imported(self, source, name="noisy", **options):
        if isinstance(source, dict | list):
            (file := self.folder / f"{name}.json").write_text(json.dumps(source))
            source = file
        return api.import_run(source, name=name, **self.own | options)

    def curated(self, *runs, name="clean", **options):
        api.curate(*runs, name=name, **self.own | options)
        return self.captions(name)

    def exported(self, form, out=None, run="clean", **options):
        options |= {"with_photos": True} if form == "parquet" else {}
        return api.export(run, out or self.folder / form, format=form, **self.own | options)

    def captions(self, run):
        rows = self.rows("select image_id, caption from captions where run = ? order by rank desc", run)
        return {row["image_id"]: row["caption"] for row in rows}

    def reasons(self, run="clean"):
        rows = self.rows("from decisions where run = ?", run)
        return {(one["source_run"], one["image_id"]): f"{one['decision']}, {one['reason']}" for one in rows}


@pytest.fixture
def cleaning(tmp_path, monkeypatch):
    for name in ("HF_DATASETS_OFFLINE", "HF_DATASETS_DISABLE_PROGRESS_BARS"):
        monkeypatch.setenv(name, "1")
    with warnings.catch_warnings(action="ignore"):
        yield Cleaning(tmp_path)


@pytest.fixture
def shards(tmp_path):
    return write_shards(tmp_path / "shards")


@pytest.fixture
def clean(cleaning, shards):
    cleaning.imported(shards)
    cleaning.curated("noisy", trim=True)
    return cleaning
