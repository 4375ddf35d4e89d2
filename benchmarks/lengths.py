"""Every analysis on 200 texts of 450 characters and of 4,500: real paragraphs, and a phrase in a loop.

METEOR's time grows with the number of matching pairs of words, which for two loops is the square of their
length.
"""

import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from benchmarks.claims import paragraphs
from benchmarks.measuring import CAPSCOPE, Result, cost_of, written
from capscope.base.limits import MAX_CAPTION_CHARACTERS
from capscope.formats.datasets import load_dataset

_IMAGES, _SHORT, _LONG = 200, 450, 4_500


def run(data: Path, scale: float = 1.0) -> Iterator[Result]:
    images = load_dataset(None, data / "coco/captions_test.json").images[: max(2, round(_IMAGES * scale))]
    real = [text for text, _ in paragraphs(data)]
    usual = [[one.text for one in image.references] for image in images]

    def prose(length: int) -> list[str]:
        return [" ".join(islice(cycle(real), at, at + 20))[:length] for at in range(len(images))]

    def loops(length: int, reference: int = 0) -> list[str]:
        return [(f"{own[reference].strip('. ')} and " * length)[:length] for own in usual]

    def seconds(said: list[str], references: list[list[str]]) -> float:
        with tempfile.TemporaryDirectory() as root:
            command = [CAPSCOPE, "import", written(Path(root, "said.json"), dict(enumerate(said)))]
            command += ["--references", written(Path(root, "truth.json"), dict(enumerate(references)))]
            command += [
                "--training-captions",
                data / "visual-genome/phrases.txt",
                "--analysis=chair_corrected",
            ]
            return cost_of([*command, "--executor=inline", "--warehouse", Path(root, "warehouse")]).seconds

    cases = {
        "paragraphs": lambda length: (prose(length), usual),
        "loops": lambda length: (loops(length), usual),
        "loops against looping references": lambda length: (
            loops(length),
            [[one] for one in loops(length, 1)],
        ),
    }
    for name, case in cases.items():
        short, long = (seconds(*case(length)) for length in (_SHORT, _LONG))
        longest = seconds(*(texts[:10] for texts in case(MAX_CAPTION_CHARACTERS)))
        note = (
            f"the baseline has {_SHORT}; up to ten texts of {MAX_CAPTION_CHARACTERS:,} take {longest:.0f} s"
        )
        yield Result(f"import of {len(images)} {name}, of {_LONG:,} characters", short, long, note)
