"""Importing 500 captions with references, as a whole process, in process beside Prefect on Dask."""

import json
import tempfile
from pathlib import Path

from benchmarks.measuring import CAPSCOPE, Result, best_seconds
from capscope.formats.datasets import load_dataset
from capscope.formats.predictions import open_predictions

_IMAGES, _REPEATS = 500, 3


def run(data: Path, scale: float = 1.0) -> list[Result]:
    references = load_dataset(None, data / "coco/captions_val2014.json.gz").images[:_IMAGES]
    said = {
        one.entry.image_id: one.captions
        for one in open_predictions(data / "other-outputs/nic_val2014.json.gz")
    }
    with tempfile.TemporaryDirectory() as root:
        files = Path(root, "captions.json"), Path(root, "references.json")
        files[0].write_text(json.dumps({one.image_id: said[one.image_id][0].text for one in references}))
        files[1].write_text(
            json.dumps({one.image_id: [r.text for r in one.references] for one in references})
        )

        def seconds(executor: str, warehouse: object) -> float:
            flags = ["--executor", executor, "--warehouse", Path(root, f"{executor}{warehouse}")]
            return best_seconds([CAPSCOPE, "import", files[0], "--references", files[1], *flags], repeats=1)

        first = min(seconds("auto", number) for number in range(_REPEATS))
        again = min(seconds("auto", number) for number in range(_REPEATS))
        return [
            Result(f"import of {_IMAGES} captions", seconds("prefect", 0), first),
            Result("the same import again", seconds("prefect", 0), again),
        ]
