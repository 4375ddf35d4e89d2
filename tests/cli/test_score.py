import gzip
import json
import os
import subprocess
import sys

import pytest

from capscope.cli.main import main

REFERENCES = {
    "annotations": [
        {"image_id": 2, "caption": "A brown dog\non the grass."},
        {"image_id": 1, "caption": "A red car on a café street."},
        {"image_id": 1, "caption": "A parked automobile."},
    ]
}
CAPTIONS = [{"image_id": 2, "caption": "a brown dog on the grass"}, {"image_id": 1, "caption": "a blue car"}]


@pytest.fixture
def arguments(tmp_path, monkeypatch):
    folder = tmp_path / "my files"
    folder.mkdir()
    monkeypatch.chdir(folder)
    (folder / "table.gz").write_bytes(gzip.compress(b"0.5\nblue\nred\n"))
    monkeypatch.setenv("CAPSCOPE_METEOR_PARAPHRASES", str(folder / "table.gz"))
    (folder / "references.json").write_text(json.dumps(REFERENCES, ensure_ascii=False), "utf-8")

    def written(captions):
        (folder / "captions.json").write_text(json.dumps(captions))
        return ["capscope", "score", "captions.json", "--references", "references.json"]

    return written


@pytest.fixture
def run(arguments, monkeypatch, capsys):
    def run(captions, *flags, status=0):
        monkeypatch.setattr(sys, "argv", [*arguments(captions), *flags])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return json.loads(out) if "json" in flags else out, err

    return run


def test_json_holds_every_metric_for_the_corpus_and_each_image(run):
    result, err = run(CAPTIONS, "--format", "json")
    keys = {"bleu_1", "bleu_2", "bleu_3", "bleu_4", "rouge_l", "cider", "meteor", "spice", "spice_color"}
    assert list(result) == ["scores", "images", "signature"]
    assert keys <= result["scores"].keys()
    assert [image["image_id"] for image in result["images"]] == ["2", "1"]
    perfect = dict.fromkeys(keys, 1) | {"cider": 10}
    assert {key: result["images"][0][key] for key in keys} == pytest.approx(perfect)
    assert "with only 2 it is not comparable" in err


def test_the_table_shows_the_chosen_metrics_tuples_and_signature(run):
    out, _ = run(CAPTIONS, "--metrics", "BLEU-4,Rouge", "--tuples", "--max-references", "1")
    assert all(part in out for part in ["bleu_4", "rouge_l", "car, blue", "2 images", "maxrefs:1"])
    assert "bleu_1" not in out


def test_a_dense_file_is_scored_on_its_best_caption(run):
    dense = [
        {
            "img_name": "2.jpg",
            "captions": ["a cat", "a brown dog on the grass"],
            "scores": [1, 2],
            "boxes": [[1, 1, 9, 9]] * 2,
        },
        {"img_name": "1.jpg", "captions": ["a parked automobile"], "scores": [-9]},
    ]
    result, err = run({"results": dense}, "--metrics", "rouge", "--format", "json")
    assert [image["rouge_l"] for image in result["images"]] == [1, 0]
    assert "best-scored caption" in err
    assert not [line for line in err.splitlines() if "Warning" in line and "boxes" in line]
    assert "1 image with no caption above -4" in err


def test_what_is_left_out_is_reported(run):
    faulty = [CAPTIONS[0], {"image_id": 9, "caption": "a cat"}, {"image_id": 1, "caption": 5}]
    result, err = run(faulty, "--metrics", "rouge", "--format", "json")
    assert result["images"] == [{"image_id": "2", "rouge_l": 1}, {"image_id": "1", "rouge_l": 0}]
    assert "scored as an empty caption" in err
    assert "no references and were not scored" in err
    assert "rejected record 3" in err


def test_one_image_needs_a_corpus_for_cider(run):
    flags = ["--metrics", "cider", "--format", "json"]
    alone, err = run(CAPTIONS[:1], *flags)
    assert alone["scores"] == {"cider": 0}
    assert "always 0" in err
    assert run(CAPTIONS[:1], *flags, "--cider-corpus", "references.json")[0]["scores"]["cider"] > 9


@pytest.mark.parametrize(
    ("captions", "flags", "message"),
    [
        ([], [], "captions.json"),
        ([{"image_id": 9, "caption": "a cat"}], [], "'9'"),
        (CAPTIONS, ["--metrics", "blue"], "no metric 'blue'"),
        (CAPTIONS, ["--paraphrases", "missing.gz"], "no paraphrase table"),
        (CAPTIONS, ["--paraphrases", "references.json"], "not a whole METEOR paraphrase table"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(run, captions, flags, message):
    out, err = run(captions, *flags, status=2)
    assert out == ""
    assert err.count("\n") == 1
    assert message in err


def test_neither_java_nor_a_utf8_locale_is_needed(arguments, run):
    flags = ["--metrics", "bleu,meteor", "--format", "json"]
    bare = os.environ | {"PATH": "", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-c", "from capscope.cli.main import main; main()", *arguments(CAPTIONS)[1:]]
    done = subprocess.run([*command, *flags], env=bare, capture_output=True, check=True)
    assert json.loads(done.stdout) == run(CAPTIONS, *flags)[0]


def test_only_warnings_about_boxes_are_hidden(run):
    captions = [CAPTIONS[0] | {"box": [1, 2, 3, 4], "x": 1}, {"image_id": "lunch box", "caption": "a lunch"}]
    _, err = run(captions, "--metrics", "rouge")
    assert "are not in the references, such as 'lunch box'" in err
    assert "--box-format" not in err


def test_the_layout_flags_and_ranks_choose_the_caption(run):
    said = {
        "img_name": "2.jpg",
        "said": ["a cat", "a brown dog on the grass"],
        "scores": [1, -5],
        "rank": [2, 1],
    }
    flags = ["--metrics", "rouge", "--format", "json", "--column", "caption=said"]
    result, err = run([said], *flags)
    assert result["scores"] == {"rouge_l": 1}
    assert "best-ranked caption" in err
    assert "the ranks were followed" in err
    assert run([said], *flags, "--layout", "DenseCap")[0]["scores"]["rouge_l"] < 0.5
    result, _ = run([said], *flags, "--layout", "densecap", "--min-score=-9", "--image-id", "2")
    assert result["scores"] == {"rouge_l": 1}
