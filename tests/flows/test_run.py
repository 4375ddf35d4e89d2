import json
import shutil

import duckdb
import pytest
from PIL import Image, ImageOps

from capscope.flows.server import free_port
from capscope.models.checkpoint import inspect_checkpoint
from capscope.models.checkpoint_file import write_checkpoint
from support.command import Capscope


def test_a_first_run_prints_findings_and_no_library_noise(undisturbed):
    out, err = undisturbed.first_run.stdout, undisturbed.first_run.stderr
    assert "91.94 %" in out
    assert "scored 12 of 12" in out
    assert "Caption images: " in err
    assert not any(noise in out + err for noise in ("INFO", "distributed", "prefect.", "Warning:"))
    [run] = undisturbed.rows("select * from runs")
    assert (run["status"], run["image_count"], run["box_frame"]) == ("complete", 12, "source")
    assert json.loads(run["settings"])["proposals"] == 300
    assert {"spice", "parser", "novelty"} <= json.loads(run["signatures"]).keys()
    assert run["model_hash"] and run["package_version"]
    assert len(undisturbed.column("select distinct caption from captions")) > 10
    assert undisturbed.column("select max(spice) from caption_analysis") > [0]


def test_a_separate_cluster_gives_the_same_rows_at_another_shard_size(
    capscope, scenes, on_cluster, undisturbed
):
    capscope("run", *scenes.flags(), "--shard-size", 5, *on_cluster)
    assert capscope.column("select size from shards where shard like 'caption%'") == [5, 5, 2]
    assert capscope.results() == undisturbed.results()


def test_a_rerun_computes_only_what_is_missing(capscope, scenes, on_cluster, undisturbed):
    shutil.copytree(undisturbed.warehouse, capscope.warehouse)
    assert "Nothing was left to compute" in capscope("run", *scenes.flags(), *on_cluster).stdout
    assert capscope.results() == undisturbed.results()

    scenes.add([12, 13])
    shutil.copyfile(scenes.images / "13.png", scenes.images / "03.png")
    (scenes.images / "13.png").write_bytes(b"not an image")
    references = json.loads(scenes.references.read_text()) | {"00": ["A zebra."], "99": ["No such file."]}
    scenes.references.write_text(json.dumps(references))
    summary = capscope.json("run", *scenes.flags(), *on_cluster)
    assert scenes.opened() == [3, 12, 13]
    assert (summary["status"], summary["image_count"]) == ("complete", 13)
    assert capscope.column("select record from rejected order by record") == ["13", "99"]
    assert capscope.column("select spice_all from image_analysis where image_id = '00'") == [0]
    [words] = capscope.column("select value from findings where finding = 'captions_per_image'")
    assert words == pytest.approx(summary["caption_count"] / 13)


def test_a_name_never_mixes_settings(capscope, scenes, on_cluster, undisturbed):
    shutil.copytree(undisturbed.warehouse, capscope.warehouse)
    refusal = capscope("run", *scenes.flags(), "--proposals", 2, status=2).stderr
    assert "proposals 300, not 2" in refusal
    assert capscope.results() == undisturbed.results()

    capscope("run", *scenes.flags(), "--proposals", 2, "--replace", *on_cluster)
    assert capscope.column("select max(rank) from captions") <= [2]
    replaced, parts = capscope.results(), set(capscope.warehouse.glob("parts/outcomes/*/*"))
    capscope("clean")
    assert set(capscope.warehouse.glob("parts/outcomes/*/*")) < parts
    assert capscope.results() == replaced


def test_runs_at_once_share_work_and_block_on_no_analyst(capscope, scenes, on_cluster, undisturbed):
    flags = [*scenes.flags(), *on_cluster]
    capscope("run", *flags, "--limit", 1, "--name", "first")
    with duckdb.connect(capscope.warehouse / "warehouse.duckdb", read_only=True) as analyst:
        variants = [["--shard-size", 4], ["--shard-size", 5, "--name", "twin"], []]
        for process in [capscope.start("run", *flags, *variant) for variant in variants]:
            capscope.finish(process)
        assert analyst.sql("select run from runs").fetchall() == [("first",)]
    assert capscope.results() == capscope.results("twin") == undisturbed.results()
    assert capscope.column("select count(*) from parts.outcomes") == [12]

    capscope("delete", "twin")
    assert capscope.results() == undisturbed.results()
    with duckdb.connect(capscope.warehouse / "warehouse.duckdb", read_only=True) as analyst:
        assert analyst.sql("select run, image_count from runs").fetchall() == [("first", 1), ("scenes", 12)]
    capscope("delete", "scenes")
    capscope("delete", "first")
    assert not list(capscope.warehouse.glob("parts/*/*/*")) + list(capscope.warehouse.glob("indexes/*"))


def test_a_bare_folder_says_what_was_skipped(capscope, scenes, on_cluster):
    out = capscope(
        "run", "--images", scenes.images, "--model", scenes.model, "--limit", 2, *on_cluster
    ).stdout
    assert "need --references" in out
    [row] = capscope.rows("select value, note from findings where finding = 'svm_accuracy'")
    assert row["value"] is None
    assert "references" in row["note"]


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--model", "missing.t7", "does not exist"),
        ("--model", __file__, "not a checkpoint"),
        ("--references", "missing.json", "missing.json"),
        ("--training-captions", "missing.txt", "missing.txt"),
        ("--images", "missing-folder", "missing-folder"),
        ("--proposals", "0", "proposals"),
        ("--precision", "int4", "precision"),
    ],
)
def test_bad_input_stops_at_once_with_one_line(offline, scenes, flag, value, cause):
    [line] = offline("run", *scenes.flags(), flag, value, status=2).stderr.splitlines()
    assert cause in line
    assert not offline.warehouse.exists()


def test_a_prefect_server_that_is_down_is_named(tmp_path, scenes):
    url = f"http://127.0.0.1:{free_port()}/api"
    assert (
        url in Capscope(tmp_path / "warehouse", PREFECT_API_URL=url)("run", *scenes.flags(), status=2).stderr
    )


def test_mirroring_changes_nothing_of_a_symmetric_image(capscope, scenes, on_cluster):
    with Image.open(scenes.images / "00.png") as image:
        Image.blend(image, ImageOps.mirror(image), 0.5).save(scenes.images / "00.png")
    with Image.open(scenes.images / "01.png") as image:
        ImageOps.mirror(image).save(scenes.images / "02.png")
    capscope("run", *scenes.flags(), "--limit", 3, "--mirror", *on_cluster)
    tuples = [
        set(map(tuple, capscope.column("select tuple from caption_tuples where image_id = ?", one)))
        for one in ("01", "02")
    ]
    change = 1 - len(tuples[0] & tuples[1]) / len(tuples[0] | tuples[1])
    assert change > 0
    assert capscope.column("select tuple_change from mirror_images order by image_id") == pytest.approx(
        [0, change, change]
    )
    assert capscope.column("select sum(only_original_count - only_mirrored_count) from mirror_objects") == [0]
    [percent] = capscope.column("select value from findings where finding = 'mirror_tuple_change_percent'")
    assert percent == pytest.approx(100 * 2 * change / 3)


def test_a_model_that_workers_cannot_load_stops_the_run_with_one_line(capscope, scenes, on_cluster, tmp_path):
    header = inspect_checkpoint(scenes.model).header
    write_checkpoint(tmp_path / "hollow.safetensors", header, {})
    flags = ["--model", tmp_path / "hollow.safetensors", "--shard-size", 2]
    assert (
        "do not fit"
        in capscope("run", *scenes.flags(), *flags, *on_cluster, status=2).stderr.splitlines()[-1]
    )


def test_a_folder_of_the_same_name_does_not_take_over_a_run(undisturbed, offline, scenes):
    shutil.copytree(undisturbed.warehouse, offline.warehouse)
    assert (
        "the images of" in offline("run", "--images", scenes.images, "--model", scenes.model, status=2).stderr
    )


def test_cleaning_leaves_the_users_own_files(undisturbed, offline):
    shutil.copytree(undisturbed.warehouse, offline.warehouse)
    own = [offline.warehouse / folder / "mine" / "notes.parquet" for folder in ("scratch", "indexes", "runs")]
    for file in own:
        file.parent.mkdir(parents=True)
        file.write_text("mine")
    offline("clean")
    assert all(file.is_file() for file in own)
    assert offline.results() == undisturbed.results()
