import gzip
import json
import os
import random
import shutil
from collections import defaultdict

import pytest


@pytest.fixture(scope="session")
def java_tokenise():
    """pycocoevalcap's tokens for a list of captions, each followed by a caption that opens a sentence."""
    if not shutil.which("java"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pycocoevalcap, the oracle, needs Java")
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    def tokenise(captions):
        pairs = {
            place: [{"caption": caption}, {"caption": "A dog"}] for place, caption in enumerate(captions)
        }
        return [tokens[0] for tokens in PTBTokenizer().tokenize(pairs).values()]

    return tokenise


@pytest.fixture(scope="session")
def coco(data):
    """The references of val2014, and two systems' captions, by image id."""

    def read(name):
        return json.loads(gzip.decompress((data / name).read_bytes()))

    references = defaultdict(list)
    for record in read("coco/captions_val2014.json.gz")["annotations"]:
        references[record["image_id"]].append(record["caption"])
    nic, dai = (
        {record["image_id"]: record["caption"] for record in read(f"other-outputs/{name}_val2014.json.gz")}
        for name in ("nic", "dai2017")
    )
    return references, nic, dai


@pytest.fixture(scope="session")
def sample(coco):
    """Candidates and their references: both systems', people's, and some awkward ones."""
    references, nic, dai = coco
    draw = random.Random(0)
    ids = draw.sample(sorted(references), 1500)
    everything = [caption for image in ids for caption in references[image]]
    punctuated = [image for image in references if any(c in references[image][0] for c in "-'/(&")]
    pairs = [
        *[(nic[image], references[image]) for image in ids[:600]],
        *[(dai[image], references[image]) for image in ids[600:1200]],
        *[(references[image][0], references[image][1:]) for image in ids[1200:] + punctuated[:200]],
        *[(nic[ids[size]], draw.sample(everything, size)) for size in (1, 40, 50)],
        (" ".join(everything[:30]), [" ".join(everything[3:25]), everything[0]]),
        ("", ["a dog"]),
        ("", ["...", "a dog"]),
        ("a a a a a a", ["a a a", "a b a a a a a a a"]),
        ("A dog runs.", ["a dog runs", "a cat"]),
        ("dogs run", ["dog runs"]),
        ("a dog\nruns ||| fast", ["a dog ||| runs\nfast"]),
        ("1 1/2 cakes at 5 p.m. on St. Mary's", ["1 1/2 cake, 5 pm, st. 4 mary's", "2 cakes"]),
        ("a black-and-white a-b-c sign (U.S.) vs. 3", ["black and white a b c sign, us vs. 3 etc."]),
        ("an organized evening at the university", ["even the organ of the universe"]),
    ]
    return tuple(map(list, zip(*pairs, strict=True)))
