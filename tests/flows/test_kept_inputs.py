"""A run keeps its inputs when a later call leaves them out, and says truly what became of its photos."""

import json

import pytest

from capscope import api
from capscope.report.photo_counts import count_photos
from capscope.warehouse.layout import Warehouse


@pytest.fixture
def files(tmp_path):
    references = [
        {"image_id": 1, "caption": text, "split": split} for text, split in [("a dog", "a"), ("a cat", "a")]
    ]
    contents = {
        "said": {"1": "a dog and a pizza", "2": "a kite"},
        "references": [*references, {"image_id": 2, "caption": "a kite", "split": "b"}],
        "objects": {"1": ["dog"], "2": ["kite"]},
        "training-captions": ["a kite"],
    }
    for name, content in contents.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    return tmp_path / "said.json", [f"--{name}={tmp_path / name}.json" for name in list(contents)[1:]]


def figures(summary):
    return {row["finding"]: row["value"] for row in summary["findings"] if row["value"] is not None}


def test_inputs_stay_until_they_are_dropped(offline, files):
    said, inputs = files
    first = offline.json("import", said, *inputs, "--split", "a")
    again = offline("import", said, "--format", "json")
    assert figures(json.loads(again.stdout)) == figures(first) and first["scored_count"] == 1
    assert "keeps its references and objects and training-captions" in again.stderr

    fewer = figures(offline.json("import", said, "--without", "objects,training-captions"))
    assert "spice" in fewer and not {"chair_s", "novel_percent"} & fewer.keys()
    assert "do not go together" in offline("import", said, inputs[0], "--without=references", status=2).stderr
    assert "spice" not in figures(offline.json("import", said, "--replace"))


def test_ciders_corpus_stays_too(offline, files):
    said, inputs = files
    said.with_name("cider.json").write_text(json.dumps({"7": ["a dog"], "8": ["one dog"], "9": ["a car"]}))
    first, again, own = (
        figures(offline.json("import", said, inputs[0], *flags))["cider"]
        for flags in (["--cider-corpus", said.with_name("cider.json")], [], ["--without", "cider-corpus"])
    )
    assert first == again != own


def test_a_kept_file_that_is_gone_names_a_cure_that_works(offline, files):
    said, inputs = files
    offline("import", said, inputs[0])
    said.with_name("references.json").unlink()
    assert "--without references" in offline("import", said, status=2).stderr
    assert offline.column("select scored_count from runs") == [2]
    assert offline.json("import", said, "--without", "references")["scored_count"] == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_records_without_names_are_runs_of_their_own(tmp_path):
    def imported(text, **options):
        return api.import_run({"1": text}, {"1": ["a dog"]}, warehouse=tmp_path, executor="inline", **options)

    first, second = imported("a dog"), imported("a cat")
    assert [one["value"] for one in api.compare(first, second, metrics="spice").scores] == [1, 0]
    assert [imported(text).name for text in ("a dog", "a cat")] == [first.name, second.name]
    with pytest.raises(api.InputError, match="give each call its own name"):
        api.compare(imported("a dog", name="same"), imported("a cat", name="same"))


def test_photos_are_counted_truly_and_a_run_that_captions_none_fails(offline, scenes):
    (scenes.images / "00.png").write_bytes(b"no image")
    assert (
        "no photo could be captioned: not an image"
        in offline("run", *scenes.flags(), "--limit=1", status=1).stderr
    )
    assert offline.column("select status from runs") == ["partial"]

    for number in (3, 5):
        scenes.fault(number).write_text("fail")
    failed = offline("run", *scenes.flags(), "--limit=7", "--shard-size=2", status=1)
    assert "Caption images: 6/6" not in failed.stderr
    counts = count_photos(Warehouse(offline.warehouse), "scenes")
    assert counts.sentence() == "Of 7 photos: 2 captioned, 1 rejected, 4 failed."
    assert counts.reasons == {"not an image in a known format": ["00"]}
