import gzip
import json
import zipfile

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from capscope.base.errors import InputError
from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import load_dataset, sample_references
from capscope.formats.records import Box, Caption, ImageEntry

EXPECTED = {"1": ["A dog.", "A pup, sitting."], "2": ["A café."]}
ROWS = [(int(image), text) for image, captions in EXPECTED.items() for text in captions]
COCO = {
    "images": [{"id": 1, "file_name": "x.jpg", "width": 64, "height": 48}, {"id": 2, "file_name": "y.jpg"}],
    "annotations": [
        {"id": 9 + n, "image_id": image, "caption": text} for n, (image, text) in enumerate(ROWS)
    ],
}
KARPATHY = {
    "dataset": "flickr8k",
    "images": [
        {
            "imgid": 7 + n,
            "filename": f"{image}.jpg",
            "split": split,
            "sentences": [{"raw": t} for t in captions],
        }
        for n, ((image, captions), split) in enumerate(zip(EXPECTED.items(), ["train", "test"], strict=True))
    ],
}
LAYOUTS = {
    "bare_coco.json": COCO,
    "full_coco.json": {"info": {}, "type": "captions", "licenses": [{"id": 1, "name": "CC"}]} | COCO,
    "annotations_first.json": dict(reversed(COCO.items())),
    "coco.json.gz": gzip.compress(json.dumps(COCO).encode()),
    "karpathy.json": KARPATHY,
    "pascal.json": [{"image_id": f"{image}.jpg", "caption": text} for image, text in ROWS],
    "spice.json": [{"image_id": image, "test": "no", "refs": refs} for image, refs in EXPECTED.items()],
    "mapping.json": EXPECTED,
    "pycocoevalcap.json": {image: [{"caption": text} for text in texts] for image, texts in EXPECTED.items()},
    "genome_1.0.json": [
        {"id": i, "regions": [{"id": 8, "phrase": t} for t in c]} for i, c in EXPECTED.items()
    ],
    "genome_1.2.json": [{"image_id": i, "regions": [{"phrase": t} for t in c]} for i, c in EXPECTED.items()],
    "Flickr8k.token.txt": "".join(f"{image}.jpg#{n}\t{text}\n" for n, (image, text) in enumerate(ROWS)),
    "headless.csv": '1.jpg,A dog.\n1.jpg,"A pup, sitting."\n2.jpg,A café.',
    "captions.txt": 'image,caption\n1.jpg,A dog.\n1.jpg,"A pup, sitting."\n2.jpg,A café.',
    "bars.csv": "image_name| comment_number| comment\n" + "".join(f"{i}.jpg| 0| {t}\n" for i, t in ROWS),
    "wide.csv": "id;caption_1;caption_2\n1;A dog.;A pup, sitting.\n2;A café.;\n",
    "pandas.tsv": "image_id\tcaptions\n"
    + "".join(f"{image}\t{texts}\n" for image, texts in EXPECTED.items()),
}


def texts(dataset):
    return {entry.image_id: [caption.text for caption in entry.references] for entry in dataset.images}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_serves_as_references_and_as_a_corpus(write, name):
    path = write(name, LAYOUTS[name])
    dataset = load_dataset(None, path)
    assert (texts(dataset), dataset.rejected) == (EXPECTED, [])
    training = ROWS[:2] if name == "karpathy.json" else ROWS  # its second image is a test image
    assert list(read_corpus(path)) == [text for _, text in training]


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("kind", [object, str])
def test_matlab_structs_with_cells_or_character_matrices(tmp_path, compress, kind):
    rows = [(f"{image}.jpg", np.array(captions, dtype=kind)) for image, captions in EXPECTED.items()]
    structs = np.array(rows, dtype=[("image", object), ("sent", object)])
    savemat(tmp_path / "refs.mat", {"refs": structs}, do_compression=compress)
    assert texts(load_dataset(None, tmp_path / "refs.mat")) == EXPECTED


def test_pascal_50s_is_read_as_scipy_reads_it(data):
    path = data / "pascal50s" / "pascal50S.mat"
    rows = loadmat(path, simplify_cells=True)["refs"]
    expected = {row["image"][:-4]: [text.rstrip(" ") for text in row["sent"]] for row in rows}
    assert texts(load_dataset(data / "pascal50s", path)) == expected


def test_an_archive_of_several_files_needs_one_named(tmp_path):
    path = tmp_path / "annotations.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/captions.json", json.dumps(COCO))
        archive.writestr("__MACOSX/a/._captions.json", "junk")
    assert texts(load_dataset(None, path)) == EXPECTED
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("a/boxes.json", "{}")
    with pytest.raises(InputError, match=r"name one, as in .*annotations\.zip/a/captions\.json"):
        load_dataset(None, path)
    assert texts(load_dataset(None, path / "a" / "captions.json")) == EXPECTED


def test_a_split_is_chosen_or_the_mixing_is_reported(write):
    path = write("karpathy.json", KARPATHY)
    assert list(texts(load_dataset(None, path, split="test"))) == ["2"]
    assert list(read_corpus(path, split="train")) == EXPECTED["1"]
    assert "read together" in load_dataset(None, path).warnings[0]
    with pytest.raises(InputError, match="no split is named 'val'"):
        load_dataset(None, path, split="val")


def test_regions_keep_their_boxes_even_off_the_image(write):
    region = {"region_id": 5, "phrase": "sky", "x": 3, "y": -904, "width": 10, "height": 25}
    [entry] = load_dataset(None, write("regions.json", [{"id": 1, "regions": [region]}])).images
    assert entry == ImageEntry("1", references=(Caption("sky", Box(3, -904, 10, 25)),))


def test_references_are_matched_to_files_and_both_remainders_are_reported(write, photos):
    folder = photos("deep/er/x.JPG", "other.jpg")
    dataset = load_dataset(folder, write("coco.json", COCO))
    assert [(e.image_id, e.path, e.width) for e in dataset.images] == [("1", folder / "deep/er/x.JPG", 64)]
    assert [(r.record, "no image file for 'y.jpg'" in r.reason) for r in dataset.rejected] == [("2", True)]
    assert "1 of the 2 images" in dataset.warnings[0]


def test_an_image_list_without_captions_selects_files(write, photos):
    dataset = load_dataset(photos("x.jpg", "y.jpg", "z.jpg"), write("info.json", {"images": COCO["images"]}))
    assert texts(dataset) == {"1": [], "2": []}


def test_a_folder_alone_gives_stems_in_order_and_passes_over_stray_files(photos):
    folder = photos('b/l\'été "2".PNG', "a.b.jpeg", "007.webp", "._a.jpg", ".DS_Store", "notes.txt")
    (folder / "b" / "loop").symlink_to(folder)
    dataset = load_dataset(folder, None)
    assert list(texts(dataset)) == ["007", "a.b", 'l\'été "2"']
    assert "notes.txt" in dataset.warnings[0]


def test_collisions_are_refused_unless_the_references_tell_the_files_apart(write, photos):
    folder = photos("a/1.jpg", "b/1.jpg")
    with pytest.raises(InputError, match="would both be image '1'"):
        load_dataset(folder, None)
    with pytest.raises(InputError, match="would both be image '1'"):
        load_dataset(None, write("paths.json", {"a/1.jpg": ["A"], "b/1.jpg": ["B"]}))
    with pytest.raises(InputError, match="both match"):
        load_dataset(folder, write("twice.csv", "image_id,path,caption\np,a/1.jpg,A\nq,a/1.jpg,B"))
    dataset = load_dataset(folder, write("ids.csv", "image_id,path,caption\np,b/1.jpg,B\nq,a/1.jpg,A"))
    assert [entry.file_name for entry in dataset.images] == ["b/1.jpg", "a/1.jpg"]


def test_no_match_shows_an_id_from_each_side(write, photos):
    with pytest.raises(InputError, match=r"'x\.jpg'.*'1\.jpg'"):
        load_dataset(photos("1.jpg"), write("coco.json", COCO))


def test_sampling_is_seeded_per_image():
    references = tuple(Caption(f"{n:02}") for n in range(50))
    first, second = (ImageEntry(image_id, references=references) for image_id in "ab")
    drawn = sample_references(first, 5)
    assert len(set(drawn)) == 5
    assert drawn == sample_references(first, 5) == tuple(sorted(drawn))
    assert sample_references(second, 5) != drawn != sample_references(first, 5, seed=1)
    assert sample_references(first, 60) == references
