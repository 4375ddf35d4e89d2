"""The standard data sets, the authors' checkpoint and its training captions, fetched by name."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from urllib.parse import urljoin

from capscope.formats.datasets import load_dataset
from capscope.formats.downloads.fetching import (
    SILENT,
    Listener,
    download_path,
    fetch,
    fetch_unpacked,
    fetch_zip,
)
from capscope.formats.errors import InputError
from capscope.formats.images import read_image

_GITHUB = "https://raw.githubusercontent.com"
_CHECKPOINT = "https://cs.stanford.edu/people/jcjohns/densecap/densecap-pretrained-vgg16.t7.zip"
_REGIONS = "https://homes.cs.washington.edu/~ranjay/visualgenome/data/dataset/region_descriptions.json.zip"
_SPLITS = f"{_GITHUB}/jcjohnson/densecap/master/info/densecap_splits.json"
_PASCAL_REFERENCES = f"{_GITHUB}/vrama91/cider-matlab/master/data/pascal50S.mat"
_PASCAL_INDEX = "https://vision.cs.uiuc.edu/pascal-sentences/"
_COCO = "http://images.cocodataset.org"
_PHOTO_LINK = re.compile(r"""(?:src|href)\s*=\s*["']?([^"'\s>]+\.jpg)""", re.IGNORECASE)
_PARALLEL_DOWNLOADS = 4


def preset_references(preset: str, listener: Listener) -> Path:
    if preset == "pascal50s":
        return fetch(_PASCAL_REFERENCES, "pascal50S.mat", listener, lambda path: load_dataset(None, path))
    return _coco_annotations(preset, "captions", listener)


def preset_objects(preset: str, listener: Listener) -> Path | None:
    """COCO's instances come in the archive of its captions."""
    return None if preset == "pascal50s" else _coco_annotations(preset, "instances", listener)


def _coco_annotations(preset: str, kind: str, listener: Listener) -> Path:
    split = preset.removeprefix("coco-")
    name = f"annotations_trainval{split[-4:]}.zip"
    return fetch_zip(f"{_COCO}/annotations/{name}", name, listener) / "annotations" / f"{kind}_{split}.json"


def preset_images(preset: str, references: Path, limit: int | None, listener: Listener) -> Path:
    if preset == "pascal50s":
        return _pascal_images(references, limit, listener)
    name = f"{preset.removeprefix('coco-')}.zip"
    return fetch_unpacked(f"{_COCO}/zips/{name}", name, listener)


def authors_checkpoint(listener: Listener) -> Path:
    folder = fetch_unpacked(_CHECKPOINT, PurePosixPath(_CHECKPOINT).name, listener)
    checkpoints = sorted(folder.rglob("[!.]*.t7"))
    if not checkpoints:
        raise InputError(
            f"{folder} holds no .t7 file: delete it and its archive, and they are downloaded again"
        )
    return checkpoints[0]


def visual_genome_regions(listener: Listener) -> Path:
    return fetch_zip(_REGIONS, PurePosixPath(_REGIONS).name, listener)


def densecap_splits(listener: Listener) -> Path:
    return fetch(_SPLITS, PurePosixPath(_SPLITS).name, listener, lambda path: json.loads(path.read_bytes()))


def _pascal_images(references: Path, limit: int | None, listener: Listener) -> Path:
    """They come one by one, from a page that links to each."""
    folder = download_path("pascal50s")
    names = [
        PurePosixPath(image.file_name or f"{image.image_id}.jpg").name
        for image in load_dataset(None, references).images
    ]
    missing = [name for name in names[:limit] if not (folder / name).is_file()]
    if not missing:
        return folder
    try:
        page = fetch(_PASCAL_INDEX, "pascal-sentences.html", SILENT, _photo_links)
    except InputError as error:
        raise InputError(
            f"{str(error).partition(': get that')[0]}: put the photos, such as {missing[0]}, in {folder}, "
            "or name a VOC 2008 or 2012 JPEGImages folder with --images"
        ) from None
    links = _photo_links(page)
    linked = [name for name in missing if name in links]  # the rest are rejected as listed but absent
    listener.say(f"Downloading {len(linked):,} photos of about 0.1 MB from {_PASCAL_INDEX} to {folder}")
    with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
        photos = pool.map(
            lambda name: fetch(links[name], f"{folder.name}/{name}", SILENT, read_image), linked
        )
        for number, _ in enumerate(photos, 1):
            listener.progress("download photos", number, len(linked))
    return folder


def _photo_links(page: Path) -> dict[str, str]:
    links = [urljoin(_PASCAL_INDEX, link) for link in _PHOTO_LINK.findall(page.read_text("latin-1"))]
    if not links:
        raise ValueError("it links to no photo")
    return {PurePosixPath(link).name: link for link in links if link.startswith(_PASCAL_INDEX)}
