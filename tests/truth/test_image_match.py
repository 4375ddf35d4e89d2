import json
from pathlib import Path

import pytest
import torch
from PIL import Image

from capscope.api import InputError, Scorer, connect, import_run
from capscope.formats.datasets import load_dataset
from capscope.metrics.match.calibration import SHIPPED
from capscope.metrics.match.encoder import Encoder

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def matched(tmp_path, photos, tiny_clip, monkeypatch):
    monkeypatch.setenv("CAPSCOPE_CACHE", str(tmp_path / "cache"))

    def rows(said, references=None, view="caption_analysis", **options):
        usual = {"images": photos, "match_model": tiny_clip, "match_precision": "float32", "replace": True}
        usual |= {"analysis": "image_match", "warehouse": tmp_path / "warehouse", "executor": "inline"}
        rows.result = import_run(said, references, **usual | options)
        with connect(tmp_path / "warehouse") as connection:
            return connection.sql(f"from {view} order by image_id, rank").to_arrow_table().to_pylist()

    return rows


@pytest.fixture
def vector(tiny_clip):
    """By transformers alone."""
    from transformers import CLIPModel, CLIPProcessor

    model, processor = CLIPModel.from_pretrained(tiny_clip), CLIPProcessor.from_pretrained(tiny_clip)

    @torch.no_grad()
    def embed(given):
        text, photo = (given, Image.new("RGB", (9, 9))) if isinstance(given, str) else ("a", given)
        output = model(**processor(text=[f"A photo depicts {text}"], images=[photo], return_tensors="pt"))
        return (output.text_embeds if isinstance(given, str) else output.image_embeds)[0]

    return embed


def test_clips_published_formulas(matched, vector, photos):
    colours = sorted(path.stem for path in photos.iterdir())
    references = {one: [f"a {one} wall.", f"a {one} walls", "paint"] for one in colours}
    rows = matched({one: f"a {one} wall" for one in colours}, references)
    for row, colour in zip(rows, colours, strict=True):
        text = vector(row["caption"])
        cosine = float(text @ vector(Image.open(photos / f"{colour}.png")))
        score, best = 2.5 * max(cosine, 0), max(0, *(float(text @ vector(one)) for one in references[colour]))
        expected = [cosine, score, 2 * score * best / (score + best) if score else 0]
        assert [row[n] for n in ("image_match", "clip_score", "ref_clip_score")] == pytest.approx(
            expected, abs=1e-5
        )
        assert row["ref_image_match"] > row["image_match"]
        assert row["is_probably_wrong"] is None
    assert any(row["ref_clip_score"] for row in rows)
    assert any("capscope train match" in warning for warning in matched.result.warnings)


def test_a_box_is_scored_on_its_crop_and_only_the_best_boxes_are(matched, vector, photos):
    photo = Image.open(photos / "red.png")
    photo.paste("blue", (24, 0, 48, 32))
    photo.save(photos / "red.png")
    said = [
        {"image_id": "red", "caption": "blue", "bbox": [30, 0, 10, 9 + n], "score": -n} for n in range(11)
    ]
    rows = matched(said, box_format="xywh", min_score=-100)
    expected = float(vector("blue") @ vector(Image.new("RGB", (9, 9), "blue")))
    assert [row["image_match"] for row in rows] == [pytest.approx(expected, abs=1e-5)] * 10 + [None]


def test_a_scorer_matches_each_sample_as_an_import_does(matched, photos, tiny_clip, tmp_path):
    said, references = {"red": ["red", "blue"]}, {"red": ["a red one"]}
    options = {"images": photos, "match_model": tiny_clip, "match_precision": "float32"}
    result = Scorer(references, metrics="ref_image_match", **options).score(said)
    rows = matched(said, references)
    for name in ("image_match", "ref_image_match"):
        assert result.per_sample(name) == pytest.approx([row[name] for row in rows], abs=1e-6)
    (tmp_path / "empty").mkdir()
    options["match_model"] = str(tmp_path / "empty")
    partial = Scorer(references, metrics="rouge,image_match", **options).score(said)
    assert (list(partial.scores), len(partial.faults)) == (["rouge_l"], 1)
    with pytest.raises(InputError, match="image_match was not computed"):
        Scorer(metrics="image_match", **options).score(said)


def test_a_text_of_any_length_scores_as_its_best_sentence(matched):
    sentences = ["A wall stands here.", "It is red.", "Zzz.", "A dog sits on a blue door."]
    alone = {text: matched({"red": text})[0]["image_match"] for text in sentences}
    worst, *_, best = sorted(alone, key=alone.get)
    for text in (f"{worst} {best}", f"{worst} " * 20 + best, f"{best} " + f"{worst} " * 20):
        assert matched({"red": text})[0]["image_match"] == pytest.approx(alone[best], abs=1e-5)
    rows = matched({"red": " ".join(sentences)}, view="sentences")
    assert {row["sentence"]: row["image_match"] for row in rows} == pytest.approx(alone, abs=1e-5)


def test_another_models_run_encodes_no_photo_again(matched, monkeypatch):
    matched({"red": "a wall"})
    monkeypatch.setattr(Encoder, "photos", None)
    [row] = matched({"red": "a door"})
    assert row["image_match"] is not None


def test_a_missing_photo_or_model_costs_no_other_result(matched, photos, tmp_path):
    (photos / "blue.png").write_bytes(b"no image")
    said = dict.fromkeys(["absent", "blue", "red"], "a wall")
    assert [row["image_match"] is None for row in matched(said)] == [True, True, False]
    assert any("no readable photo: 2" in warning for warning in matched.result.warnings)
    rows = matched(said, said, match_model=tmp_path / "photos")
    assert [(row["image_match"], row["spice"]) for row in rows] == [(None, 1)] * 3
    assert "--match-model" in matched.result.skipped["image_match"]
    matched(said, analysis=[])
    assert "add --analysis image_match" in matched.result.skipped["image_match"]


def test_a_calibration_is_fitted_for_another_model(offline, matched, write, tiny_clip, photos, tmp_path):
    animals = ["dog", "cat", "horse", "zebra"]
    for number in range(16):
        Image.new("RGB", (20, 20), (number * 16, 0, 99)).save(photos / f"{number}.png")
    references = {n: [f"a red {animals[n % 4]}", f"the {animals[n % 4]} is here"] for n in range(16)}
    flags = [
        "--images",
        photos,
        "--references",
        write("references.json", references),
        "--out",
        tmp_path / "c.json",
    ]
    fitted = offline.json("train", "match", *flags, "--match-model", tiny_clip, "--match-precision=float32")
    [row] = matched({"red": "a wall"}, match_calibration=tmp_path / "c.json")
    assert row["is_probably_wrong"] == (row["image_match"] < fitted["threshold"])


def test_siglip_tells_a_photos_caption_from_anothers(offline, write, tmp_path):
    bundled = Path(__file__).parents[2] / "cli" / "data"
    first, second = load_dataset(bundled / "photos", bundled / "references.json").images[:2]
    said = write("said.json", dict.fromkeys([first.image_id, second.image_id], first.references[0].text))
    right, wrong = offline.json("score", said, "--images", bundled / "photos", "--metrics", "image_match")[
        "images"
    ]
    assert (right["is_probably_wrong"], wrong["is_probably_wrong"]) == (False, True)


def test_a_reference_in_other_words_counts(matched):
    said = {"red": "A puppy naps."}
    same, other = (matched(said, {"red": [one]})[0] for one in ("Young dog sleeping.", "Stock markets fell."))
    assert same["ref_image_match"] - other["ref_image_match"] > 0.01


def test_only_a_calibration_that_weighs_meaning_needs_the_text_model(matched, write, monkeypatch, tmp_path):
    monkeypatch.setattr("capscope.metrics.match.source.TEXT_MODEL", "no such/model/at all")
    [row] = matched(said := {"red": "a wall"}, said)
    assert row["image_match"] is not None and row["ref_image_match"] is None
    assert any("ref_image_match is null" in warning for warning in matched.result.warnings)
    earlier = write("three.json", json.loads(SHIPPED.read_text()) | {"weights": [1, 0, 0]})
    [row] = matched(said, said, match_calibration=earlier)
    assert row["ref_image_match"] == pytest.approx(row["image_match"] + 1)
