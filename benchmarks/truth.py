"""The speed of CHAIR, and of image_match with and without stored embeddings."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.measuring import CAPSCOPE, Result, best_seconds, cost_of, written
from capscope.formats.datasets import load_dataset

_PHOTOS = 500


def run(data: Path, scale: float = 1.0) -> Iterator[Result]:
    command = [CAPSCOPE, "score", data / "other-outputs/nic_val2014.json.gz", "--format=json"]
    command += ["--references", data / "coco/captions_val2014.json.gz", "--metrics"]
    times = (best_seconds([*command, metrics], repeats=2) for metrics in ("bleu,rouge_l,cider", "chair"))
    yield Result("`score` of 40,504 captions by CHAIR", *times, "the baseline is BLEU, ROUGE-L and CIDEr")

    images = load_dataset(None, data / "coco/captions_test.json").images[: round(_PHOTOS * scale)]
    with tempfile.TemporaryDirectory() as root, patch.dict(os.environ, CAPSCOPE_CACHE=root):
        said = written(Path(root, "said.json"), {one.image_id: one.references[0].text for one in images})
        command = [CAPSCOPE, "score", said, "--images", data / "coco/images", "--metrics=image_match"]
        first, second = cost_of(command), cost_of(command)
    note = f"the baseline is the first time, which takes {first.largest_process_bytes / 1e9:.2f} GB"
    yield Result(
        f"image_match of {len(images)} photos and captions again", first.seconds, second.seconds, note
    )
