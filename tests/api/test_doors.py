"""A caption is cleaned alike, whichever way it comes in."""

import json

import pandas as pd
import pytest

from capscope import api
from capscope.metrics.scoring import score

pytestmark = pytest.mark.filterwarnings("ignore")
CLEAN = {"1": "a brown dog runs", "2": "a red kite flies", "3": "two cats sleep"}
DIRTY = {
    "1": "<s> a brown dog runs </s><pad>",
    "2": "a \x1b[31mred\x1b[0m kite flies",
    "3": "**two** cats sleep",
}
REFERENCES = {image: [text, f"{text} today"] for image, text in CLEAN.items()}


def test_every_door_gives_the_clean_texts_score(offline, tmp_path):
    (path := tmp_path / "said.json").write_text(json.dumps(DIRTY))
    (references := tmp_path / "references.json").write_text(json.dumps(REFERENCES))
    frame = pd.DataFrame({"image_id": list(DIRTY), "caption": list(DIRTY.values())})
    found = [score(one, REFERENCES, metrics="cider") for one in (CLEAN, DIRTY, path, pd.Series(DIRTY), frame)]
    run = api.import_run(DIRTY, REFERENCES, warehouse=offline.warehouse, executor="inline")
    command = offline.json("score", path, "--references", references, "--metrics", "cider")
    ciders = [*(one.scores["cider"] for one in found), run.findings["cider"], command["scores"]["cider"]]
    assert ciders == pytest.approx([ciders[0]] * 7)
    assert offline.column("select caption from captions order by image_id") == list(CLEAN.values())
    assert score(DIRTY, REFERENCES, metrics="cider", raw=True).scores["cider"] < ciders[0]


def test_an_empty_reference_counts_at_no_door(tmp_path):
    references = REFERENCES | {"1": [*REFERENCES["1"], " "]}
    (path := tmp_path / "references.json").write_text(json.dumps(references))
    right = score(CLEAN, REFERENCES, metrics="cider").scores
    for given in (references, path):
        with pytest.warns(UserWarning, match="were left out: the caption is empty"):
            assert score(CLEAN, given, metrics="cider").scores == right
