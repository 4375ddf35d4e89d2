"""Rotated photos: what a model, an analysis and a report see of them, and how results are keyed."""

import json

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps
from typer.testing import CliRunner

from capscope import api
from capscope.base.storage import hash_file
from capscope.cli.main import app
from capscope.formats.images import image_size, photo_hash, read_image
from capscope.report.photos import Photos
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import load_run
from support.rows import read

STORED = Image.new("RGB", (80, 40), "white")
STORED.paste("red", (0, 0, 20, 10))
MODEL = """
def describe(images):
    with open(__file__ + ".log", "a") as log:
        log.write("x" * len(images))
    return [f"{image.width} wide" for image in images]
"""
ANALYSIS = """
from capscope.api import Analysis, Column

class Seen(Analysis):
    name, level, needs = "seen", "image", ("images",)
    columns = [Column("seen_width", "integer", "The photo's width.")]

    def compute(self, items, context):
        return [{"seen_width": item.photo().width} for item in items]
"""


def save(path, orientation, kind="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path.parent.mkdir(exist_ok=True)
    STORED.save(path, kind, exif=exif)
    return path


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(10))
def test_a_photo_is_turned_as_pillow_turns_it(tmp_path, kind, orientation):
    path = save(tmp_path / "a.jpg", orientation, kind)
    with path.open("rb") as file:
        upright = ImageOps.exif_transpose(Image.open(file))
    assert np.array_equal(read_image(path, exif="apply"), upright)
    assert image_size(path, "apply") == upright.size
    is_turned = not np.array_equal(read_image(path), upright)
    assert (photo_hash(path, "apply") != hash_file(path), photo_hash(path, "ignore")) == (
        is_turned,
        hash_file(path),
    )


def test_damaged_tags_leave_a_photo_as_it_is(tmp_path):
    STORED.save(path := tmp_path / "a.png", exif=b"Exif\0\0not tags")
    assert np.array_equal(read_image(path, exif="apply"), STORED)


@pytest.mark.parametrize("exif", ["apply", "ignore"])
def test_heic_is_read_upright(tmp_path, exif):
    tags = Image.Exif()
    tags[0x0112] = 6
    pillow_heif.from_bytes("RGB", STORED.size, STORED.tobytes()).save(
        path := tmp_path / "a.heic", exif=tags.tobytes()
    )
    pixels = read_image(path, exif=exif)
    assert (image_size(path, exif), pixels.shape) == ((40, 80), (80, 40, 3))
    assert pixels[8, 35].tolist() == pytest.approx([255, 0, 0], abs=30)


@pytest.mark.parametrize(("options", "size"), [({}, (80, 40)), ({"exif": "apply"}, (40, 80))])
def test_densecaps_results_keep_the_stored_frame_unless_they_say_otherwise(write, tmp_path, options, size):
    result = {"img_name": "a.jpg", "boxes": [[1, 1, 90, 90]], "scores": [1], "captions": ["red"]}
    path = write("results.json", {"opt": options, "results": [result]})
    entry = read(path, None, save(tmp_path / "photos/a.jpg", 6).parent)[1]["a"].entry
    assert (entry.width, entry.height) == size


def column(warehouse, query):
    with api.connect(warehouse) as connection:
        return [row[0] for row in connection.sql(query).fetchall()]


def test_a_run_keeps_its_frame_and_only_turned_photos_are_captioned_again(write, tmp_path):
    save(tmp_path / "photos/level.jpg", 1)
    folder, model = save(tmp_path / "photos/turned.jpg", 6).parent, write("model.py", MODEL)
    common = {
        "images": folder,
        "model": f"python:{model}:describe",
        "warehouse": tmp_path / "w",
        "executor": "inline",
    }

    def run(name, **options):
        api.run(name=name, **common, **options)
        captions = column(
            tmp_path / "w", f"select caption from captions where run = '{name}' order by image_id"
        )
        return captions, len(model.with_suffix(".py.log").read_text())

    assert run("old", exif="ignore") == (["80 wide", "80 wide"], 2)
    record = load_run(warehouse := Warehouse.open(tmp_path / "w"), "old")
    del record.request["exif"]  # as the release without the option wrote it
    record.save(warehouse)
    assert run("new") == (["80 wide", "40 wide"], 3)
    assert run("old") == (["80 wide", "80 wide"], 3)
    with pytest.raises(api.InputError, match="--exif ignore, not apply"):
        run("old", exif="apply")


def test_analyses_and_reports_see_the_frame_of_an_imports_boxes(write, tmp_path):
    path, analysis = save(tmp_path / "photos/a.jpg", 6), write("seen.py", ANALYSIS)
    for name, exif, box, width in [
        ("up", None, [30, 0, 10, 20], 40),
        ("as stored", "ignore", [0, 0, 20, 10], 80),
    ]:
        predictions = [{"image_id": "a", "caption": "red", "bbox": box}]
        options = {"name": name, "exif": exif, "analysis": analysis, "warehouse": tmp_path / "w"}
        api.import_run(predictions, images=path.parent, executor="inline", **options)
        with api.connect(tmp_path / "w") as connection:
            [row] = connection.sql(f"from image_analysis where run = '{name}'").to_arrow_table().to_pylist()
        scene = Photos(load_run(Warehouse.open(tmp_path / "w"), name), None).scene(row)
        assert (row["seen_width"], row["width"], scene.frame[0]) == (width, width, width)
        assert scene.photo.getpixel((box[0] + 5, box[1] + 5)) == pytest.approx((255, 0, 0), abs=30)


@pytest.mark.parametrize(("flags", "caption"), [([], "40 wide"), (["--exif", "ignore"], "80 wide")])
def test_caption_turns_photos_upright(write, tmp_path, flags, caption):
    model, path = f"python:{write('model.py', MODEL)}:describe", save(tmp_path / "a.jpg", 8)
    done = CliRunner().invoke(app, ["caption", str(path), "--model", model, "--format", "json", *flags])
    assert json.loads(done.stdout)[0]["captions"][0]["caption"] == caption
