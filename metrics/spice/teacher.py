"""Model-label long COCO sentences for `capscope train parser --sentences`.

Run as `python -m capscope.metrics.spice.teacher`. Only this step needs spaCy, with its en_core_web_md model.
"""

import argparse
import json
import random
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from capscope.base.sources import Source
from capscope.metrics.spice.dependencies import read_tuples
from capscope.metrics.spice.words import sentences

_MIN_TOKENS = 9  # FACTUAL covers shorter ones


def choose_sentences(captions: Path, exclude: Sequence[Path]) -> list[str]:
    """A COCO file's distinct long sentences, in a seeded order that favours the longest.

    The images and sentences of `exclude` (COCO's captions, or official SPICE's output) are left out.
    """
    images, barred = set(), set()
    for content in map(_read_json, exclude):
        for row in content["annotations"] if isinstance(content, dict) else content:
            images.add(row["image_id"])
            texts = [row["caption"]] if "caption" in row else row["reference_captions"] + row["test_caption"]
            barred |= {tuple(tokens) for text in texts for tokens in sentences(text)}
    rows = [row for row in _read_json(captions)["annotations"] if row["image_id"] not in images]
    split = (list(sentences(row["caption"])) for row in rows)
    pool = {tuple(found[0]) for found in split if len(found) == 1 and len(found[0]) >= _MIN_TOKENS}
    draw = random.Random(0)
    ordered = sorted(sorted(pool - barred), key=lambda tokens: draw.expovariate(len(tokens) ** 3))
    return [" ".join(tokens) for tokens in ordered]


def label(texts: Sequence[str]) -> Iterator[dict[str, object]]:
    """The caption and tuples of each sentence whose dependency parse looks sound."""
    import spacy
    from spacy.tokens import Doc

    pipeline = spacy.load("en_core_web_md", exclude=["ner", "lemmatizer"])
    # It was trained on sentences with a capital and a full stop.
    documents = (Doc(pipeline.vocab, [*text.capitalize().split(), "."]) for text in texts)
    for text, parsed in zip(texts, pipeline.pipe(documents, batch_size=128), strict=True):
        lowered = Doc(pipeline.vocab, [token.lower_ for token in parsed])
        columns = ["TAG", "POS", "HEAD", "DEP"]
        if tuples := read_tuples(list(lowered.from_array(columns, parsed.to_array(columns)))):
            yield {"caption": text, "tuples": sorted(tuples)}


def _read_json(path: Path) -> Any:
    with Source(path).text() as text:
        return json.load(text)


if __name__ == "__main__":
    command = argparse.ArgumentParser(
        description="Model-label long COCO sentences for the parser's training."
    )
    command.add_argument("captions", type=Path, help="COCO's captions JSON")
    command.add_argument("out", type=Path, help="the JSON Lines file to write")
    command.add_argument("--exclude", type=Path, nargs="*", default=[], help="files of evaluation images")
    command.add_argument("--count", type=int, default=30_000)
    given = command.parse_args()
    with given.out.open("w", encoding="utf-8") as out:
        for labelled in islice(label(choose_sentences(given.captions, given.exclude)), given.count):
            print(json.dumps(labelled), file=out)
