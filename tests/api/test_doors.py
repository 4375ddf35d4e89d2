"""The same captions give the same numbers, whichever way they come in."""

import json
import random

import pandas as pd
import pytest

from capscope import api
from capscope.cli.main import app
from capscope.metrics.scoring import score

pytestmark = pytest.mark.filterwarnings("ignore")
CLEAN = {"1": "a brown dog runs", "2": "a red kite flies", "3": "two cats sleep"}
REFERENCES = {image: [text, f"{text} today"] for image, text in CLEAN.items()}
STANDARD = "bleu,meteor,rouge,cider,spice"
THINGS = ["dog", "cat", "kite", "couch", "red car", "pizza", "bench", "man", "café"]
MARKUP = [
    "{}",
    "{}",
    "<s> {} </s><pad>",
    "\x1b[31m{}\x1b[0m",
    "**{}**",
    "<think>A bus?</think>{}",
    "\ufeff{}",
]


def drawn(seed):
    """Clean captions, the same with a model's markup, references and objects."""
    draw = random.Random(seed)

    def sentence():
        first, second = draw.sample(THINGS, 2)
        return f"A {first} {draw.choice(['is on', 'sits near', 'and'])} a {second}."

    def text():
        return " ".join(sentence() for _ in range(draw.choice([1, 1, 3])))

    clean = {str(image): text() for image in draw.sample(range(99), 25)} | {"empty": ""}
    marked = {image: one and draw.choice(MARKUP).format(one) for image, one in clean.items()}
    references = {image: [text() for _ in range(draw.randint(1, 5))] for image in [*clean, "unused"]}
    return clean, marked, references, {image: draw.sample(THINGS[:4], 2) for image in clean}


def numbers(row):
    return {name: value for name, value in row.items() if isinstance(value, int | float)}


@pytest.mark.parametrize(("seed", "limit"), [(0, None), (1, 2)])
def test_every_door_gives_the_same_numbers(seed, limit, tmp_path, capsys):
    clean, said, references, objects = drawn(seed)
    training = list(clean.values())[:9]
    inputs = {"said": said, "references": references, "objects": objects, "training-captions": training}
    for name, content in inputs.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    metrics, path = f"{STANDARD},chair,chair_corrected,claims,diversity", tmp_path / "said.json"
    flags = [f"--{name}={tmp_path / name}.json" for name in list(inputs)[1:]] + ["--max-references=2"] * bool(
        limit
    )
    app(["score", str(path), *flags, "--metrics", metrics, "--format", "json"], standalone_mode=False)
    printed = json.loads(capsys.readouterr().out)
    scores, images = numbers(printed["scores"]), {row["image_id"]: numbers(row) for row in printed["images"]}
    assert {"bleu_4", "cider", "spice", "chair_i", "chair_s_corrected", "claim_f", "types"} <= scores.keys()

    options = {"objects": objects, "training_captions": training, "max_references": limit}
    frame = pd.DataFrame({"image_id": list(said), "caption": list(said.values())})
    scored = {image: references[image] for image in said}  # a scorer's corpus is all its references
    for result in (
        api.score(said, references, metrics=metrics, **options),
        api.Scorer(scored, metrics=metrics, **options).score(frame),
    ):
        assert (numbers(result.scores), result.signature) == (pytest.approx(scores), printed["signature"])
        assert all(numbers(result.images[image]) == pytest.approx(row) for image, row in images.items())
    for given in (clean, said, path, pd.Series(said), frame):
        result = score(given, references, metrics=STANDARD, max_references=limit)
        for found, expected in [(result.scores, scores), *((result.images[i], images[i]) for i in images)]:
            assert numbers(found) == pytest.approx({name: expected[name] for name in numbers(found)})
    assert score(said, references, metrics="cider", raw=True).scores["cider"] != pytest.approx(
        scores["cider"]
    )

    run = api.import_run(said, references, warehouse=tmp_path / "warehouse", executor="inline", **options)
    stored = {name: run.findings.get(name, run.findings.get(f"{name}_mean")) for name in scores}
    assert stored == pytest.approx(scores, rel=1e-8)
    query = "from image_analysis natural join image_scores inner join captions using (image_id)"
    rows = {
        row["image_id"]: row for row in api.connect(run.warehouse).sql(query).to_arrow_table().to_pylist()
    }
    assert {image: row["caption"] for image, row in rows.items()} == clean
    for image, row in rows.items():
        shared = {name: row[name] for name in images[image] if name in row}
        assert {
            "bleu_4",
            "meteor",
            "rouge_l",
            "cider",
            "spice",
            "hallucinated_count",
            "claim_f",
        } <= shared.keys()
        assert shared == pytest.approx({name: images[image][name] for name in shared})


def test_an_empty_reference_counts_at_no_door(tmp_path):
    references = REFERENCES | {"1": [*REFERENCES["1"], " "]}
    (path := tmp_path / "references.json").write_text(json.dumps(references))
    right = score(CLEAN, REFERENCES, metrics="cider").scores
    for given in (references, path):
        with pytest.warns(UserWarning, match="(left out|rejected).*: the caption is empty"):
            assert score(CLEAN, given, metrics="cider").scores == right
