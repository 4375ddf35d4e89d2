"""How well the default judge agrees with people's labels. Its replies are kept in the cache."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import judge_sets
from benchmarks.agreement import matches, tau
from benchmarks.measuring import Result, shown
from capscope.analyses.builtin.judge_options import UsesJudge
from capscope.flows.judge_training import Heard, verdicts_on
from capscope.formats.truth_labels import Labelled
from capscope.models.judging.fitting import auroc

_FLICKR_SHARE, _WEIGHTS = 0.2, (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)


def run(data: Path, scale: float = 1.0) -> Iterator[Result]:
    (judge := UsesJudge()).prepare()
    threshold, pairs = judge.calibration.threshold(is_box=False), judge_sets.sugarcrepe(data, scale)
    sets = {
        "M-HalDetect's sentences": judge_sets.mhaldetect(data),
        "FaithScore's claims": judge_sets.faithscore(data),
        "RePOPE's objects": judge_sets.repope(data),
        "RePOPE's objects, denied": judge_sets.repope(data, is_denied=True),
        "SugarCrepe's captions": pairs,
    }
    for name, labelled in sets.items():
        yield _marks(name, list(verdicts_on(judge, labelled, None)), threshold)
    yield _ordered("SugarCrepe's pairs", pairs, chances_of(judge, pairs))
    with tempfile.TemporaryDirectory() as folder:
        Image.new("RGB", (224, 224), "grey").save(grey := Path(folder, "grey.png"))
        blind = chances_of(judge, [one._replace(photo=grey) for one in pairs])
    yield _ordered("the same, with a grey picture for every photo", pairs, blind)
    yield from _with_references(judge, data, scale * _FLICKR_SHARE)


def _with_references(judge: UsesJudge, data: Path, scale: float) -> Iterator[Result]:
    """The judge's weight is chosen on these very ratings, so its gain is an upper bound."""
    rows = judge_sets.flickr_ratings(data, scale)
    photos, ratings = [row["photo"] for row in rows], np.array([row["ratings"] for row in rows])
    found = matches(photos, [{"caption": row["test"]} for row in rows], [row["refs"] for row in rows])
    plain = np.array([one["ref_image_match"] for one in found])
    chances = np.nan_to_num(chances_of(judge, [Labelled(row["photo"], row["test"], True) for row in rows]))
    best = max((plain + weight * chances for weight in _WEIGHTS), key=lambda one: tau(one, ratings))
    gain = shown(lambda at: tau(best[at], ratings[at]) - tau(plain[at], ratings[at]), photos, "+.1f")
    note = (
        f"tau-c: p_true {tau(chances, ratings):.1f}, ref_image_match {tau(plain, ratings):.1f}, both {gain}"
    )
    yield Result(f"Flickr8k-Expert: {len(rows):,} captions of {len({*photos})} photos", note=note)


def chances_of(judge: UsesJudge, labelled: Sequence[Labelled]) -> np.ndarray:
    """NaN for a text without a verdict."""
    thresholds = (judge.calibration.threshold(is_box=bool(one.box)) for one in labelled)
    return np.array(list(map(Heard.p_true, verdicts_on(judge, labelled, None), thresholds)), float)


def _marks(name: str, heard: list[Heard], threshold: float) -> Result:
    judged = [one for one in heard if one.p_true(threshold) is not None]
    chances, is_true = (
        np.array([one.p_true(threshold) for one in judged]),
        np.array([one.is_true for one in judged]),
    )
    photos, is_marked = [one.labelled.photo for one in judged], chances < threshold
    note = (
        f"AUROC {shown(lambda rows: auroc(chances[rows], is_true[rows]), photos)}; marked: "
        f"{shown(lambda rows: is_marked[rows][~is_true[rows]].mean(), photos, '.0%')} of the false, "
        f"{shown(lambda rows: is_marked[rows][is_true[rows]].mean(), photos, '.0%')} of the true; "
        f"{len(heard) - len(judged)} without a verdict"
    )
    return Result(f"{name}: {len(judged):,} of {len({*photos})} photos, {(~is_true).sum()} false", note=note)


def _ordered(name: str, pairs: list[Labelled], chances: np.ndarray) -> Result:
    """A pair that lacks a verdict counts as wrong."""
    is_right, photos = chances[::2] > chances[1::2], [one.photo for one in pairs[::2]]
    note = f"ordered rightly: {shown(lambda rows: is_right[rows].mean(), photos, '.1%')}"
    return Result(f"{name}: {len(photos)} of {len({*photos})} photos", note=note)
