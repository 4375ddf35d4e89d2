"""The field's standard scores: BLEU, ROUGE-L, METEOR, CIDEr and dense-captioning mAP."""

import math
from functools import lru_cache

from capscope.formats.datasets import load_dataset
from capscope.metrics.dense_map import ImageMatches, match_image, mean_average_precision
from capscope.metrics.standard.cider import cider_scores
from capscope.metrics.standard.meteor import Meteor
from capscope.metrics.standard.statistics import image_statistics
from capscope.models.checkpoint import inspect_checkpoint
from capscope.tasks.plan import Advance, Plan, Row
from capscope.warehouse.captions import stored_caption
from capscope.warehouse.connection import fetch
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.work import connect_run, needed_query

_meteor = lru_cache(maxsize=1)(Meteor)
_MATCHES = """
select matches.region_count, matches.detection_scores, matches.region_overlaps, matches.text_scores
from staging.stg_images as images
inner join parts.region_matches as matches on images.scored_outcome_item = matches.item
order by images.image_id
"""


def score_best_captions(plan: Plan, rows: list[Row], advance: Advance) -> list[Row]:
    candidates, references = [row["best_caption"] for row in rows], [row["reference_texts"] for row in rows]
    statistics = image_statistics(candidates, references, _meteor(plan.paraphrases))
    return [
        {"item": row["item"], "has_paraphrases": plan.paraphrases is not None, **found}
        for row, found in zip(rows, statistics, strict=True)
    ]


def match_regions(plan: Plan, rows: list[Row], advance: Advance) -> list[Row]:
    vocabulary = set(inspect_checkpoint(plan.model.path).vocabulary) if plan.model else None
    results = []
    for row in rows:
        detections, references = (
            list(map(stored_caption, row[key])) for key in ("captions", "reference_list")
        )
        boxes = [reference.box for reference in references if reference.box]
        # The size only sets the scale at which boxes are rounded, so the references' extent can stand in.
        width = row["width"] or max(1, math.ceil(max(box.x + box.w for box in boxes)))
        height = row["height"] or max(1, math.ceil(max(box.y + box.h for box in boxes)))
        matches = match_image(
            detections, references, width, height, _meteor(plan.paraphrases).score, vocabulary
        )
        results.append(
            {
                "item": row["item"],
                "region_count": matches.region_count,
                "detection_scores": matches.scores,
                "region_overlaps": matches.overlaps,
                "text_scores": matches.text_scores,
            }
        )
        advance(1)
    return results


def store_cider(plan: Plan) -> None:
    """For the whole run at once, since its document frequencies come from all the run's references."""
    query = f"{needed_query('standard_scores')} order by image_id"
    with connect_run(plan.warehouse, plan.run, query) as connection:
        rows = fetch(connection, query)
    corpus = None
    if plan.cider_corpus:
        images = load_dataset(None, plan.cider_corpus).images
        corpus = [[reference.text for reference in image.references] for image in images if image.references]
    scores = cider_scores(
        [row["best_caption"] for row in rows], [row["reference_texts"] for row in rows], corpus
    )
    scored = zip(rows, scores.tolist(), strict=True)
    write_run_table(
        plan.warehouse,
        plan.run,
        "cider_scores",
        ({"image_id": row["image_id"], "cider": one} for row, one in scored),
    )


def dense_map_figures(plan: Plan) -> dict[str, float]:
    with connect_run(plan.warehouse, plan.run, _MATCHES) as connection:
        matches = [ImageMatches(*row) for row in connection.sql(_MATCHES).fetchall()]
    if not any(image.scores for image in matches):
        return {}
    dense, detection = mean_average_precision(matches)
    name = "dense_map_percent" if plan.paraphrases else "dense_map_no_paraphrase_percent"
    return {name: 100 * dense, "detection_map_percent": 100 * detection}
