"""Measuring a judge against labelled texts, and fitting its threshold."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from capscope.base.errors import InputError
from capscope.base.wording import counted
from capscope.models.judging.calibration import Estimate

_FEWEST_PHOTOS, _FEWEST_OF_A_LABEL = 2, 5
_FOLDS, _RESAMPLES = 20, 2_000


class Judged(NamedTuple):
    photo: str
    is_true: bool
    p_true: float


def fit(judged: Sequence[Judged], false_alarms: float) -> tuple[float, dict[str, Estimate]]:
    """The threshold that marks at most that share of the true texts, and the judge's figures."""
    photos = np.unique([one.photo for one in judged], return_inverse=True)[1]
    is_true, chances = (
        np.array([one.is_true for one in judged], bool),
        np.array([one.p_true for one in judged]),
    )
    if min(is_true.sum(), (~is_true).sum()) < _FEWEST_OF_A_LABEL or len({*photos}) < _FEWEST_PHOTOS:
        raise InputError(
            f"a threshold needs verdicts on {_FEWEST_OF_A_LABEL} true and {_FEWEST_OF_A_LABEL} false texts "
            f"of {_FEWEST_PHOTOS} photos or more; there are {is_true.sum():,} true and {(~is_true).sum():,} "
            f"false, of {counted(len({*photos}), 'photo')}"
        )
    is_marked, folds = np.zeros(len(judged), bool), photos % _FOLDS
    for fold in np.unique(folds):
        held = folds == fold
        is_marked[held] = chances[held] < threshold_of(chances[~held], is_true[~held], false_alarms)
    measures: dict[str, Callable[[np.ndarray], float]] = {
        "auroc": lambda rows: auroc(chances[rows], is_true[rows]),
        "precision": lambda rows: _share(~is_true[rows][is_marked[rows]]),
        "recall": lambda rows: _share(is_marked[rows][~is_true[rows]]),
        "true_flagged": lambda rows: _share(is_marked[rows][is_true[rows]]),
    }
    figures = {name: by_photo(measure, photos) for name, measure in measures.items()}
    return threshold_of(chances, is_true, false_alarms), figures


def threshold_of(chances: np.ndarray, is_true: np.ndarray, false_alarms: float) -> float:
    """It lies midway in a gap, and marks no true text that catches no further false one."""
    true, false = np.sort(chances[is_true]), chances[~is_true]
    highest = np.append(true, 1)[int(false_alarms * len(true))]
    if not len(caught := false[false < highest]):
        return 0.0
    return float((caught.max() + chances[chances > caught.max()].min(initial=1)) / 2)


def auroc(chances: np.ndarray, is_true: np.ndarray) -> float:
    """The chance that a true text scores above a false one. scikit-learn's is slow to resample."""
    true, false = is_true.sum(), (~is_true).sum()
    return (
        (rankdata(chances)[is_true].sum() - true * (true + 1) / 2) / (true * false)
        if true and false
        else np.nan
    )


def by_photo(measure: Callable[[np.ndarray], float], photos: np.ndarray) -> Estimate:
    """`measure` is given the places of rows. Its interval comes from drawing their photos again."""
    groups, draws = [np.flatnonzero(photos == photo) for photo in np.unique(photos)], np.random.default_rng(0)
    if np.isnan(value := measure(np.arange(len(photos)))):
        return dict.fromkeys(("value", "low", "high"))
    resamples = (draws.integers(len(groups), size=len(groups)) for _ in range(_RESAMPLES))
    values = [measure(np.concatenate([groups[at] for at in drawn])) for drawn in resamples]
    low, high = np.nanpercentile(values, (2.5, 97.5))
    return {"value": round(float(value), 4), "low": round(float(low), 4), "high": round(float(high), 4)}


def _share(flags: np.ndarray) -> float:
    return float(flags.mean()) if len(flags) else np.nan
