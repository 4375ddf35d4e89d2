"""The data path of a job in the calling process: its waves, its helpers and its closed forms."""

import json
import random

import psutil
import pytest

from capscope import api
from capscope.analyses.builtin.selections import Selections
from capscope.analyses.builtin.subsets import Subsets
from capscope.flows import jobs
from capscope.flows.executors import helpers, inline
from capscope.flows.fan_out import waves
from capscope.metrics.spice.parser import Parser
from capscope.tasks import sharding
from capscope.tasks.plan import Stage
from capscope.warehouse import connection, open_run
from support.command import Capscope, alive, wait_for

NOUNS, DEEDS = "dog cat man horse kite bus".split(), ["sits on", "runs near", "is next to", "holds"]


def captions(count, seed):
    pick = random.Random(seed).choice
    return [
        f"a {pick(['red', 'small', 'old'])} {pick(NOUNS)} {pick(DEEDS)} a {pick(NOUNS)}" for _ in range(count)
    ]


SAID = dict(enumerate([*captions(20, 0), "of the", "A dog runs. It is brown."]))
REFERENCES = {image: captions(3, image + 1) for image in SAID}


def imported(folder, **options):
    api.import_run(SAID, REFERENCES, name="scenes", warehouse=folder, **options)
    return Capscope(folder)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("alone"), executor="inline")


@pytest.fixture
def helped(monkeypatch):
    """One helper however small the job, which has taken a shard before the caller does its first.

    Gives the names of the shards that the caller did.
    """
    own, taken, compute, take = [], [], inline.compute_shard, helpers.Helpers._take

    def patiently(plan, shard, on_progress):
        wait_for(lambda: taken, "the helper")
        own.append(shard.name)
        return compute(plan, shard, on_progress)

    def noted(self, process):
        taken.append(job := take(self, process))
        return job

    monkeypatch.setattr(jobs, "_SECONDS_PER_HELPER", 1e-9)
    monkeypatch.setattr(helpers.Helpers, "count", 1)
    monkeypatch.setattr(helpers.Helpers, "_take", noted)
    monkeypatch.setattr(inline, "compute_shard", patiently)
    return own


def helper_processes(parent=None):
    return [one for one in alive(psutil.Process(parent).children()) if helpers.__name__ in one.cmdline()]


def test_a_helper_does_some_shards_with_the_same_results_and_ends_with_the_job(tmp_path, alone, helped):
    command = imported(tmp_path)
    assert command.results() == alone.results()
    assert set(helped) < set(command.column("select shard from shards where status = 'done'"))
    assert not helper_processes()


def test_the_shard_of_a_helper_that_dies_goes_back_to_the_caller(tmp_path, alone, helped, monkeypatch):
    take = helpers.Helpers._take

    def fatally(self, process):
        job = take(self, process)
        process.kill()
        return job

    monkeypatch.setattr(helpers.Helpers, "_take", fatally)
    command = imported(tmp_path)
    assert command.results() == alone.results()
    assert sorted(helped) == sorted(command.column("select shard from shards where status = 'done'"))


def test_helpers_end_with_a_command_that_is_killed(tmp_path):
    if psutil.cpu_count() < 2:
        pytest.skip("a single core gets no helper")
    file = tmp_path / "many.json"
    file.write_text(json.dumps(dict(enumerate(captions(20_000, 0)))))
    process = Capscope(tmp_path / "warehouse").start("import", file)
    started = wait_for(lambda: helper_processes(process.pid), "a helper")
    process.kill()
    process.communicate()

    assert wait_for(lambda: not alive(started), "the helpers to end")


def test_closed_forms_are_what_the_analyses_compute(tmp_path, alone, monkeypatch):
    for kind in (Selections, Subsets):
        monkeypatch.setattr(kind, "closed_form", "")
    computed = imported(tmp_path, executor="inline")
    trivial = "select count(*) from shards where shard like 'select %' or shard like 'subsets %'"
    assert [one.column(trivial) for one in (alone, computed)] == [[0], [2]]
    for table in ("selections", "subsets"):
        query = f"from staging.{table} order by image_id"
        assert alone.rows(query) == computed.rows(query) != []


def test_a_run_is_opened_once_and_no_sentence_of_it_is_parsed_twice(tmp_path, monkeypatch):
    opened, parsed, parse = [], [], Parser._parse_batch
    monkeypatch.setattr(
        Parser, "_parse_batch", lambda self, batch: parsed.extend(batch) or parse(self, batch)
    )
    monkeypatch.setattr(
        open_run, "open_database", lambda path: opened.append(path) or connection.open_database(path)
    )
    request = {"predictions": tmp_path / "said.json", "references": tmp_path / "references.json"}
    for file, content in zip(request.values(), (SAID, REFERENCES), strict=True):
        file.write_text(json.dumps(content))
    api.import_run(**request, warehouse=tmp_path / "warehouse", executor="inline")
    assert ("a", "dog", "runs") in parsed and len(parsed) == len(set(parsed))
    assert len(opened) == 2  # to compute it, and to read its findings back


def test_images_with_many_captions_make_smaller_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(sharding, "_CAPTIONS_PER_SHARD", 40)
    for name, count in (("one", 1), ("many", 13)):
        said = {image: captions(count, image) for image in range(4)}
        api.import_run(said, name=name, warehouse=tmp_path, executor="inline")
    sizes = "select list(size) from shards where shard like 'chair %' group by run order by run"
    assert Capscope(tmp_path).column(sizes) == [[2, 2], [4]]


def test_waves_follow_needs_and_leave_models_alone():
    def stage(name, *needs, level="image", **more):
        return Stage(name, name, {}, {}, level, name, name, 1, needs, **more)

    planned = [
        *(stage("outcomes"), stage("mirrored_outcomes"), stage("a"), stage("b", "a", "references")),
        *(stage("judge", uses_gpu=True), stage("c"), stage("whole", "a", level="run"), stage("d", "b", "c")),
    ]
    names = [" ".join(one.name for one in wave) for wave in waves(planned)]
    assert names == ["outcomes", "mirrored_outcomes", "a c", "judge", "b", "d"]
