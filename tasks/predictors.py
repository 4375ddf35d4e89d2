"""Cross-validating the predictors of the distinct set on a run's captions."""

import json

import numpy as np

from capscope.metrics.predictor import PredictorResult, Skipped, evaluate_svm
from capscope.metrics.selection.features import caption_features
from capscope.metrics.selection.predictor import MAX_ROWS, evaluate_context_predictor
from capscope.tasks.analysis import stored_parses
from capscope.tasks.plan import Plan, Row
from capscope.warehouse.batches import CAPTIONS_PER_BATCH, connect_images
from capscope.warehouse.captions import stored_caption
from capscope.warehouse.connection import fetch
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.work import connect_run

# Whole images, in an order that their ids fix, until there are enough captions.
_FIRST_IMAGES = """
select image_id from staging.stg_images where score_item is not null and caption_count > 0
qualify sum(caption_count) over (order by md5(image_id)) - caption_count < ?
"""
_AVAILABLE = """
select count(*), count(*) filter (x is not null and score is not null)
from captions semi join staging.stg_image_scores using (image_id)
"""
_SVM_ROWS = """
select x, y, x + w as right_edge, y + h as bottom_edge, score, is_distinct,
    dense_rank() over (order by image_id) as image_number
from caption_analysis
where is_distinct is not null and x is not null and score is not null
order by image_id, rank
"""
_CONTEXT_IMAGES = f"""
select images.width, images.height, images.box_frame, images.captions,
    list_transform(images.captions, lambda kept: kept.caption) as texts,
    list_transform(scored.caption_scores, lambda one: one.spice_delta > 0) as is_distinct
from staging.stg_images as images
semi join ({_FIRST_IMAGES}) using (image_id)
inner join staging.stg_image_scores as scored using (image_id)
order by image_id
"""


def evaluate_predictors(plan: Plan) -> dict[str, str]:
    """Store each predictor's evaluation, and return the reasons of those that were skipped."""
    rows = _evaluations(plan) if "scores" in plan.bases else []
    write_run_table(plan.warehouse, plan.run, "predictors", rows)
    return {row["predictor"]: row["skipped_because"] for row in rows if "skipped_because" in row}


def _evaluations(plan: Plan) -> list[Row]:
    """The predictors sample their rows, so of a large run they need to see only one batch of images."""
    with connect_run(plan.warehouse, plan.run, _AVAILABLE) as connection:
        [(scored, boxed)] = connection.sql(_AVAILABLE).fetchall()
        first = [
            image_id for (image_id,) in connection.execute(_FIRST_IMAGES, [CAPTIONS_PER_BATCH]).fetchall()
        ]
    image_ids = first if scored > CAPTIONS_PER_BATCH else None
    with connect_images(plan.warehouse, plan.run, image_ids, _SVM_ROWS, _CONTEXT_IMAGES) as connection:
        *features, is_distinct, numbers = connection.sql(_SVM_ROWS).fetchnumpy().values()
        images = fetch(connection, _CONTEXT_IMAGES, [MAX_ROWS])
    svm = evaluate_svm(np.column_stack(features), np.asarray(is_distinct), np.asarray(numbers))
    return [_svm_row(svm, boxed), _context_row(plan, images, scored)]


def _svm_row(result: PredictorResult | Skipped, rows_available: int) -> Row:
    if isinstance(result, Skipped):
        return {"predictor": "svm", "skipped_because": result.reason}
    return {
        "predictor": "svm",
        "rows_available": rows_available,
        "rows_used": result.rows_used,
        "accuracy": result.accuracy,
        "accuracy_std": round(result.accuracy_std, 12),
        "majority_share": result.majority_baseline,
        "balanced_accuracy": result.balanced_accuracy,
        "roc_auc": result.roc_auc,
        "parameters": json.dumps({"c": result.c, "gamma": result.gamma, "seed": result.seed}),
        "roc": list(result.roc_curve),
    }


def _context_row(plan: Plan, images: list[Row], rows_available: int) -> Row:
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
        "rows_available": rows_available,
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
