import json

import pytest
from PIL import Image

SCRIPT = "</script><script>window.hacked=1</script>"
HOSTILE = [f"a dog {SCRIPT}", "<img src=x onerror=window.hacked=1> <!--", r"=1+1 $\frac{ dog$ \x07 犬"]


def ranks(page, part):
    return page.eval_on_selector_all(part, "parts => parts.map(part => Number(part.dataset.rank))")


def test_filters_and_boxes(undisturbed, scenes_report, visit):
    page = visit(scenes_report)
    for flags, text, condition in [
        (["distinct"], "", "is_distinct"),
        (["selected"], "", "is_selected"),
        (["novel"], "", "is_creative"),
        ([], "TABLE", r"regexp_matches(caption, '\btable\b')"),
        (["selected", "novel"], "a", r"is_selected and is_creative and regexp_matches(caption, '\ba\b')"),
        ([], "03.png", "image_id = '03'"),
    ]:
        for flag in ("distinct", "selected", "novel"):
            page.set_checked(f"[name={flag}]", flag in flags)
        page.fill("#search", "" if "." in text else text)
        page.fill("[name=file]", text if "." in text else "")
        rows = undisturbed.rows(
            f"select file_name, rank from caption_analysis where {condition} order by rank"
        )
        assert page.inner_text("#matches").startswith(f"{len(rows):,} caption")
        assert page.locator(".tile:visible").count() == len({row["file_name"] for row in rows}) > 0
        name = page.inner_text("#image-name")
        expected = [row["rank"] for row in rows if row["file_name"] == name]
        assert ranks(page, ".caption") == ranks(page, "#viewer .box") == expected

    # The smallest numbered box lies on top of all others.
    [box] = undisturbed.rows(
        "select * from captions where image_id = '03' and least(x, y, 120 - x - w, 90 - y - h) >= 0 "
        "and least(w, h) > 3 and rank <= 8 order by w * h limit 1"
    )
    drawn, row = (page.locator(f"#viewer .{part}[data-rank='{box['rank']}']") for part in ("box", "caption"))
    photo, place = page.locator("#stage img").bounding_box(), drawn.bounding_box()
    scale = photo["width"] / 120
    assert [
        place["x"] - photo["x"],
        place["y"] - photo["y"],
        place["width"],
        place["height"],
    ] == pytest.approx([box[side] * scale for side in "xywh"], abs=1)
    for source in (drawn, row):
        page.hover("#matches")
        assert ranks(page, ".lit") == []
        source.hover()
        assert ranks(page, ".lit") == [box["rank"]] * 2
        assert page.inner_text(".spotlight") == box["caption"]
    drawn.click()
    page.hover("#matches")
    assert ranks(page, ".lit") == ranks(page, "[aria-pressed=true]") == [box["rank"]] * 2
    page.keyboard.press("Escape")
    assert ranks(page, ".lit") == []

    page.fill("[name=file]", "")
    page.focus(".caption")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert ranks(page, ".lit") == ranks(page, "[aria-pressed=true]") == [2, 2]
    page.click(".tile")
    page.keyboard.press("ArrowRight")
    second = page.locator(".tile").nth(1).get_attribute("title")
    assert page.inner_text("#image-name") == second

    page.fill("#search", "zebra")
    assert page.is_visible("#nothing")
    assert not page.is_visible("#image")


def test_hostile_text_stays_text(offline, tmp_path, read_report, visit):
    name, run = "=<img src=x onerror=window.hacked=1>$_$.png", f"{SCRIPT} $x"
    captions = [text.replace(r"\x07", "\x07") for text in HOSTILE]
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (40, 30), "red").save(tmp_path / "photos" / name)
    predictions = [{"file_name": name, "caption": text, "bbox": [1, 2, 20, 10]} for text in captions]
    (tmp_path / "predictions.json").write_text(json.dumps(predictions))
    (tmp_path / "references.json").write_text(json.dumps({name: captions[::-1]}))
    (tmp_path / "training.txt").write_text("a dog\n")
    offline(
        *("import", tmp_path / "predictions.json", "--references", tmp_path / "references.json"),
        *("--images", tmp_path / "photos", "--training-captions", tmp_path / "training.txt"),
        *("--name", run, "--box-format", "xywh"),
    )
    offline("report", run, "--figures", "figures", cwd=tmp_path)
    [path] = tmp_path.glob("*.html")
    assert (tmp_path / "figures" / "example.png").is_file()

    page = visit(read_report(path))
    assert page.text_content("h1") == run
    assert page.text_content("#image-name") == name
    assert page.locator(".caption .text").all_text_contents() == captions
    assert page.locator("#references li").all_text_contents() == captions[::-1]
    assert captions[0] in page.locator(".examples td").all_text_contents()
    page.hover(".caption")
    assert page.text_content(".spotlight") == captions[0]
    assert page.evaluate("window.hacked") is None
    assert page.evaluate("[...document.querySelectorAll('figure img')].every(one => one.naturalWidth > 0)")
    assert "a model can only say words that it was trained on" in page.text_content(".partial-corpus")
    assert "look partial" in page.inner_text("#notices")
