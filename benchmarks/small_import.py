"""Imports and `score` as whole processes with default flags."""

import tempfile
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from benchmarks.measuring import CAPSCOPE, Result, best_seconds, written
from capscope.formats.datasets import load_dataset
from capscope.formats.predictions import open_predictions

_FEW, _SOME, _MANY = 6, 500, 5_000
_STANDARD = "bleu,meteor,rouge_l,cider"


def run(data: Path, scale: float = 1.0) -> Iterator[Result]:
    images = load_dataset(None, data / "coco/captions_val2014.json.gz").images
    references = {one.image_id: [text for text, *_ in one.references] for one in images}
    predicted = open_predictions(data / "other-outputs/nic_val2014.json.gz")
    said = {one.entry.image_id: one.captions[0].text for one in predicted}
    with tempfile.TemporaryDirectory() as folder:
        root, numbers = Path(folder), count()

        def files(size: int) -> list[object]:
            own = dict(islice(references.items(), size))
            captions = written(root / f"{size}.json", {image: said[image] for image in own})
            return [captions, "--references", written(root / f"references-{size}.json", own)]

        def timed(work: str, *arguments: object, repeats: int = 3, is_again: bool = False) -> Result:
            """The least wall time. Each repeat of an import has a new warehouse."""
            seconds = []
            for _ in range(repeats):
                place = ["--warehouse", root / str(next(numbers))] if arguments[0] == "import" else []
                turns = [best_seconds([CAPSCOPE, *arguments, *place], 1) for _ in range(1 + is_again)]
                seconds.append(turns[-1])
            return Result(work, None, min(seconds))

        many = round(_MANY * scale)
        timed("compiles the kernels", "import", *files(_FEW), repeats=1)
        yield timed(f"import of {_SOME} captions", "import", *files(_SOME))
        yield timed("the same import again", "import", *files(_SOME), is_again=True)
        yield timed(f"import of {many:,} captions", "import", *files(many), repeats=2)
        yield timed(f"score of {many:,} captions", "score", *files(many), repeats=2)
        yield timed("their four standard scores", "score", *files(many), "--metrics", _STANDARD)
        yield timed(f"import of {_FEW} captions on Prefect", "import", *files(_FEW), "--executor=prefect")
