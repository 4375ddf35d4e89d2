"""Cross-validating the predictors of the distinct set on a run's captions."""

import json

import numpy as np

from capscope.metrics.predictor import Skipped, evaluate_svm
from capscope.tasks.plan import Plan, Row
from capscope.warehouse.parts import write_run_table
from capscope.warehouse.work import connect_run

_SVM_ROWS = """
select x, y, x + w as right_edge, y + h as bottom_edge, score, is_distinct,
    dense_rank() over (order by image_id) as image_number
from caption_analysis
where is_distinct is not null and x is not null and score is not null
order by image_id, rank
"""


def evaluate_predictors(plan: Plan) -> dict[str, str]:
    """Store each predictor's evaluation, and return the reasons of those that were skipped."""
    rows = [_svm(plan)] if "scores" in plan.bases else []
    write_run_table(plan.warehouse, plan.run, "predictors", rows)
    return {row["predictor"]: row["skipped_because"] for row in rows if "skipped_because" in row}


def _svm(plan: Plan) -> Row:
    with connect_run(plan.warehouse, plan.run, _SVM_ROWS) as connection:
        *features, is_distinct, images = connection.sql(_SVM_ROWS).fetchnumpy().values()
    result = evaluate_svm(np.column_stack(features), np.asarray(is_distinct), np.asarray(images))
    if isinstance(result, Skipped):
        return {"predictor": "svm", "skipped_because": result.reason}
    return {
        "predictor": "svm",
        "rows_available": result.rows_available,
        "rows_used": result.rows_used,
        "accuracy": result.accuracy,
        "accuracy_std": result.accuracy_std,
        "majority_share": result.majority_baseline,
        "balanced_accuracy": result.balanced_accuracy,
        "roc_auc": result.roc_auc,
        "parameters": json.dumps({"c": result.c, "gamma": result.gamma, "seed": result.seed}),
        "roc": list(result.roc_curve),
    }
