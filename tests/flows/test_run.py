import json
import os
import re
import shutil

import duckdb
import pytest
from PIL import Image, ImageOps
from typer.testing import CliRunner

from capscope.cli.main import app
from capscope.flows import jobs
from capscope.flows.serving.launcher import Outcome
from capscope.flows.serving.server import free_port
from capscope.metrics.selection.signature import fitted_images
from capscope.models.checkpoint import inspect_checkpoint
from capscope.models.checkpoint_file import write_checkpoint
from support.command import INLINE, Capscope

OWN_ASIDE = re.compile(r"Read images: 12, [\w ,:]+\.|[A-Z][a-z]+( \w+){1,5}(: \d+/\d+(, .* left)?)?")


def test_a_first_run_prints_findings_and_no_library_noise(undisturbed):
    out, err = undisturbed.said
    [exact] = undisturbed.column("select 100 * avg((levenshtein = 0)::int) from caption_analysis")
    assert re.search(rf"\b{exact:.2f} %.* 91\.94 %", out)
    assert "scored 12 of 12" in out
    assert "Caption images: " in err
    assert [line for line in err.splitlines() if not OWN_ASIDE.fullmatch(line)] == []
    assert undisturbed.has_used_prefect()
    assert not any(noise in out + err for noise in ("INFO", "distributed", "prefect."))
    assert not re.search(r"\wWarning", out + err)
    [run] = undisturbed.rows("select * from runs")
    assert (run["status"], run["image_count"], run["box_frame"]) == ("complete", 12, "source")
    assert json.loads(run["settings"])["proposals"] == 300
    assert {"spice", "parser", "novelty"} <= json.loads(run["signatures"]).keys()
    assert run["model_hash"] and run["package_version"]
    assert len(undisturbed.column("select distinct caption from captions")) > 10
    assert undisturbed.column("select max(spice) from caption_analysis") > [0]


def test_a_rerun_computes_only_what_is_missing(offline, scenes, undisturbed):
    shutil.copytree(undisturbed.warehouse, offline.warehouse)
    assert "Nothing was left to compute" in offline("run", *scenes.flags()).stdout
    assert offline.results() == undisturbed.results()

    scenes.add([12, 13])
    shutil.copyfile(scenes.images / "13.png", scenes.images / "03.png")
    (scenes.images / "13.png").write_bytes(b"not an image")
    references = json.loads(scenes.references.read_text()) | {"00": ["A zebra."], "99": ["No such file."]}
    scenes.references.write_text(json.dumps(references))
    summary = offline.json("run", *scenes.flags())
    assert scenes.opened() == [3, 12, 13]
    assert (summary["status"], summary["image_count"]) == ("complete", 13)
    assert offline.column("select record from rejected order by record") == ["13", "99"]
    assert offline.column("select spice_all from image_analysis where image_id = '00'") == [0]
    [words] = offline.column("select value from findings where finding = 'captions_per_image'")
    assert words == pytest.approx(summary["caption_count"] / 13)


def test_a_name_never_mixes_settings(offline, scenes, undisturbed):
    shutil.copytree(undisturbed.warehouse, offline.warehouse)
    refusal = offline("run", *scenes.flags(), "--proposals", 2, status=2).stderr
    assert "proposals 300, not 2" in refusal
    assert offline.results() == undisturbed.results()

    offline("run", *scenes.flags(), "--proposals", 2, "--replace")
    assert offline.column("select max(rank) from captions") <= [2]
    replaced, parts = offline.results(), set(offline.warehouse.glob("parts/outcomes/*/*"))
    offline("clean")
    assert set(offline.warehouse.glob("parts/outcomes/*/*")) < parts
    assert offline.results() == replaced


def test_runs_at_once_share_work_and_block_on_no_analyst(capscope, scenes, on_cluster, undisturbed):
    flags = scenes.flags()
    capscope("run", *flags, *INLINE, "--limit", 1, "--name", "first")
    with duckdb.connect(capscope.warehouse / "warehouse.duckdb", read_only=True) as analyst:
        variants = [["--shard-size", 4, *on_cluster], ["--shard-size", 5, "--name", "twin", *INLINE], INLINE]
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


def test_a_bare_folder_says_what_was_skipped(offline, scenes):
    out = offline("run", "--images", scenes.images, "--model", scenes.model, "--limit", 2).stdout
    assert "need --references" in out
    [row] = offline.rows("select value, note from findings where finding = 'svm_accuracy'")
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


def test_mirroring_changes_nothing_of_a_symmetric_image(offline, scenes):
    with Image.open(scenes.images / "00.png") as image:
        Image.blend(image, ImageOps.mirror(image), 0.5).save(scenes.images / "00.png")
    with Image.open(scenes.images / "01.png") as image:
        ImageOps.mirror(image).save(scenes.images / "02.png")
    offline("run", *scenes.flags(), "--limit", 3, "--mirror")
    tuples = [
        set(map(tuple, offline.column("select tuple from caption_tuples where image_id = ?", one)))
        for one in ("01", "02")
    ]
    change = 1 - len(tuples[0] & tuples[1]) / len(tuples[0] | tuples[1])
    assert change > 0
    assert offline.column("select tuple_change from mirror_images order by image_id") == pytest.approx(
        [0, change, change]
    )
    assert offline.column("select sum(only_original_count - only_mirrored_count) from mirror_objects") == [0]
    [percent] = offline.column("select value from findings where finding = 'mirror_tuple_change_percent'")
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


def test_small_work_is_inline_with_the_rows_of_prefect(offline, scenes, undisturbed):
    done = offline("run", *scenes.flags(), "--shard-size", 5)
    assert offline.column("select size from shards where shard like 'caption%'") == [5, 5, 2]
    assert "Start Prefect" in undisturbed.said[1]
    assert "Start Prefect" not in done.stderr
    assert not offline.has_used_prefect()
    assert offline.results() == undisturbed.results()


@pytest.mark.parametrize(
    ("is_server_in_use", "count", "flags", "on_prefect"),
    [
        (False, 1, [], False),
        (True, 1, [], True),
        (True, 1, INLINE, False),
        (False, 1, ["--workers", 1], True),
        (False, 1, ["--executor", "prefect"], True),
        (False, 2, [], True),
    ],
)
def test_the_choice_of_executor(offline, tmp_path, monkeypatch, is_server_in_use, count, flags, on_prefect):
    """Neither executor is started. One caption is small work here, and two are large."""
    monkeypatch.setattr(os, "environ", offline.environment)
    if is_server_in_use:
        monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{free_port()}/api")
    monkeypatch.setitem(jobs._SECONDS_PER, "captions", jobs._MOST_SECONDS_OF_ANALYSES * 0.6)
    monkeypatch.setattr(jobs, "launch", lambda *_, **__: Outcome("failed", "chose Prefect"))
    monkeypatch.setattr(jobs.Job, "_run_inline", lambda *_: Outcome("failed", "chose inline"))
    monkeypatch.setattr("capscope.cli.jobs.interrupt_on_stop_signals", lambda: None)
    (tmp_path / "said.json").write_text(
        json.dumps([{"image_id": n, "caption": "a dog"} for n in range(count)])
    )
    done = CliRunner().invoke(app, ["import", str(tmp_path / "said.json"), *map(str, flags)])
    assert ("chose Prefect" if on_prefect else "chose inline") in done.stderr


def test_either_executor_resumes_the_others_run(capscope, scenes, on_cluster, undisturbed):
    flags = [*scenes.flags(), "--shard-size", 4]
    for number in (5, 9):
        scenes.fault(number).write_text("fail")
    assert "2 shards of" in capscope("run", *flags, *INLINE, status=1).stderr
    assert capscope.rows("select status, image_count from runs") == [{"status": "partial", "image_count": 4}]
    assert not capscope.has_used_prefect()

    scenes.fault(5).unlink()
    scenes.opened()
    assert "1 shard of" in capscope("run", *flags, *on_cluster, status=1).stderr
    assert scenes.opened()[:5] == [4, 5, 6, 7, 8]
    assert capscope.has_used_prefect()

    scenes.fault(9).unlink()
    capscope("rerun", "scenes", *INLINE)
    assert scenes.opened() == [8, 9, 10, 11]
    assert capscope.results() == undisturbed.results()


def test_a_run_on_the_selectors_own_images_is_warned(offline, tmp_path):
    def warnings(name, image_ids):
        said = [{"image_id": one, "caption": text} for one in image_ids for text in ("a dog", "a cat")]
        (tmp_path / f"{name}.json").write_text(json.dumps(said))
        return " ".join(offline.json("import", tmp_path / f"{name}.json")["warnings"])

    seen = sorted(fitted_images())[:3]
    assert "the selector was fitted on 3 of these 4 images" in warnings("seen", [*seen, "other"])
    assert "selector was" not in warnings("unseen", ["one", "other"])


@pytest.mark.parametrize(
    "arguments",
    [
        ["import", "said.json", "--warehouse"],
        ["sql", "select 1", "--warehouse"],
        ["export", "scenes", "--out", "x.json", "--warehouse"],
        ["report", "scenes", "--out"],
        ["report", "scenes", "--figures"],
    ],
    ids=" ".join,
)
def test_a_url_is_refused_and_makes_no_folder(undisturbed, tmp_path, arguments):
    (tmp_path / "said.json").write_text('[{"image_id": 1, "caption": "a dog"}]')
    [line] = undisturbed(*arguments, "s3://bucket/x.json", status=2, cwd=tmp_path).stderr.splitlines()
    assert "is a URL" in line
    assert [path.name for path in tmp_path.iterdir()] == ["said.json"]
