"""Cleaning a million captions in shards, and copying shards with new captions against `tarfile`."""

import gzip
import io
import json
import random
import shutil
import tarfile
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from benchmarks.measuring import CAPSCOPE, Result, cost_of
from capscope.formats import tars

_TENTH = 100_000
_PARSING = ("claims", "chair", "chair_corrected", "sentences", "selections", "diversity")
_ENDINGS = ("", " at noon", " in spring", " by day", " at dusk")
_PASTED = "A lovely picture from our summer trip to the coast."


def run(data: Path, scale: float) -> Iterator[Result]:
    listed = json.loads(gzip.decompress((data / "coco/captions_val2014.json.gz").read_bytes()))
    captions = [one["caption"].strip().rstrip(".") for one in listed["annotations"]]
    Image.new("RGB", (8, 8), "red").save(tiny := io.BytesIO(), "JPEG")
    for count in (_TENTH, int(10 * _TENTH * scale)):
        yield from _cleaning(captions, [tiny.getvalue()], count, 10_000, "tiny photos")
    photos = [file.read_bytes() for file in sorted((data / "pascal50s").rglob("*.jpg"))]
    size = sum(map(len, photos)) / len(photos) / 1000
    *_, copying = _cleaning(captions, photos, int(60_000 * scale), 5_000, f"photos of {size:.0f} kB")
    yield copying


def write_shards(
    folder: Path, captions: Sequence[str], photos: Sequence[bytes], count: int, size: int
) -> None:
    """As img2dataset does. No two photos are the same file, and a tenth of the captions have a defect."""
    folder.mkdir()
    chance = random.Random(0)
    for start in range(0, count, size):
        with (folder / f"{start // size:05}.tar").open("wb") as shard:
            for number in range(start, min(count, start + size)):
                key, photo = f"{number:09}", photos[number % len(photos)]
                text = captions[number % len(captions)] + _ENDINGS[number // len(captions) % len(_ENDINGS)]
                texts = [f"{text}.", f"{text}. It is next to the", f"{text}, stock photo", "", _PASTED]
                [text] = chance.choices(texts, [90, 2, 2, 1, 5])
                fields = {"url": f"https://example.com/{key}.jpg", "key": key, "caption": text}
                commented = photo[:2] + b"\xff\xfe\0\x0b" + key.encode() + photo[2:]
                files = {"jpg": commented, "json": json.dumps(fields).encode(), "txt": text.encode()}
                for suffix, content in files.items():
                    header = tars.header_of(f"{key}.{suffix}", len(content))
                    shard.write(header + content + tars.padding(len(content)))
            shard.write(tars.ending(shard.tell()))


def _cleaning(
    captions: Sequence[str], photos: Sequence[bytes], count: int, size: int, kind: str
) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        shards, out, warehouse = (Path(name, one) for one in ("shards", "out", "warehouse"))
        write_shards(shards, captions, photos, count, size)
        steps = {
            "import": ["import", shards, "--name", "noisy"],
            "curate": ["curate", "noisy", "--name", "clean", "--trim"],
            "export": ["export", "clean", "--format", "webdataset", "--out", out],
        }
        costs = {step: cost_of([CAPSCOPE, *words, "--warehouse", warehouse]) for step, words in steps.items()}
        for step, cost in costs.items():
            yield Result(f"{step}, {count:,} captions in shards", None, cost.seconds, str(cost))
        if count == _TENTH:
            named = [word for one in _PARSING for word in ("--analysis", one)]
            cost = cost_of([CAPSCOPE, *steps["import"], *named, "--warehouse", Path(name, "parsed")])
            yield Result(f"import, {count:,} captions with every analysis", None, cost.seconds, str(cost))
        shutil.rmtree(out)
        # The uncurated run, so that both copy every sample.
        cost = cost_of([CAPSCOPE, "export", "noisy", *steps["export"][2:], "--warehouse", warehouse])
        shutil.rmtree(out)
        yield Result(
            f"copy {count:,} samples with {kind}, against tarfile", _plain_copy(shards, out), cost.seconds
        )


def _plain_copy(shards: Path, out: Path) -> float:
    out.mkdir()
    start = time.perf_counter()
    for file in sorted(shards.iterdir()):
        with tarfile.open(file) as source, tarfile.open(out / file.name, "w") as copy:
            for member in source:
                copy.addfile(member, source.extractfile(member))
    return time.perf_counter() - start
