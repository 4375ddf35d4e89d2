"""Imports and `score` as whole processes with default flags, beside the last release."""

import tempfile
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from benchmarks.measuring import CAPSCOPE, Result, best_seconds, last_release, written
from capscope.formats.datasets import load_dataset
from capscope.formats.predictions import open_predictions

_FEW, _SOME, _MANY = 6, 500, 5_000
_STANDARD = "bleu,meteor,rouge_l,cider"


def run(data: Path, scale: float = 1.0) -> Iterator[Result]:
    images = load_dataset(None, data / "coco/captions_val2014.json.gz").images
    references = {one.image_id: [text for text, *_ in one.references] for one in images}
    predicted = open_predictions(data / "other-outputs/nic_val2014.json.gz")
    said = {one.entry.image_id: one.captions[0].text for one in predicted}
    with tempfile.TemporaryDirectory() as folder, last_release() as release:
        root, numbers, commands = Path(folder), count(), (release, [CAPSCOPE])

        def files(size: int) -> list[object]:
            own = dict(islice(references.items(), size))
            captions = written(root / f"{size}.json", {image: said[image] for image in own})
            return [captions, "--references", written(root / f"references-{size}.json", own)]

        def compared(work: str, *arguments: object, repeats: int = 3, is_again: bool = False) -> Result:
            """The two take turns, so that a slow spell of the machine meets both."""
            seconds: tuple[list[float], list[float]] = [], []
            for _ in range(repeats):
                for command, own in zip(commands, seconds, strict=True):
                    place = ["--warehouse", root / str(next(numbers))] if arguments[0] == "import" else []
                    turns = [best_seconds([*command, *arguments, *place], 1) for _ in range(1 + is_again)]
                    own.append(turns[-1])
            return Result(work, *map(min, seconds))

        many = round(_MANY * scale)
        compared("compiles the kernels", "import", *files(_FEW), repeats=1)
        yield compared(f"import of {_SOME} captions", "import", *files(_SOME))
        yield compared("the same import again", "import", *files(_SOME), is_again=True)
        yield compared(f"import of {many:,} captions", "import", *files(many), repeats=2)
        yield compared(f"score of {many:,} captions", "score", *files(many), repeats=2)
        yield compared("their four standard scores", "score", *files(many), "--metrics", _STANDARD)
        yield compared(f"import of {_FEW} captions on Prefect", "import", *files(_FEW), "--executor=prefect")
