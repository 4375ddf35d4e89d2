import base64
import io
import shutil

import numpy as np
import pytest
from PIL import Image

from capscope.base.storage import hash_file
from capscope.base.wording import format_interval, format_value
from capscope.formats.records import Box, Caption
from capscope.report.charts import mirror_chart
from capscope.report.corpus_check import partial_corpus_signs
from capscope.report.figures import main_figure_png
from capscope.report.html import MAX_BYTES, write_report
from capscope.report.reader import open_run
from capscope.tasks.outcomes import captioned
from capscope.warehouse.catalogue import Catalogue
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.parts import commit
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.tables import MANIFEST, OUTCOMES
from support.records import reopened

DOG = Caption("a dog", Box(10, 10, 20, 10), 1.0)


def photo_of(image):
    return Image.open(io.BytesIO(base64.b64decode(image["photo"].partition(",")[2])))


def test_a_full_run_shows_its_findings_and_figures(undisturbed, scenes_report):
    for row in undisturbed.rows("select * from findings where value is not null"):
        interval = format_interval(row) if row["low"] != row["high"] else ""
        cells = [format_value(row["value"], row["unit"]), interval, row["published_as"]]
        assert " ".join(filter(None, cells)) in scenes_report.text
    assert {"main", "example", "selection"} <= set(scenes_report.figures)
    for name in [*scenes_report.figures, "tuples"]:
        assert (scenes_report.path.parent / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    assert "All 12 images" in scenes_report.text
    assert "look partial" not in scenes_report.text


def test_the_four_panel_figure_is_small_and_counts_every_caption(undisturbed):
    warehouse = Warehouse.open(undisturbed.warehouse)
    png = main_figure_png(warehouse, "scenes")
    assert Image.open(io.BytesIO(png)).format == "PNG"
    assert len(png) < 300_000
    with open_run(warehouse, "scenes") as reader:
        assert sum(row["caption_count"] for row in reader.query("joint_histograms")) == 2 * len(
            reader.view("captions")
        )


def test_a_sample_has_the_photos_of_the_best_and_the_worst(undisturbed, tmp_path, read_report):
    write_report(Warehouse.open(undisturbed.warehouse), "scenes", tmp_path / "sample.html", sample=9)
    report = read_report(tmp_path / "sample.html")
    ordered = undisturbed.column("select image_id from image_analysis order by spice_all")
    pictured = {image["id"] for image in report.images if image["photo"]}
    assert len(pictured) == 9 and {ordered[0], ordered[-1]} <= pictured
    assert "All 12 images. The page has the photos of 9, and only the text of the others" in report.text


def test_a_thousand_captions_an_image_stay_under_the_limit(unanalysed):
    captions = [Caption(f"caption {rank} {'é' * 200}", Box(1, 2, 3, 4), -rank) for rank in range(1000)]
    report = unanalysed([{"captions": captions}] * 24, box_frame="source")
    assert 0.9 * MAX_BYTES < report.path.stat().st_size < MAX_BYTES == 25_000_000
    assert f"holds {len(report.images)} images, not 24, to keep the file under 25 MB" in report.text
    assert {image["group"] for image in report.images} == {"best", "worst", "random"}


def test_captions_alone_say_what_is_missing(unanalysed, tmp_path, visit):
    report = unanalysed([{"captions": [Caption("a dog")]}, {"captions": []}], status="partial")
    for sentence in [
        "This run is partial",
        "Not shown: scores need --references",
        "No photo is shown of 2 images",
    ]:
        assert sentence in report.text
    assert report.figures == []
    assert main_figure_png(Warehouse.open(tmp_path / "unanalysed"), "bare") is None
    page = visit(report)
    assert page.inner_text("#matches") == "1 caption in 2 images."
    assert page.locator("[name=distinct], [name=novel]").count() == 0
    assert "the run has captioned no image" in visit(unanalysed([])).inner_text("#browser")


def test_a_photo_is_embedded_without_its_exif_rotation(unanalysed, tmp_path):
    pixels = np.zeros((40, 80, 3), np.uint8)
    pixels[:, :40] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels).save(tmp_path / "turned.jpg", exif=exif)
    listed = {"captions": [DOG], "path": str(tmp_path / "turned.jpg")}
    [image] = unanalysed([listed], size=(80, 40), box_frame="source").images
    photo = photo_of(image)
    assert (photo.size, image["frame"], dict(photo.getexif())) == ((80, 40), [80, 40], {})
    assert photo.getpixel((5, 35))[0] > 200 > photo.getpixel((75, 5))[0]


def test_moved_photos_are_found_and_wrong_ones_are_not_shown(unanalysed, tmp_path):
    folder = tmp_path / "moved"
    folder.mkdir()
    for name, size in [("same", (80, 40)), ("changed", (40, 20)), ("cropped", (40, 40))]:
        Image.new("RGB", size).save(folder / f"{name}.png")
    (folder / "damaged.png").write_text("no image")
    known = hash_file(folder / "same.png")
    hashes = {"same": known, "changed": known, "cropped": None, "damaged": None, "lost": known}
    listed = [
        {"captions": [DOG], "file_name": f"{name}.png", "path": f"/gone/{name}.png", "image_hash": hashed}
        for name, hashed in hashes.items()
    ]
    report = unanalysed(listed, size=(80, 40), box_frame="source", images=folder)
    assert [image["name"] for image in report.images if image["photo"]] == ["same.png"]
    for problem in ["has changed", "another shape", "cannot be read", "was not found"]:
        assert problem in report.text


def test_boxes_in_the_resized_frame_are_scaled_to_the_photo(unanalysed, tmp_path):
    Image.new("RGB", (80, 40)).save(tmp_path / "0.png")
    report = unanalysed([{"captions": [DOG]}], box_frame="resized", images=tmp_path)
    assert report.images[0]["frame"] == [720, 360]
    assert "taken to be 720 pixels" in report.text


@pytest.mark.parametrize(
    ("named", "distance", "is_partial"), [("some.txt", 1, True), ("all.txt", 0, False), (None, 1, False)]
)
def test_repeated_phrases_that_a_named_corpus_lacks_are_a_sign(
    undisturbed, tmp_path, named, distance, is_partial
):
    warehouse = Warehouse.open(shutil.copytree(undisturbed.warehouse, tmp_path / "copy"))
    texts = [f"dog {number}" for number in range(30)]
    record = reopened(warehouse, "scenes")
    record.request["training_captions"] = named
    record.save(warehouse)
    outcome = captioned("habits", list(map(Caption, texts)), None, None, None)
    commit(warehouse, OUTCOMES, record.bases["outcomes"], [outcome])
    commit(
        warehouse,
        Catalogue().tables["novelty"],
        record.bases["novelty"],
        [{"item": t, "levenshtein": distance} for t in texts],
    )
    write_run_table(warehouse, "scenes", MANIFEST, [{"image_id": n, "outcome_item": "habits"} for n in "ab"])
    with open_run(warehouse, "scenes") as reader:
        assert (
            any("100 % of the short captions" in sign for sign in partial_corpus_signs(reader)) is is_partial
        )


def test_a_mirrored_run_shows_what_changes(undisturbed, tmp_path):
    warehouse = Warehouse.open(shutil.copytree(undisturbed.warehouse, tmp_path / "copy"))
    record = reopened(warehouse, "scenes")
    record.bases["mirrored_outcomes"] = "mirrored"
    record.save(warehouse)
    items = undisturbed.column("select outcome_item from parts.manifest")
    commit(warehouse, OUTCOMES, "mirrored", [captioned(item, [], 120, 90, None) for item in items])
    with open_run(warehouse, "scenes") as reader:
        by_image, by_object = mirror_chart(reader).sheet().axes
    assert [(bar.get_x(), bar.get_height()) for bar in by_image.patches] == [(90, 12)]
    assert {bar.get_width() for bar in by_object.patches} == {1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["other"], "no run named 'other'"), (["scenes", "--figure-format", "svg"], "needs --figures")],
)
def test_bad_requests_are_refused(undisturbed, arguments, message):
    assert message in undisturbed("report", *arguments, status=2).stderr
