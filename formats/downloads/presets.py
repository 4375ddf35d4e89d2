"""The standard data sets, the authors' checkpoint and its training captions, fetched by name."""

import hashlib
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import urljoin, urlsplit

from capscope.base.errors import InputError
from capscope.base.fetching import (
    SILENT,
    Listener,
    download_path,
    fetch,
    fetch_unpacked,
    fetch_zip,
    read_page,
)
from capscope.formats.datasets import load_dataset
from capscope.formats.images import read_image

_GITHUB = "https://raw.githubusercontent.com"
_CHECKPOINT = "https://cs.stanford.edu/people/jcjohns/densecap/densecap-pretrained-vgg16.t7.zip"
_REGIONS = "https://homes.cs.washington.edu/~ranjay/visualgenome/data/dataset/region_descriptions.json.zip"
_SPLITS = f"{_GITHUB}/jcjohnson/densecap/master/info/densecap_splits.json"
# The author's account was renamed, and a freed name may go to another person. Mirrors hold the last address.
_PASCAL_REFERENCES = [
    f"{_GITHUB}/{account}/cider-matlab/{commit}/data/pascal50S.mat"
    for account, commit in [
        ("ramavedantam", "febe63b05723c1fdb4cb47d646a9ca90f33e8c59"),
        ("vrama91", "febe63b05723c1fdb4cb47d646a9ca90f33e8c59"),
        ("vrama91", "master"),
    ]
]
_PASCAL_SHA256 = "f927c038104d9579ce89be6b8c1a10415b41ce02519becc28238b6fb75a145ac"
_PASCAL_INDEX = "https://vision.cs.uiuc.edu/pascal-sentences/"
_COCO = "https://s3.amazonaws.com/images.cocodataset.org"  # COCO's own name has no certificate
_COCO_MD5 = {
    "annotations_trainval2014.zip": "0a379cfc70b0e71301e0f377548639bd",
    "annotations_trainval2017.zip": "f4bbac642086de4f52a3fdda2de5fa2c",
    "val2014.zip": "a3d79f5ed8d289b7a7554ce06a5782b3",
    "val2017.zip": "442b8da7639aecaf257c1dceb8ba8c80",
}
_PHOTO_LINK = re.compile(r"""(?:src|href)\s*=\s*["']?([^"'\s>]+\.jpg)""", re.IGNORECASE)
_PARALLEL_DOWNLOADS = 4


def preset_references(preset: str, listener: Listener) -> Path:
    if preset == "pascal50s":
        return _pascal_references(listener)
    return _coco_annotations(preset, "captions", listener)


def preset_objects(preset: str, listener: Listener) -> Path | None:
    """COCO's instances come in the archive of its captions."""
    return None if preset == "pascal50s" else _coco_annotations(preset, "instances", listener)


def _coco_annotations(preset: str, kind: str, listener: Listener) -> Path:
    split = preset.removeprefix("coco-")
    name = f"annotations_trainval{split[-4:]}.zip"
    archive = fetch_zip(f"{_COCO}/annotations/{name}", name, listener, _COCO_MD5[name])
    return archive / "annotations" / f"{kind}_{split}.json"


def preset_images(preset: str, references: Path, limit: int | None, listener: Listener) -> Path:
    if preset == "pascal50s":
        return _pascal_images(references, limit, listener)
    name = f"{preset.removeprefix('coco-')}.zip"
    wanted = {*_file_names(references)[:limit]} if limit else None
    return fetch_unpacked(f"{_COCO}/zips/{name}", name, listener, wanted, _COCO_MD5[name])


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


def _pascal_references(listener: Listener) -> Path:
    def check(path: Path) -> None:
        if hashlib.sha256(path.read_bytes()).hexdigest() != _PASCAL_SHA256:
            raise ValueError

    for url in _PASCAL_REFERENCES[:-1]:
        with suppress(InputError):
            return fetch(url, "pascal50S.mat", listener, check)
    return fetch(_PASCAL_REFERENCES[-1], "pascal50S.mat", listener, check)


def _file_names(references: Path) -> list[str]:
    images = load_dataset(None, references).images
    return [PurePosixPath(image.file_name or f"{image.image_id}.jpg").name for image in images]


def _pascal_images(references: Path, limit: int | None, listener: Listener) -> Path:
    """They come one by one, from a page that links to each. Any that cannot be had count as absent."""
    folder, names = download_path("pascal50s"), _file_names(references)[:limit]
    if not (missing := [name for name in names if not (folder / name).is_file()]):
        return folder

    def fault_of(name: str) -> str | None:
        try:
            fetch(links[name], f"{folder.name}/{name}", SILENT, read_image)
        except InputError as error:
            return str(error).partition(": get that")[0]
        return None

    try:
        links = _photo_links(missing)
    except InputError as error:
        links, faults = {}, [str(error)]
    else:
        faults = [f"{_PASCAL_INDEX} does not link to {name}" for name in missing if name not in links]
        listener.say(f"Downloading {len(links):,} photos of about 0.1 MB from {_PASCAL_INDEX} to {folder}")
    with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
        for number, fault in enumerate(pool.map(fault_of, links), 1):
            faults += [fault] if fault else []
            listener.progress("download photos", number, len(links))
    if absent := [name for name in missing if not (folder / name).is_file()]:
        advice = (
            f"{faults[0]}: put the photos, such as {absent[0]}, in {folder}, "
            "or name a VOC 2008 or 2012 JPEGImages folder with --images"
        )
        if len(absent) == len(names):
            raise InputError(advice)
        listener.say(f"Warning: {len(absent):,} of {len(names):,} photos are missing; {advice}.")
    return folder


def _photo_links(names: list[str]) -> dict[str, str]:
    """Only those to the page's own host."""
    page, address = read_page(_PASCAL_INDEX)
    hosts, wanted = {urlsplit(one).netloc for one in (address, _PASCAL_INDEX)}, set(names)
    links = [urljoin(address, link) for link in _PHOTO_LINK.findall(page)]
    found = {PurePosixPath(link).name: link for link in links if urlsplit(link).netloc in hosts}
    return {name: link for name, link in found.items() if name in wanted}
