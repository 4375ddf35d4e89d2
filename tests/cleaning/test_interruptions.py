"""`kill -9` in each step, at the moments when a shard's file is renamed into place."""

import signal

import pytest

from support.chat_server import completion
from support.command import INLINE, Capscope
from support.training_sets import FAULTS, caption, clean_captions, loaded, noisy_caption, versions


def killed(cleaning, when, pattern, *words):
    dying = Capscope(cleaning.warehouse, KILL_AT_RENAME=f"{when} {pattern}")
    dying.finish(dying.start(*words, *INLINE), -signal.SIGKILL)


def numbered(captions):
    return {int(key): text for key, text in captions.items()}


def test_an_import_and_a_curation_go_on_from_their_finished_shards(cleaning, shards):
    steps = {
        "noisy": (["import", shards], "read", {number: noisy_caption(number) for number in range(24)}),
        "clean": (["curate", "noisy", "--trim", "--shard-size", 6], "curate", clean_captions()),
    }
    for run, (words, stage, expected) in steps.items():
        killed(cleaning, "before 4", "/pieces/", *words, "--name", run)
        [pieces] = cleaning.warehouse.glob(f"runs/{run}-*/pieces")
        finished = versions(pieces)
        assert (len(finished), cleaning.column("select status from runs where run = ?", run)) == (
            3,
            ["partial"],
        )
        assert "is partial" in cleaning("curate", run, "--name", "other", status=2).stderr
        done = cleaning.json("rerun", run)
        assert [one["shard"] for one in done["shards"] if one["shard"].startswith(stage)] == [
            f"{stage} 1 of 1"
        ]
        assert versions(pieces).items() > finished.items() and len(list(pieces.iterdir())) == 4
        assert numbered(cleaning.captions(run)) == expected
    killed(cleaning, "before 1", "/decisions", *words, "--name", "late")
    assert not [one for one in cleaning.json("rerun", "late")["shards"] if one["shard"].startswith("curate")]
    assert (numbered(cleaning.captions("late")), len(cleaning.reasons("late"))) == (clean_captions(), 24)


def test_captioning_again_asks_nothing_twice(cleaning, shards, chat):
    cleaning.imported(shards)
    chat.script = lambda asked: asked.image and completion(caption(asked.image.width - 10))
    words = [
        "run",
        "--from",
        "noisy",
        "--only",
        "has_defect",
        "--model",
        "openai:seer",
        "--endpoint",
        chat.url,
    ]
    killed(cleaning, "before 2", "/parts/outcomes/", *words, "--shard-size", 2)
    cleaning(*words)
    assert sorted(one.image.width - 10 for one in chat.asked if one.image) == sorted(FAULTS)
    assert numbered(cleaning.captions("noisy-again")) == {number: caption(number) for number in FAULTS}


@pytest.mark.parametrize(
    ("form", "when", "count", "left"),
    [
        ("webdataset", "before 3", 2, 2),
        ("webdataset", "after 3", 3, 1),
        ("parquet", "after 1", 1, 3),
        ("sidecar", "before 31", 30, 3),
        ("imagefolder", "before 22", 21, 0),
    ],
)
def test_an_export_goes_on_and_writes_nothing_twice(clean, tmp_path, form, when, count, left):
    out, flags = tmp_path / "out", ["--format", form, *["--with-photos"] * (form == "parquet")]
    killed(clean, when, f"^{out}/", "export", "clean", *flags, "--out", out)
    finished = versions(out)
    assert (len(finished), clean.exported(form, out).written_count) == (count, left)
    assert versions(out).items() > finished.items() and not list(out.glob(".*"))
    assert loaded(out, form, tmp_path / "cache") == clean_captions()
    clean.curated("noisy", keep="image_id = '00023'", replace=True)
    clean.exported(form, out)
    assert loaded(out, form, tmp_path / "cache") == {23: caption(23)}
