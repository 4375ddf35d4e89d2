"""Can a classifier tell which captions are distinct? The thesis's SVM, and a test grouped by image."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

MAX_ROWS = 2200
_FOLDS = 10
_GROUPED_FOLDS = 5
_C_VALUES = (0.1, 1.0, 10.0)
_GAMMA_VALUES = (0.02, 0.2, 2.0)
_ROC_POINTS = 100
_RESAMPLES = 200
PREDICTOR_SIGNATURE = (
    f"svm|kernel:rbf|c:{_C_VALUES}|gamma:{_GAMMA_VALUES}|folds:{_FOLDS}|grouped-folds:{_GROUPED_FOLDS}"
    f"|max-rows:{MAX_ROWS}|version:2"
).replace(" ", "")


@dataclass(frozen=True, slots=True)
class Skipped:
    """Why the rows cannot support an evaluation."""

    reason: str


@dataclass(frozen=True, slots=True)
class GroupedResult:
    """Scores of predictions for images that the classifier was not fitted on. Chance is 0.5 for both."""

    balanced_accuracy: float
    roc_auc: float
    roc_curve: tuple[tuple[float, float], ...]  # (false positive rate, true positive rate), (0, 0) to (1, 1)
    roc_auc_interval: tuple[float, float]  # at 95 %, from resampling the images
    positive_count: int
    image_count: int


@dataclass(frozen=True, slots=True)
class PredictorResult(GroupedResult):
    """Adds the thesis's figures (`accuracy` to `gamma`), and the rows that they used."""

    accuracy: float
    accuracy_std: float
    majority_baseline: float
    c: float
    gamma: float
    rows_available: int
    rows_used: int
    is_sampled: bool
    seed: int


def evaluate_svm(
    features: np.ndarray, is_distinct: np.ndarray, image_ids: np.ndarray, *, seed: int = 0
) -> PredictorResult | Skipped:
    """Evaluate an RBF SVM on standardised features, in the thesis's way and with folds grouped by image.

    The thesis reports the best mean accuracy of a grid search by 10-fold cross-validation. The grouped
    test weights the classes equally and fixes C at 1 and gamma at one over the number of features, so no
    choice has seen its held-out images. Above `MAX_ROWS`, each uses a seeded sample of that many rows.

    Args:
        features: a row for each caption: x1, y1, x2, y2 and score. Rows with a NaN are not available.
        is_distinct: whether each caption is in its image's distinct set.
        image_ids: each caption's image.
        seed: fixes the samples and the folds.
    """
    is_complete = np.isfinite(features).all(axis=-1)
    if not is_complete.any():
        return Skipped("no scored caption has both a box and a score")
    features, labels = features[is_complete], is_distinct[is_complete].astype(bool)
    if reason := shortage(labels, image_ids[is_complete]):
        return Skipped(reason)
    # Imported late: it takes seconds, and many runs end above.
    from sklearn.model_selection import GridSearchCV, StratifiedKFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    weighted = make_pipeline(StandardScaler(), SVC(gamma="auto", class_weight="balanced"))
    grouped = evaluate_grouped(
        weighted, features, labels, image_ids[is_complete], max_rows=MAX_ROWS, seed=seed
    )
    if isinstance(grouped, Skipped):
        return grouped

    # Accuracy depends on the classes' shares, so this sample keeps them, as far as each fold has both.
    positives = int(np.clip(round(MAX_ROWS * labels.mean()), _FOLDS, MAX_ROWS - _FOLDS))
    rows = _sample(labels, positives, MAX_ROWS, seed)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SVC()),
        {"svc__C": _C_VALUES, "svc__gamma": _GAMMA_VALUES},
        cv=StratifiedKFold(_FOLDS, shuffle=True, random_state=seed),
        refit=False,
    ).fit(features[rows], labels[rows])
    return PredictorResult(
        accuracy=float(search.best_score_),
        accuracy_std=float(search.cv_results_["std_test_score"][search.best_index_]),
        majority_baseline=float(np.bincount(labels[rows]).max() / len(rows)),
        c=search.best_params_["svc__C"],
        gamma=search.best_params_["svc__gamma"],
        **asdict(grouped),
        rows_available=len(labels),
        rows_used=len(rows),
        is_sampled=len(rows) < len(labels),
        seed=seed,
    )


def evaluate_grouped(
    classifier: "BaseEstimator",
    features: np.ndarray,
    labels: np.ndarray,
    image_ids: np.ndarray,
    *,
    max_rows: int | None = None,
    seed: int = 0,
) -> GroupedResult | Skipped:
    """Score a classifier's pooled out-of-fold predictions, with all of an image's rows in one fold.

    Args:
        classifier: any scikit-learn classifier with a `decision_function`. It should weight the classes
            equally, since the sign of that function is taken as its prediction.
        features: a row for each caption.
        labels: whether each caption is distinct.
        image_ids: each caption's image.
        max_rows: above this, a seeded sample is used. Neither score depends on the classes' shares, so
            the sample keeps as much of the rarer class as fits in half of it.
        seed: fixes the sample and the folds.
    """
    from sklearn.metrics import balanced_accuracy_score, roc_auc_score, roc_curve
    from sklearn.model_selection import cross_val_predict

    labels = labels.astype(bool)
    if max_rows is not None:
        positives = min(int(labels.sum()), max(max_rows // 2, max_rows - int((~labels).sum())))
        rows = _sample(labels, positives, max_rows, seed)
        features, labels, image_ids = features[rows], labels[rows], image_ids[rows]
    images = np.unique_inverse(image_ids).inverse_indices
    if reason := shortage(labels, images):
        return Skipped(reason)

    folds = _grouped_folds(labels, images, seed)
    scores = cross_val_predict(classifier, features, labels, cv=folds, method="decision_function")
    curve = np.column_stack(roc_curve(labels, scores)[:2])
    shown = np.linspace(0, len(curve) - 1, min(len(curve), _ROC_POINTS)).round().astype(int)
    return GroupedResult(
        balanced_accuracy=float(balanced_accuracy_score(labels, scores > 0)),
        roc_auc=float(roc_auc_score(labels, scores)),
        roc_curve=tuple(map(tuple, curve[shown].tolist())),
        roc_auc_interval=_auc_interval(labels, scores, images, seed),
        positive_count=int(labels.sum()),
        image_count=int(images.max()) + 1,
    )


def _auc_interval(
    labels: np.ndarray, scores: np.ndarray, images: np.ndarray, seed: int
) -> tuple[float, float]:
    """Of the predictions as they are: the classifier is not fitted again."""
    levels, count = np.unique_inverse(scores).inverse_indices, images.max() + 1
    areas = []
    for drawn in np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), _RESAMPLES):
        positives, negatives = (np.bincount(levels, drawn[images] * kind) for kind in (labels, ~labels))
        if pairs := positives.sum() * negatives.sum():
            areas.append(positives @ (negatives.cumsum() - negatives / 2) / pairs)
    low, high = np.percentile(areas, (2.5, 97.5))
    return float(low), float(high)


def shortage(labels: np.ndarray, images: np.ndarray) -> str | None:
    """Why a class is too small to cross-validate on, if one is."""
    for kind, members in (("distinct", labels), ("non-distinct", ~labels)):
        if (count := members.sum()) < _FOLDS:
            return f"too few {kind} captions: {count}, where cross-validation needs {_FOLDS}"
        if (count := len(np.unique(images[members]))) < _GROUPED_FOLDS:
            return f"too few images with {kind} captions: {count}, where grouped folds need {_GROUPED_FOLDS}"
    return None


def _grouped_folds(labels: np.ndarray, images: np.ndarray, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Deal shuffled images out in order of their share of positives: every fold then has both classes."""
    shares = np.bincount(images, labels) / np.bincount(images)
    order = np.lexsort((np.random.default_rng(seed).random(len(shares)), shares))
    folds = np.argsort(order)[images] % _GROUPED_FOLDS
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(_GROUPED_FOLDS)]


def _sample(labels: np.ndarray, positives: int, size: int, seed: int) -> np.ndarray:
    """The numbers of `size` rows, `positives` of them positive; all rows if there are no more than that."""
    if len(labels) <= size:
        return np.arange(len(labels))
    random = np.random.default_rng(seed)
    quotas = ((labels, positives), (~labels, size - positives))
    drawn = [random.choice(np.flatnonzero(members), count, replace=False) for members, count in quotas]
    return np.sort(np.concatenate(drawn))
