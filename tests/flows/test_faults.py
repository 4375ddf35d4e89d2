import shutil
import signal

import pytest

from capscope.base.fetching import SILENT
from capscope.flows.executors.worker_shapes import local_shape
from capscope.flows.jobs import Job
from capscope.flows.origins.choice import stored_request
from capscope.flows.requests import RerunRequest
from support.command import INLINE, ON_PREFECT, Capscope, alive, family, kill, listening_addresses, wait_for


def start_and_get_stuck(command, scenes, *flags):
    """Start a run, and return once some shards are committed and another hangs."""
    scenes.fault(11).write_text("hang")
    process = command.start("run", *scenes.flags(), "--shard-size", 4, *flags)
    wait_for(
        lambda: process.poll() is not None or len(list(command.warehouse.glob("parts/*/*/*.parquet"))) == 2,
        "parts",
    )
    assert process.poll() is None, process.communicate()
    return process


def test_ctrl_c_leaves_no_process_and_loses_nothing(offline, scenes, undisturbed):
    process = start_and_get_stuck(offline, scenes, *ON_PREFECT)
    processes = family(process)
    assert len(processes) >= 4  # the command, the flow, the server and a worker
    assert listening_addresses(processes) == {"127.0.0.1"}
    assert offline.column("select status from runs") == ["running"]
    assert "is running" in offline("delete", "scenes", status=2).stderr
    assert "under way" in offline("clean", status=1).stderr

    process.send_signal(signal.SIGINT)
    assert "Interrupted" in offline.finish(process, status=130).stderr
    wait_for(lambda: not alive(processes), "the processes to end")
    assert offline.column("select status from runs") == ["partial"]

    scenes.fault(11).unlink()
    scenes.opened()
    offline("run", *scenes.flags(), *INLINE)
    assert scenes.opened() == [8, 9, 10, 11]
    assert offline.results() == undisturbed.results()


def test_a_killed_run_is_partial_until_it_is_run_again(capscope, scenes, on_cluster, undisturbed):
    process = start_and_get_stuck(capscope, scenes, "--workers", 1)
    kill(family(process))
    process.communicate()
    wait_for(lambda: capscope.column("select status from runs") == ["partial"], "the lock to be released")
    assert capscope.column("select distinct run_status from findings") == ["partial"]
    assert "interrupted" in capscope("status", "scenes").stdout

    scenes.fault(11).unlink()
    capscope("rerun", "scenes", *on_cluster)
    assert capscope.results() == undisturbed.results()


def test_a_killed_worker_loses_nothing(capscope, scenes, undisturbed):
    scenes.fault(6).write_text("kill once")
    capscope("run", *scenes.flags(), "--shard-size", 4)
    assert not scenes.fault(6).exists()
    assert capscope.results() == undisturbed.results()


def test_an_image_that_always_kills_its_worker_is_rejected_alone_and_not_for_good(capscope, scenes, tmp_path):
    scenes.fault(1).write_text("kill")
    capscope("run", *scenes.flags(), "--shard-size", 2, "--limit", 4)
    [rejected] = capscope.rows("select record, reason from rejected")
    assert rejected["record"] == "01"
    assert "killed its worker" in rejected["reason"]
    assert capscope.column("select image_id from image_analysis order by 1") == ["00", "02", "03"]

    other = Capscope(shutil.copytree(capscope.warehouse, tmp_path / "copy"))
    scenes.fault(1).unlink()
    scenes.opened()
    # With no server in use, too, a suspect image goes to workers, which alone can outlive it.
    assert Job.checked(
        stored_request(RerunRequest(name="scenes", warehouse=other.warehouse)),
        SILENT,
    )._may_crash()
    for command, name in ((capscope, "scenes"), (other, "other")):
        command("run", *scenes.flags(), "--limit", 4, "--name", name, *INLINE)
        assert scenes.opened() == [1]
        assert command.rows("select record from rejected") == []
        assert command.column("select image_count from runs where run = ?", name) == [4]


def test_an_unreadable_image_is_tried_again_only_on_request(offline, scenes):
    (scenes.images / "01.png").write_bytes(b"not an image")
    flags = ["--images", scenes.images, "--model", scenes.model, "--limit", 2]
    for command, opened in [
        (["run", *flags], [0, 1]),
        (["run", *flags], []),
        (["rerun", "scenes", "--retry-rejected"], [1]),
    ]:
        offline(*command)
        assert scenes.opened() == opened
        assert offline.column("select record from rejected") == ["01"]


def test_a_full_disk_fails_the_shards_and_a_rerun_does_them(capscope, scenes, undisturbed):
    capscope.warehouse.mkdir()
    (capscope.warehouse / "disk-full").touch()
    assert "No space left" in capscope("run", *scenes.flags(), *INLINE, status=1).stderr
    assert not list(capscope.warehouse.glob("parts/*/*/*"))
    assert "No space left" in capscope("status").stdout

    (capscope.warehouse / "disk-full").unlink()
    capscope("run", *scenes.flags(), *INLINE)
    assert capscope.results() == undisturbed.results()


def test_truncated_parts_are_named_and_recomputed(offline, scenes, undisturbed):
    shutil.copytree(undisturbed.warehouse, offline.warehouse)
    for pattern in ("parts/outcomes/*/*", "parts/scores/*/*", "runs/*/figures.*.parquet"):
        part = next(offline.warehouse.glob(pattern))
        part.write_bytes(part.read_bytes()[:-100])
    assert "is damaged" in offline("sql", "select * from captions", status=2).stderr
    offline("run", *scenes.flags())
    assert offline.results() == undisturbed.results()


@pytest.mark.parametrize(
    ("cores", "gigabytes", "gpus", "asked", "workers", "threads"),
    [
        (8, 64, [], None, 8, 1),
        (8, 5, [], None, 2, 4),
        (8, 1, [], None, 1, 8),
        (64, 512, [], None, 16, 4),
        (16, 64, ["0", "1"], None, 2, 8),
        (8, 64, [], 2, 2, 4),
    ],
)
def test_the_local_cluster_fits_the_machine(cores, gigabytes, gpus, asked, workers, threads):
    shape = local_shape(cores, gigabytes * 2**30, gpus, asked)
    assert (shape.workers, shape.threads) == (workers, threads)
