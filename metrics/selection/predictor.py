"""A predictor of the distinct set that sees the other captions, where the thesis's sees a box and a score."""

import numpy as np

from capscope.metrics.predictor import GroupedResult, Skipped, evaluate_grouped, shortage

MAX_ROWS = 20_000
CONTEXT_PREDICTOR_SIGNATURE = f"context-predictor|logistic|splines:4|max-rows:{MAX_ROWS}|version:2"


def evaluate_context_predictor(
    features: np.ndarray, is_distinct: np.ndarray, image_ids: np.ndarray, *, seed: int = 0
) -> GroupedResult | Skipped:
    """Evaluate an additive logistic model on rows of `caption_features`, with folds grouped by image."""
    if reason := shortage(is_distinct.astype(bool), image_ids):
        return Skipped(reason)
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import SplineTransformer

    classifier = make_pipeline(
        SplineTransformer(n_knots=4, degree=2),
        LogisticRegression(C=0.3, class_weight="balanced", solver="newton-cholesky"),
    )
    rows = np.asarray(features, dtype=float)
    return evaluate_grouped(classifier, rows, is_distinct, image_ids, max_rows=MAX_ROWS, seed=seed)
