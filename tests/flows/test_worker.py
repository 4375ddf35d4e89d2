"""`capscope worker`, with a real scheduler."""

import json
import re
import shlex
from contextlib import contextmanager

import pytest
from distributed import Client, LocalCluster

from capscope.base.errors import InputError
from capscope.base.fetching import SILENT
from capscope.flows.executors.probing import Probe
from capscope.flows.executors.worker_shapes import CPU_COUNT
from capscope.models.backends.registry import find_backend
from capscope.tasks.plan import Plan, Stage
from capscope.warehouse.layout import Warehouse
from support.command import family, kill


@pytest.mark.skipif(CPU_COUNT < 2, reason="a single worker has all the room there is")
def test_workers_without_room_for_the_model_are_refused_and_the_cure_works(offline, prefect_url, tmp_path):
    (model := tmp_path / "large").mkdir()
    (model / "config.json").write_text('{"model_type": "llava"}')
    index = {"metadata": {"total_size": 2**42}, "weight_map": {}}
    (model / "model.safetensors.index.json").write_text(json.dumps(index))
    (backend := find_backend(f"hf:{model}", {})).prepare(SILENT)
    stage = Stage("outcomes", f"hf:{model}", {}, {}, "image", "caption", "caption images", 1)
    plan = Plan(Warehouse.create(offline.warehouse), "run", [], stages={"outcomes": stage})

    @contextmanager
    def joined(*flags):
        scheduler = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        with scheduler, Client(scheduler) as client:
            process = offline.start("worker", scheduler.scheduler_address, "--device", "cpu", *flags)
            try:
                client.wait_for_workers(1, timeout=300)
                yield client, process.stderr.readline()
            finally:
                kill(family(process))
                process.communicate()

    with joined() as (client, _), pytest.raises(InputError, match="has no room for the model") as refusal:
        Probe(plan, prefect_url, None, backend=backend).check(client)
    with joined(*shlex.split(re.search("`capscope worker (.*?)`", str(refusal.value))[1])) as (client, said):
        Probe(plan, prefect_url, None, backend=backend).check(client)
    assert "Workers: 1;" in said
