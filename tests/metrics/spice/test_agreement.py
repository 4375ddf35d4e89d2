"""The shipped parser against gold graphs, the official tool and human ratings. `-s` prints the figures."""

import gzip
import json
from itertools import chain

import numpy as np
from scipy.stats import kendalltau

from capscope.metrics.spice.examples import read_factual
from capscope.metrics.spice.parser import parse_captions
from capscope.metrics.spice.scoring import References
from capscope.metrics.spice.training import tuple_f


def spice(candidates, references):
    captions = sorted({*candidates, *chain(*references)})
    parsed = dict(zip(captions, parse_captions(captions), strict=True))
    return [
        References(chain(*map(parsed.get, own))).counts(parsed[candidate]).f
        for candidate, own in zip(candidates, references, strict=True)
    ]


def test_tuple_f_on_factual_dev(data):
    captions, gold = zip(*read_factual(data / "factual" / "dev.csv"), strict=True)
    score = np.mean(list(map(tuple_f, parse_captions(captions), gold)))
    print(f"FACTUAL dev: tuple F {score:.1f}")
    assert score >= 89


def test_mean_on_coco_is_the_official_one(data):
    rows = json.loads((data / "spice" / "official_coco100.json").read_text())
    ours = spice([row["test_caption"][0] for row in rows], [row["reference_captions"] for row in rows])
    official = [row["scores"]["All"]["f"] for row in rows]
    pearson = np.corrcoef(ours, official)[0, 1]
    print(f"COCO: mean {np.mean(ours):.4f}, official {np.mean(official):.4f}, Pearson {pearson:.3f}")
    assert abs(np.mean(ours) - np.mean(official)) <= 0.01


def test_flickr8k_expert(data):
    with gzip.open(data / "spice" / "official_flickr8k_expert.jsonl.gz") as file:
        rows = [json.loads(line) for line in file]
    ours = spice([row["test"] for row in rows], [row["refs"] for row in rows])
    official = [row["scores"]["All"]["f"] for row in rows]
    ratings = np.ravel([row["ratings"] for row in rows])
    tau, official_tau = (100 * kendalltau(np.repeat(f, 3), ratings, variant="c")[0] for f in (ours, official))
    pearson = np.corrcoef(ours, official)[0, 1]
    print(f"Flickr8k-Expert: tau-c {tau:.2f}, official {official_tau:.2f}, Pearson {pearson:.3f}")
    print(f"Flickr8k-Expert: mean {np.mean(ours):.4f}, official {np.mean(official):.4f}")
    assert tau >= 45.5
    assert pearson >= 0.92
