"""Cross-validating the predictors of the distinct set on a run's captions."""

import json

import numpy as np

from capscope.metrics.predictor import Skipped, evaluate_svm
from capscope.metrics.selection.features import caption_features
from capscope.metrics.selection.predictor import MAX_ROWS, evaluate_context_predictor
from capscope.tasks.analysis import stored_parses
from capscope.tasks.plan import Plan, Row
from capscope.warehouse.captions import stored_caption
from capscope.warehouse.connection import fetch
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.work import connect_run

_SVM_ROWS = """
select x, y, x + w as right_edge, y + h as bottom_edge, score, is_distinct,
    dense_rank() over (order by image_id) as image_number
from caption_analysis
where is_distinct is not null and x is not null and score is not null
order by image_id, rank
"""
# Whole images, in an order that their ids fix, until there are enough captions.
_CONTEXT_IMAGES = f"""
with sized as (
    select image_id, sum(len(captions)) over (order by md5(image_id)) - len(captions) as rows_before,
        sum(len(captions)) over () as rows_available
    from staging.stg_images where score_item is not null and len(captions) > 0
),
chosen as (select * from sized where rows_before < {MAX_ROWS})
select images.width, images.height, images.box_frame, images.captions, chosen.rows_available,
    list_transform(images.captions, lambda kept: kept.caption) as texts,
    list_transform(scored.caption_scores, lambda one: one.spice_delta > 0) as is_distinct
from chosen
inner join staging.stg_images as images using (image_id)
inner join staging.stg_image_scores as scored using (image_id)
order by image_id
"""


def evaluate_predictors(plan: Plan) -> dict[str, str]:
    """Store each predictor's evaluation, and return the reasons of those that were skipped."""
    rows = [_svm(plan), _context_predictor(plan)] if "scores" in plan.bases else []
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
        "accuracy_std": round(result.accuracy_std, 12),
        "majority_share": result.majority_baseline,
        "balanced_accuracy": result.balanced_accuracy,
        "roc_auc": result.roc_auc,
        "parameters": json.dumps({"c": result.c, "gamma": result.gamma, "seed": result.seed}),
        "roc": list(result.roc_curve),
    }


def _context_predictor(plan: Plan) -> Row:
    with connect_run(plan.warehouse, plan.run, _CONTEXT_IMAGES) as connection:
        images = fetch(connection, _CONTEXT_IMAGES)
    if all(len(image["texts"]) == 1 for image in images):
        return {"predictor": "context", "skipped_because": "no scored image has several captions"}
    parses = stored_parses(plan, images)
    features = [
        caption_features(
            list(map(stored_caption, image["captions"])),
            [parses[text] for text in image["texts"]],
            _source_size(image),
        )
        for image in images
    ]
    is_distinct = np.concatenate([image["is_distinct"] for image in images])
    image_numbers = np.repeat(np.arange(len(images)), [len(rows) for rows in features])
    result = evaluate_context_predictor(np.concatenate(features), is_distinct, image_numbers)
    if isinstance(result, Skipped):
        return {"predictor": "context", "skipped_because": result.reason}
    return {
        "predictor": "context",
        "rows_available": images[0]["rows_available"],
        "rows_used": min(len(is_distinct), MAX_ROWS),
        "balanced_accuracy": result.balanced_accuracy,
        "roc_auc": result.roc_auc,
        "roc": list(result.roc_curve),
    }


def _source_size(row: Row) -> tuple[int, int] | None:
    """The image's size, if it is known and its boxes are in its own pixels."""
    return (
        (row["width"], row["height"])
        if row["width"] and row["height"] and row["box_frame"] == "source"
        else None
    )
