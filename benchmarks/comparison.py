"""Comparing ten runs of 5,000 images, and their report."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import CAPSCOPE, Result, cost_of, written
from capscope.formats.datasets import load_dataset
from capscope.formats.predictions import open_predictions

_RUNS, _IMAGES = 10, 5_000


def run(data: Path, scale: float = 1.0) -> Iterator[Result]:
    """Each run is a mixture of two real systems. The images that have a photo come first."""
    photos = data / "coco/images"
    pictured = {str(int(path.stem)) for path in photos.iterdir()}
    images = load_dataset(None, data / "coco/captions_val2014.json.gz").images
    images = sorted(images, key=lambda one: one.image_id not in pictured)[: round(_IMAGES * scale)]
    systems = [
        {one.entry.image_id: one.captions[0].text for one in open_predictions(data / "other-outputs" / name)}
        for name in ("nic_val2014.json.gz", "dai2017_val2014.json.gz")
    ]
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as root:
        truth = {one.image_id: [reference.text for reference in one.references] for one in images}
        flags = ["--references", written(Path(root, "truth.json"), truth), "--executor=inline"]
        warehouse, page = ["--warehouse", Path(root, "warehouse")], Path(root, "report.html")
        for step in range(_RUNS):
            said = {image: systems[chance.random() < step / _RUNS][image] for image in truth}
            file = written(Path(root, f"step-{step}.json"), said)
            cost_of([CAPSCOPE, "import", file, *flags, f"--label=step={step}", *warehouse])
        table = cost_of([CAPSCOPE, "compare", "step-*", *warehouse])
        report = cost_of([CAPSCOPE, "report", "step-*", "--images", photos, "--out", page, *warehouse])
        size = page.stat().st_size
    work = f"{_RUNS} runs of {len(images):,} images"
    yield Result(f"`compare` of {work}", None, table.seconds, f"{table.peak_bytes / 1e9:.2f} GB of memory")
    note = f"{report.peak_bytes / 1e9:.2f} GB of memory, and a file of {size / 1e6:.1f} MB"
    yield Result(f"`report` of {work}", None, report.seconds, note)
