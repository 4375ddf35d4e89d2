import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from capscope.base import fetching
from capscope.base.errors import InputError
from capscope.base.fetching import SILENT
from capscope.flows.inputs import read_inputs
from capscope.flows.requests import ImportRequest, RunRequest
from capscope.formats.downloads import presets
from support.command import INLINE, Capscope
from support.hosts import zipped

GITHUB = "raw.githubusercontent.com"
PASCAL = f"{GITHUB}/ramavedantam/cider-matlab/febe63b05723c1fdb4cb47d646a9ca90f33e8c59/data/pascal50S.mat"
PHRASES = {
    1: ["A man, a zyzzyva!", "a " * 16, *["The man"] * 13],
    2: ["A man"],
    3: ["not in any split: zyzzyva"] * 20,
}


@pytest.fixture
def visual_genome(hosts):
    box = {"x": 1, "y": 1, "width": 5, "height": 5}
    regions = [
        {"id": key, "regions": [box | {"phrase": text} for text in texts]} for key, texts in PHRASES.items()
    ]
    hosts.files |= {
        "homes.cs.washington.edu/~ranjay/visualgenome/data/dataset/region_descriptions.json.zip": zipped(
            {"region_descriptions.json": json.dumps(regions)}
        ),
        f"{GITHUB}/jcjohnson/densecap/master/info/densecap_splits.json": b'{"train": [1], "val": [2]}',
    }


def test_the_thesis_runs_from_names_alone(hosts, visual_genome, data, tmp_path):
    photos = {f"cat/{path.name}": path for path in (data / "pascal50s" / "images").iterdir()}
    page = "".join(f'<tr><td><img src="{link}"></td></tr>' for link in photos)
    hosts.files |= {
        f"vision.cs.uiuc.edu/pascal-sentences/{link}": path.read_bytes() for link, path in photos.items()
    }
    hosts.files |= {
        "vision.cs.uiuc.edu/pascal-sentences/": page.encode(),
        PASCAL: (data / "pascal50s" / "pascal50S.mat").read_bytes(),
        "cs.stanford.edu/people/jcjohns/densecap/densecap-pretrained-vgg16.t7.zip": zipped(
            {"densecap-pretrained-vgg16.t7": (data / "densecap-golden" / "tiny.t7").read_bytes()}
        ),
    }
    command = Capscope(tmp_path / "warehouse")
    done = command("run", "pascal50s", "--model", "densecap", "--limit", 3, *INLINE)
    assert "pascal50S.mat (1.0 MB)" in done.stderr
    [run] = command.rows("select run, scored_count, rejected_count, training_size from runs")
    assert run == {"run": "pascal50s", "scored_count": 3, "rejected_count": 0, "training_size": 14}
    assert command.column("select min(reference_count) from image_analysis") == [50]
    assert len(hosts.requests) == len(set(hosts.requests)) == 8

    inputs = read_inputs(RunRequest(preset="pascal50s", model="densecap", limit=3), SILENT)
    assert next(iter(inputs.training.captions)) == "a man a <UNK>"


@pytest.mark.parametrize("year", ["2014", "2017"])
def test_coco_is_read_from_its_archives(hosts, scenes, year):
    name = "COCO_val2014_000000000042.jpg" if year == "2014" else "000000000042.jpg"
    annotations = {
        "images": [{"id": 42, "file_name": name}],
        "annotations": [{"image_id": 42, "caption": "A dog."}],
    }
    hosts.files |= {
        f"images.cocodataset.org/zips/val{year}.zip": zipped(
            {f"val{year}/{name}": (scenes.images / "00.png").read_bytes(), f"val{year}/unwanted.jpg": b""}
        ),
        f"images.cocodataset.org/annotations/annotations_trainval{year}.zip": zipped(
            {
                f"annotations/captions_val{year}.json": json.dumps(annotations),
                f"annotations/instances_val{year}.json": json.dumps({"42": ["cat"]}),
                f"annotations/captions_train{year}.json": "{}",
            }
        ),
    }
    inputs = read_inputs(RunRequest(preset=f"coco-val{year}", model=scenes.model, limit=1), SILENT)
    [image] = inputs.dataset.images
    assert inputs.with_objects(image).objects == ["cat"]
    assert list(image.path.parent.iterdir()) == [image.path]
    assert (image.image_id, image.path.name, image.references[0].text) == ("42", name, "A dog.")


def test_visual_genome_is_prepared_for_densecap_and_whole_for_others(visual_genome, tmp_path):
    def corpus(predictions):
        (tmp_path / "results.json").write_text(json.dumps(predictions))
        request = ImportRequest(predictions=tmp_path / "results.json", training_captions="visual-genome")
        return list(read_inputs(request, SILENT).training.captions)

    named = {"img_name": "a.jpg", "captions": ["a"]}
    assert len(corpus([named])) == 36
    assert corpus({"results": [named | {"boxes": [[1, 1, 5, 5]], "scores": [0]}]}) == [
        "<UNK> man <UNK> <UNK>",
        *["<UNK> man"] * 13,
    ]
    assert len(corpus([{"image_id": 1, "caption": "a"}])) == 36


def test_a_path_is_a_file_whatever_it_is_called():
    request = RunRequest(
        model=Path("starter"), training_captions=Path("visual-genome"), analyses=[Path("a.py")]
    )
    assert [request.model, request.training_captions, *request.analyses] == [
        str(Path.cwd() / name) for name in ("starter", "visual-genome", "a.py")
    ]


def test_a_missing_download_is_one_line(hosts, tmp_path, scenes):
    command = Capscope(tmp_path / "warehouse")
    [line] = command("run", "coco-val2017", "--model", scenes.model, status=2).stderr.splitlines()
    assert str(tmp_path / "cache" / "downloads" / "annotations_trainval2017.zip") in line
    assert "pascal50s" in command("run", "pascal", status=2).stderr


def test_another_file_under_pascals_old_name_is_refused(hosts, monkeypatch):
    monkeypatch.setattr(fetching, "_RETRY_DELAYS_SECONDS", ())
    hosts.files[PASCAL.replace("ramavedantam", "vrama91")] = b"MATLAB 5.0 MAT-file"
    with pytest.raises(InputError, match="cannot download"):
        presets.preset_references("pascal50s", SILENT)
    assert len(hosts.requests) == 3


def test_a_wrong_page_is_not_kept_and_a_missing_photo_stops_no_other(hosts, scenes, tmp_path):
    index, said = "vision.cs.uiuc.edu/pascal-sentences/", []
    (references := tmp_path / "two.json").write_text(json.dumps({"a": ["A dog."], "b": ["A cat."]}))
    hosts.files[index] = b'<img src="https://portal.example/a.jpg">'
    with pytest.raises(InputError, match=r"does not link to a\.jpg.*--images"):
        presets.preset_images("pascal50s", references, None, SILENT)
    hosts.files[index] = b'<img src="dog/a.jpg"><img src="cat/b.jpg">'
    hosts.files[f"{index}dog/a.jpg"] = (scenes.images / "00.png").read_bytes()
    folder = presets.preset_images("pascal50s", references, None, fetching.Listener(said.append))
    assert [path.name for path in folder.glob("[!.]*")] == ["a.jpg"]
    assert "1 of 2 photos are missing" in said[-1] and "--images" in said[-1]


def test_a_download_goes_on_while_it_gains_and_needs_room(hosts, monkeypatch):
    monkeypatch.setattr(fetching, "_RETRY_DELAYS_SECONDS", (0,))
    hosts.files["images.cocodataset.org/big"], hosts.cuts = bytes(9_000), 8
    url = "https://s3.amazonaws.com/images.cocodataset.org/big"
    assert fetching.fetch(url, "big", SILENT).stat().st_size == 9_000
    monkeypatch.setattr(fetching.shutil, "disk_usage", lambda _: SimpleNamespace(free=8_000))
    with pytest.raises(InputError, match="CAPSCOPE_CACHE"):
        fetching.fetch(url, "again", SILENT)
