"""The steps as flows: on a Dask cluster and from their deployments."""

import shutil

from support.command import ON_PREFECT
from support.served import Served
from support.training_sets import clean_captions, loaded


def test_the_steps_run_on_a_dask_cluster(capscope, on_cluster, cleaning, shards, tmp_path):
    out = tmp_path / "out"
    capscope("import", shards, "--name", "noisy", *on_cluster)
    assert "2 trimmed" in capscope("curate", "noisy", "--name", "clean", "--trim", *on_cluster).stdout
    words = ["export", "clean", "--format", "imagefolder", "--out", out, *on_cluster]
    assert "has 21 photos" in capscope(*words).stdout
    assert capscope.has_used_prefect() and loaded(out, "imagefolder", tmp_path / "cache") == clean_captions()
    (out / "metadata.jsonl").write_text("mine")
    assert "--overwrite" in capscope(*words, status=2).stderr
    shutil.rmtree(shards)
    assert "is complete" in capscope("rerun", "noisy", *ON_PREFECT).stdout


def test_the_deployments_curate_and_export_and_a_retry_does_what_is_missing(cleaning, shards, tmp_path):
    cleaning.imported(shards)
    out, one = tmp_path / "out", {"cluster": {"workers": 1}}
    with Served(tmp_path) as served:
        served.start()
        curating = served.submit("curate", runs=["noisy"], name="clean", trim=True, **one)
        assert served.ended(curating)["state_type"] == "COMPLETED"
        assert "19 kept, 2 trimmed and 3 dropped" in served.cards(curating)[0]["data"]
        (shards / "02.tar").rename(tmp_path / "away")
        exporting = served.submit("export", run="clean", format="webdataset", out=str(out), **one)
        assert served.ended(exporting)["state_type"] == "FAILED"
        assert "1 shard of 4 failed" in served.cards(exporting)[0]["data"]
        (tmp_path / "away").rename(shards / "02.tar")
        state = {"type": "SCHEDULED", "name": "AwaitingRetry"}
        served.api("POST", f"flow_runs/{exporting['id']}/set_state", {"state": state})
        assert (served.ended(exporting, 2)["state_type"], served.ended(exporting, 2)["name"]) == (
            "COMPLETED",
            "clean",
        )
        assert "3 had been written before" in served.cards(exporting)[0]["data"]
    assert loaded(out, "webdataset", None) == clean_captions()
