import gzip
import json
import shutil

import pytest

from capscope.base.errors import InputError
from capscope.metrics.standard.cider import cider_scores
from capscope.report.compare.comparison import compare_runs
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.tables import MANIFEST
from support.records import reopened


def test_a_run_against_itself_gives_zero(undisturbed):
    result = undisturbed.json("compare", "scenes", "scenes")
    assert len(result["metrics"]) > 30
    assert {row["difference"] for row in result["metrics"]} == {0}
    untested = [row["metric"] for row in result["metrics"] if row["p_value"] != 1]
    assert untested == ["distinct_size_median"]  # swapping captions needs sums
    totals = [row for row in result["metrics"] if row["low"] is None]
    assert {(row["low"], row["high"]) for row in result["metrics"] if row not in totals} == {(0, 0)}
    assert {row["metric"] for row in totals} == {
        "images_with_references_only",
        "images_with_references_only_corrected",
    }
    assert result["changed_images"] == []
    assert "its runs: 'scenes'" in undisturbed("compare", "scenes", "other", status=2).stderr


def test_two_real_systems_differ_in_cider_on_their_shared_images(offline, data, tmp_path):
    def load(path):
        return json.loads(gzip.decompress(path.read_bytes()))

    references = {}
    for annotation in load(data / "coco" / "captions_val2014.json.gz")["annotations"]:
        references.setdefault(annotation["image_id"], []).append(annotation["caption"])
    ids = sorted(references)[:350]
    (tmp_path / "references.json").write_text(json.dumps({image: references[image] for image in ids}))
    captions = {}
    for system, own_ids in (("dai2017", ids[:300]), ("nic", ids)):
        results = {
            one["image_id"]: one["caption"]
            for one in load(data / "other-outputs" / f"{system}_val2014.json.gz")
        }
        captions[system] = [results[image] for image in ids[:300]]
        (tmp_path / f"{system}.json").write_text(
            json.dumps([{"image_id": one, "caption": results[one]} for one in own_ids])
        )
        offline("import", tmp_path / f"{system}.json", "--references", tmp_path / "references.json")

    result = offline.json("compare", "dai2017", "nic")
    [cider] = [row for row in result["metrics"] if row["metric"] == "cider"]
    first, second = (
        cider_scores(texts, [references[image] for image in ids[:300]]) for texts in captions.values()
    )
    assert result["shared_image_count"] == 300
    assert cider["difference"] == pytest.approx((second - first).mean())
    assert (cider["high"] - cider["low"]) / 2 == pytest.approx(
        1.96 * (second - first).std() / 300**0.5, rel=0.15
    )
    [cell] = [one for one in result["scores"] if one["metric"] == "cider" and one["against"]]
    [alone] = offline.json("compare", "dai2017", "nic", "--metrics", "cider")["metrics"]
    assert cider["p_value"] == cell["p_value"] > alone["p_value"] and alone["p_value"] < 0.05
    assert result["changed_images"][0]["image_id"] == str(ids[abs(second - first).argmax()])
    assert offline.json("compare", "dai2017", "nic")["metrics"][0] == result["metrics"][0]
    assert "CIDEr" in offline("compare", "dai2017", "nic").stdout


def test_a_comparison_is_of_one_moment(undisturbed, tmp_path, monkeypatch):
    warehouse = Warehouse.open(shutil.copytree(undisturbed.warehouse, tmp_path / "copy"))
    options = {"by": None, "top": 3, "resamples": 10, "seed": 0}
    expected, take = compare_runs(warehouse, "scenes", "scenes", **options), Snapshot.take

    def take_and_lose_the_images(*arguments):
        snapshot = take(*arguments)
        reopened(warehouse, "scenes")
        write_run_table(warehouse, "scenes", MANIFEST, [])
        return snapshot

    monkeypatch.setattr(Snapshot, "take", take_and_lose_the_images)
    found = compare_runs(warehouse, "scenes", "scenes", **options)
    assert found.shared_image_count == 12
    assert found.metrics == [pytest.approx(metric) for metric in expected.metrics]
    with pytest.raises(InputError, match="share no image"):
        compare_runs(warehouse, "scenes", "scenes", **options)
