"""What a release stored must open, whole, in every later one. Never regenerate these files."""

import json
import shutil
from pathlib import Path

import pytest

from capscope.formats.images import read_image
from capscope.models.captioner import load_captioner
from capscope.models.checkpoint import inspect_checkpoint
from capscope.models.settings import CaptionSettings
from support.scenes import Scenes

FOLDER = Path(__file__).parent / "format_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.fixture
def stored(offline):
    shutil.unpack_archive(FOLDER / "warehouse.zip", offline.warehouse)
    return offline


@pytest.mark.parametrize("name", ["format_1", "format_2", "format_3"])
def test_every_view_keeps_its_columns_and_rows(offline, name):
    """Later releases may add columns, and rows, and may word a finding's label and meaning anew."""
    folder = FOLDER.with_name(name)
    shutil.unpack_archive(folder / "warehouse.zip", offline.warehouse)
    for view, expected in json.loads((folder / "expected.json").read_text(), parse_float=rounded).items():
        if view == "findings":
            expected = [{k: v for k, v in row.items() if k not in ("label", "meaning")} for row in expected]
        columns = ", ".join(f'"{column}"' for column in expected[0])
        rows = json.loads(
            json.dumps(offline.rows(f"select {columns} from {view}"), default=str), parse_float=rounded
        )
        assert [row for row in expected if row not in rows] == [], view


def rounded(text):
    return round(float(text), 9)


def test_the_checkpoint_gives_the_captions_that_it_gave(tmp_path):
    image = read_image(Scenes(tmp_path, None).add([0]).images / "00.png")
    [captions] = load_captioner(FOLDER / "densecap.safetensors", "cpu").caption(
        [image], CaptionSettings(proposals=6)
    )
    expected = sorted(
        (row for row in EXPECTED["captions"] if row["image_id"] == "00"), key=lambda row: row["rank"]
    )
    assert [caption.text for caption in captions] == [row["caption"] for row in expected]
    assert [caption.score for caption in captions] == pytest.approx(
        [row["score"] for row in expected], abs=1e-3
    )
    assert "a red dog" in inspect_checkpoint(FOLDER / "densecap.safetensors").training_captions()


def test_a_rerun_keeps_the_captions_and_says_that_it_recomputes_the_analyses(stored, tmp_path):
    scenes = Scenes(tmp_path, FOLDER / "densecap.safetensors").add(range(4))
    (scenes.images / "03.png").write_bytes(b"no image")
    flags = [*scenes.flags(), "--proposals", 6, "--mirror"]
    captions, outcomes = (
        stored.rows("from captions order by all"),
        set(stored.warehouse.glob("parts/outcomes/*/*.parquet")),
    )
    summary = stored.json("run", *flags)
    assert scenes.opened() == []
    assert set(stored.warehouse.glob("parts/outcomes/*/*.parquet")) == outcomes
    assert stored.rows("from captions order by all") == captions
    assert (summary["status"], summary["scored_count"]) == ("complete", 3)
    assert any("analyses are recomputed" in warning for warning in summary["warnings"])
    assert "recomputed" not in stored("run", *flags).stdout
