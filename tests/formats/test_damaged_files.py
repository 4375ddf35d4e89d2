"""Whatever happens to a file, the readers give a result or a one-line InputError."""

import gzip
import io
import json
import random
import subprocess
import tracemalloc
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from scipy.io import savemat

from capscope.base.errors import InputError
from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import load_dataset
from capscope.formats.images import image_size, read_image
from capscope.formats.predictions import open_predictions

ROUNDS = 80
RESULT = {"img_name": "a.jpg", "boxes": [[5, 2.5, 3, 4]], "scores": [0.5], "captions": ["a dog"]}
REGION = {"text": "a dog", "confidence": 1, "boundingBox": {"x": 1, "y": 2, "w": 3, "h": 4}}
DOCUMENTS = [
    {"opt": {"image_size": 720}, "results": [RESULT]},
    {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 9, "height": 9}],
        "annotations": [{"image_id": 1} | REGION],
    },
    {"denseCaptionsResult": {"values": [REGION]}, "metadata": {"width": 9, "height": 9}},
    {"a.jpg": {"<DENSE_REGION_CAPTION>": {"bboxes": [[1, 2, 3, 4]], "labels": ["a dog"]}}},
]
ODD_VALUES = [
    None,
    True,
    -1,
    1e308,
    10**400,
    float("nan"),
    "",
    "1234",
    "\ud800",
    [],
    {},
    [[]],
    [None],
    {"x": {}},
]
JSON = json.dumps(DOCUMENTS[0]).encode()
STRUCTS = np.array(
    [("a.jpg", np.array(["a dog", "a cat"], object))] * 2, [("image", object), ("sent", object)]
)
PHOTO = Image.fromarray(np.random.default_rng(0).integers(0, 255, (16, 16, 3), np.uint8))


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def save_zip(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("p.json"), JSON, zipfile.ZIP_DEFLATED)


CAPTION_FILES = {
    "p.json": JSON,
    "p.jsonl": f"{json.dumps(RESULT)}\n".encode() * 3,
    "p.json.gz": gzip.compress(JSON, mtime=0),
    "p.zip": saved(save_zip),
    "p.csv": b'image_id,caption,bbox,score\n1,"a, dog","[5, 6, 3, 4]",0.5\n2,a cat,5 6 3 4,1\n',
    "p.token": b"a.jpg#0\tA dog .\na.jpg#1\tA cat .\n",
    "p.parquet": saved(lambda file: pq.write_table(pa.Table.from_pylist([RESULT]), file)),
}
CAPTION_READERS = [
    lambda path: list(open_predictions(path)),
    lambda path: load_dataset(None, path),
    lambda path: list(read_corpus(path)),
]


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(content) + 1)
        replacement = rng.choice(
            [rng.randbytes(1), bytes([rng.choice(b'"[]{},:\n\x00\x7f')]), b"\xff\xff\xff\x7f"]
        )
        content[place : place + rng.choice([len(replacement)] * 4 + [0, 9, len(content)])] = replacement
    return bytes(content)


def with_an_odd_value(value, rng):
    if not isinstance(value, dict | list) or rng.random() < 0.15:
        return rng.choice(ODD_VALUES)
    copy = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = with_an_odd_value(value[key], rng)
    return copy


def count_refusals(readers, path):
    refusals = 0
    for reader in readers:
        try:
            reader(path)
        except InputError as error:
            assert "\n" not in str(error)
            assert path.name in str(error)
            refusals += 1
    return refusals


@pytest.mark.parametrize("name", CAPTION_FILES)
def test_damaged_caption_files(write, name):
    assert count_refusals(CAPTION_READERS, write(name, CAPTION_FILES[name])) == 0
    rng = random.Random(name)
    tracemalloc.start()
    refusals = sum(
        count_refusals(CAPTION_READERS, write(name, damaged(CAPTION_FILES[name], rng))) for _ in range(ROUNDS)
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert refusals > 0
    assert peak < 20_000_000


MATLAB = saved(lambda file: savemat(file, {"refs": STRUCTS}))
PACKED_MATLAB = saved(lambda file: savemat(file, {"refs": STRUCTS}, do_compression=True))
TEXT_TAG = MATLAB.index(b"a.jpg") - 8


@pytest.mark.parametrize(
    "content",
    [
        MATLAB[:-20],
        PACKED_MATLAB[:150] + bytes(9) + PACKED_MATLAB[159:],
        MATLAB[:TEXT_TAG] + b"\x00" + MATLAB[TEXT_TAG + 1 :],
        MATLAB[:160] + b"\xff\xff\xff\x0f" + MATLAB[164:],
        MATLAB[:124] + b"\x00\x02IM",
    ],
    ids=["cut", "packed", "a type that crashes SciPy", "gigabytes of structs", "version 7.3"],
)
def test_damaged_matlab_files(write, content):
    with pytest.raises(InputError, match=r"^\S+refs\.mat: damaged, or not a MATLAB file.*-v7$"):
        load_dataset(None, write("refs.mat", content))


def test_a_killed_matlab_reader_does_not_blame_the_file(write, monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda command, **_: subprocess.CompletedProcess(command, -9))
    with pytest.raises(OSError, match="killed"):
        load_dataset(None, write("refs/a.mat", MATLAB).parent)


@pytest.mark.parametrize("document", DOCUMENTS)
def test_values_of_the_wrong_type(write, document):
    rng = random.Random(0)
    documents = (json.dumps(with_an_odd_value(document, rng)) for _ in range(ROUNDS))
    assert sum(count_refusals(CAPTION_READERS, write("p.json", text)) for text in documents) > 0


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"])
def test_damaged_images(write, kind):
    content, rng = saved(lambda file: PHOTO.save(file, kind)), random.Random(kind)
    paths = (write("photo.jpg", damaged(content, rng)) for _ in range(ROUNDS))
    assert sum(count_refusals([read_image, image_size], path) for path in paths) > 0
