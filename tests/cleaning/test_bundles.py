"""Handing a run over, and rerunning one whose input files are gone."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from capscope.base.errors import InputError
from support.command import Capscope
from support.training_sets import caption, clean_captions, loaded

EXAMPLES = Path(__file__).parents[2] / "examples"
VIEWS = ["reference_captions", "defects", "decisions", "image_metadata", "sentences", "rejected"]


@pytest.fixture
def given(cleaning, shards, tmp_path):
    """A run with every kind of input, all of them in one folder."""
    (folder := tmp_path / "given").mkdir()
    files = {
        "references.json": {f"{n:05}": [caption(n), caption(n + 1)] for n in range(24)},
        "objects.json": {f"{n:05}": ["dog", "porch swing"] for n in range(24)},
        "corpus.json": {"1": [caption(2), "A thing."]},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    shutil.copy(EXAMPLES / "colour_words.py", folder)
    options = {"references": "references.json", "objects": "objects.json", "training_captions": "corpus.json"}
    options |= {"cider_corpus": "references.json", "analyses": "colour_words.py"}
    cleaning.imported(shards, labels={"step": 3}, **{name: folder / one for name, one in options.items()})
    return folder


def everything(command, run):
    rest = {
        view: command.rows(f"select * exclude (run) from {view} where run = ? order by all", run)
        for view in VIEWS
    }
    columns = "settings, signatures::map(varchar, varchar), labels, status, training_size"
    settings = f"select {columns} from runs where run = ?"
    return command.results(run) | rest | {"runs": command.rows(settings, run)}


def test_a_bundle_hands_over_one_whole_run(cleaning, given, shards, tmp_path):
    cleaning.curated("noisy", trim=True)
    cleaning.imported({"1": "A private remark."}, "private")
    before, colleague = everything(cleaning, "clean"), Capscope(tmp_path / "theirs")
    assert {"levenshtein", "colour_count"} <= {
        name for name, one in before["caption_analysis"][0].items() if one is not None
    }
    bundle = cleaning("export", "clean", "--out", tmp_path / "for you.bundle").stdout.strip()
    shutil.rmtree(given)
    shutil.move(shards, tmp_path / "moved")
    colleague("import", bundle, "--images", tmp_path / "moved")
    assert everything(colleague, "clean") == before
    stored = colleague.column("select best_caption from parts.outcomes union select item from parts.phrases")
    assert not any("private" in text or "sorry" in text for text in stored)
    for words in (["rerun", "clean"], ["import", bundle], ["import", bundle, "--name", "copy"], ["clean"]):
        colleague(*words)
    assert everything(colleague, "clean") == everything(colleague, "copy") == before
    colleague("import", bundle, "--images", tmp_path / "moved")
    colleague("export", "clean", "--format", "sidecar", "--out", tmp_path / "out")
    assert loaded(tmp_path / "out", "sidecar", None) == clean_captions()
    assert "has another run 'clean'" in cleaning("import", bundle, status=2).stderr
    assert "leave out limit" in colleague("import", bundle, "--limit", "3", status=2).stderr


def test_a_bundle_runs_no_code_and_asks_no_server(judging, tmp_path):
    (model := tmp_path / "model.py").write_text(
        "def caption(images):\n    return ['A red bus.'] * len(images)\n"
    )
    judging("run", *judging.flags, "--model", f"python:{model}:caption", "--name", "said")
    judging("export", "said", "--format", "bundle", "--out", tmp_path)
    model.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n{model.read_text()}")
    judging.chat.asked.clear()
    colleague = Capscope(tmp_path / "theirs")
    colleague("import", tmp_path / "said.bundle")
    colleague("rerun", "said")
    colleague("curate", "said", "--name", "clean")
    assert colleague.results("said") == judging.results("said")
    assert (judging.chat.asked, (tmp_path / "ran").exists()) == ([], False)


def rewritten(bundle, change):
    with zipfile.ZipFile(bundle) as old, zipfile.ZipFile(bundle.with_name("changed.bundle"), "w") as new:
        stored = json.loads(old.read(old.namelist()[0]))
        change(stored)
        for place, name in enumerate(old.namelist()):
            new.writestr(name, old.read(name) if place else json.dumps(stored))
    return Path(new.filename)


def test_a_damaged_or_unsafe_bundle_is_refused(cleaning, given, tmp_path):
    bundle = Path(cleaning.exported("bundle", tmp_path, "noisy").out)
    changes = {
        "no plain word": lambda stored: stored["record"]["bases"].update(outcomes="../../out"),
        "semicolon": lambda stored: stored["record"]["analyses"][0]["columns"][0].update(sql="1; select 2"),
        "upgrade it": lambda stored: stored.update(format=99),
    }
    for message, change in changes.items():
        with pytest.raises(InputError, match=message):
            cleaning.imported(rewritten(bundle, change), "theirs")
    whole = bundle.read_bytes()
    for content in (whole[:-300], whole[:-9000] + b"wrong" + whole[-8995:]):
        bundle.write_bytes(content)
        with pytest.raises(InputError, match="damaged or cut short"):
            cleaning.imported(bundle, "theirs")
    assert cleaning.column("select run from runs") == ["noisy"]


def test_a_run_is_rerun_from_the_warehouse_once_its_files_are_gone(cleaning, given, shards):
    cleaning.curated("noisy")
    before = {run: everything(cleaning, run) for run in ("noisy", "clean")}
    shutil.rmtree(given)
    shutil.rmtree(shards)
    for table in ("scores", "chair", "text_defects"):
        shutil.rmtree(cleaning.warehouse / "parts" / table)
    done = cleaning("rerun", "noisy")
    assert "gone, so the run keeps" in done.stderr and "Computed 3 shards" in done.stdout
    assert everything(cleaning, "noisy") == before["noisy"]
    cleaning("delete", "noisy")
    cleaning("rerun", "clean")
    assert everything(cleaning, "clean") == before["clean"]
    shutil.rmtree(cleaning.warehouse / "parts" / "novelty")
    assert "rows of novelty are missing" in cleaning("rerun", "clean", status=1).stderr


def test_a_models_run_goes_on_without_its_references_and_keeps_its_captions_without_its_photos(
    cleaning, given, shards, tmp_path
):
    (model := tmp_path / "model.py").write_text(
        "def caption(images):\n    return [f'A dog of {one.width}.' for one in images]\n"
    )
    flags = [
        "--images",
        shards,
        "--references",
        given / "references.json",
        "--model",
        f"python:{model}:caption",
    ]
    cleaning("run", *flags, "--name", "mine")
    before = cleaning.results("mine")
    shutil.rmtree(given)
    for folder in (cleaning.warehouse / "parts" / "outcomes").glob("[0-9a-f]*"):
        shutil.rmtree(folder)
    cleaning("rerun", "mine")
    assert cleaning.results("mine") == before
    shutil.rmtree(shards)
    cleaning("rerun", "mine")
    assert cleaning.results("mine") == before


def test_captions_made_again_outlive_their_photos_and_a_deleted_source_is_named(cleaning, shards, tmp_path):
    (model := tmp_path / "model.py").write_text(
        "def caption(images):\n    return [f'A dog of {one.width}.' for one in images]\n"
    )
    cleaning.imported(shards)
    words = ["run", "--from", "noisy", "--only", "has_defect", "--model", f"python:{model}:caption"]
    cleaning(*words)
    before = cleaning.curated("noisy", "noisy-again")
    for file in list(shards.iterdir()):
        file.unlink()
    for run in ("noisy", "noisy-again", "clean"):
        cleaning("rerun", run)
    assert (cleaning.captions("clean"), len(before)) == (before, 24)
    assert "photos are gone" in cleaning(*words, "--name", "late", status=2).stderr
    assert "The decisions of 'clean' still hold its captions" in cleaning("delete", "noisy").stdout
