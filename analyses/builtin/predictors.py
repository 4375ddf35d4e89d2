"""Cross-validating the predictors of the distinct set on a run's captions."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from capscope.analyses.base import Analysis, Context, ImageItem, Row
from capscope.analyses.builtin.phrases import stored_parses
from capscope.analyses.declaration import Column
from capscope.analyses.finding import DENSE, Finding
from capscope.formats.records import stored_caption
from capscope.metrics.selection.signature import selector_signature

# The predictors sample their rows, so of a large run they need to see only so many captions.
CAPTIONS_SEEN = 200_000
# Whole images, in an order that their ids fix, until there are enough captions.
_FIRST_IMAGES = """
select image_id from staging.stg_images where references_hash is not null and caption_count > 0
qualify sum(caption_count) over (order by md5(image_id)) - caption_count < ?
"""
_AVAILABLE = """
select count(*), count(*) filter (x is not null and score is not null), max(rank) > 1
from captions semi join staging.scores using (image_id)
"""
_SVM_ROWS = """
select x, y, x + w as right_edge, y + h as bottom_edge, score, spice_delta > 0 as is_distinct,
    dense_rank() over (order by image_id) as image_number
from captions inner join staging.scores_by_caption using (image_id, rank)
where x is not null and score is not null
order by image_id, rank
"""
_CONTEXT_IMAGES = f"""
select images.captions, if(box_frame = 'source' and width > 0 and height > 0, (width, height), null),
    list_transform(scored.caption_scores, lambda one: one.spice_delta > 0)
from staging.stg_images as images
semi join ({_FIRST_IMAGES}) using (image_id)
inner join staging.scores as scored using (image_id)
order by image_id
"""
_GROUPED = ("balanced_accuracy", "roc_auc", "positive_count", "image_count")
_stored = partial(Column, shown=False)  # the views `predictors` and `predictor_roc` have them


def _select(predictor: str, columns: str) -> str:
    return f"select {columns} from parts.predictors where predictor = '{predictor}'"


def _figure(predictor: str, column: str, name: str, label: str, meaning: str, **more: Any) -> Finding:
    more |= {"needs": (predictor, "references"), "kinds": DENSE, "images": _select(predictor, "image_count")}
    if column == "roc_auc":
        more["interval"] = _select(predictor, "roc_auc_low, roc_auc_high")
    if column in ("roc_auc", "balanced_accuracy"):
        more["caveat"] = f"{predictor}_positive_count", "It rests on {} distinct captions."
    return Finding(name, label, meaning, _select(predictor, column), **more)


class Predictors(Analysis):
    """A cross-validated predictor of the distinct set."""

    name, level, needs, topic = "predictors", "run", ("phrases", "scores"), "Predictor"
    signed_as = ("svm", "context_predictor", "spice")
    columns = (
        _stored("predictor", str, "svm is the thesis's, on box and score; context also sees other captions."),
        _stored("skipped_because", str, "Why it was not fitted."),
        _stored("rows_available", int, "Captions that it could have been fitted on."),
        _stored("rows_used", int, "Captions that it was fitted on."),
        _stored("accuracy", float, "Best mean accuracy of the search, over ten folds."),
        _stored("accuracy_std", float, "Its standard deviation over the folds."),
        _stored("majority_share", float, "Accuracy of always giving the more common answer."),
        _stored("balanced_accuracy", float, "Mean of the two classes' recalls, with folds grouped by image."),
        _stored("roc_auc", float, "Area under the ROC curve, with folds grouped by image."),
        _stored("parameters", str, "The chosen hyper-parameters and the seed, as JSON."),
        _stored("roc", "struct(false_positive_rate double, true_positive_rate double)[]", "The ROC curve."),
        _stored("roc_auc_low", float, "Lower end of the area's 95 % interval, from resampling images."),
        _stored("roc_auc_high", float, "Upper end of that interval."),
        _stored("positive_count", int, "Distinct captions among those that the grouped test used."),
        _stored("image_count", int, "Images of the captions that the grouped test used."),
    )
    findings = (
        _figure("svm", "accuracy", "svm_accuracy", "SVM accuracy",
            "How often box and score alone tell whether a "
            "caption is distinct. Read it against the majority class.", published=(0.891, "0.891")),
        _figure("svm", "accuracy_std", "svm_accuracy_std", "SVM accuracy, deviation over folds",
            "The standard deviation of the SVM's accuracy over the ten folds.", published=(0.008, "0.008")),
        _figure("svm", "majority_share", "majority_share", "Share of the majority class",
            "The accuracy of always giving the more common answer.", published=(0.88, "0.88")),
        _figure("svm", "balanced_accuracy", "svm_balanced_accuracy", "SVM balanced accuracy",
            "With both classes weighted equally and folds grouped by image; chance is 0.5."),
        _figure("svm", "roc_auc", "svm_roc_auc", "SVM ROC AUC",
            "The chance that a distinct caption is ranked above another one, on unseen images; chance "
            "is 0.5."),
        _figure("svm", "positive_count", "svm_positive_count", "Distinct captions that test the SVM",
            "The positives of its ROC AUC. With few, the AUC says little.", unit="count"),
        _figure("context", "balanced_accuracy", "context_balanced_accuracy",
            "Context predictor, balanced accuracy",
            "Of a predictor that also sees the other captions of the image; chance is 0.5."),
        _figure("context", "roc_auc", "context_roc_auc", "Context predictor, ROC AUC",
            "Above the SVM's, membership of C* depends on C itself, as the thesis suspected."),
        _figure("context", "positive_count", "context_positive_count",
            "Distinct captions that test the context predictor",
            "The positives of its ROC AUC. With few, the AUC says little.", unit="count"),
    )  # fmt: skip

    def signature(self) -> dict[str, str]:
        from capscope.metrics.predictor import PREDICTOR_SIGNATURE
        from capscope.metrics.selection.predictor import CONTEXT_PREDICTOR_SIGNATURE

        context = f"{CONTEXT_PREDICTOR_SIGNATURE}|{selector_signature()}"
        return {"svm": PREDICTOR_SIGNATURE, "context_predictor": context}

    def compute(self, items: Iterable[ImageItem], context: Context) -> Iterator[Row]:
        import numpy as np

        from capscope.metrics.predictor import Skipped, evaluate_svm
        from capscope.metrics.selection.predictor import MAX_ROWS

        first = None
        with context.connect(_AVAILABLE) as connection:
            [(scored, boxed, has_several)] = connection.sql(_AVAILABLE).fetchall()
            if scored > CAPTIONS_SEEN:
                first = [one for (one,) in connection.execute(_FIRST_IMAGES, [CAPTIONS_SEEN]).fetchall()]
        with context.connect(_SVM_ROWS, _CONTEXT_IMAGES, image_ids=first) as connection:
            *features, is_distinct, numbers = connection.sql(_SVM_ROWS).fetchnumpy().values()
            images = connection.execute(_CONTEXT_IMAGES, [MAX_ROWS]).fetchall() if has_several else []
        svm = evaluate_svm(np.column_stack(features), np.asarray(is_distinct), np.asarray(numbers))
        beside_others, used = _evaluate_in_context(images, context)
        for name, result in (("svm", svm), ("context", beside_others)):
            if isinstance(result, Skipped):
                context.skip(name, result.reason)
                yield {"predictor": name, "skipped_because": result.reason}
                continue
            own = _svm_row(result, boxed) if name == "svm" else {"rows_available": scored, "rows_used": used}
            grouped = {column: getattr(result, column) for column in _GROUPED}
            grouped["roc_auc_low"], grouped["roc_auc_high"] = result.roc_auc_interval
            yield {"predictor": name, "roc": list(result.roc_curve), **grouped, **own}


def _svm_row(result: Any, rows_available: int) -> Row:
    return {
        "rows_available": rows_available,
        "rows_used": result.rows_used,
        "accuracy": result.accuracy,
        "accuracy_std": round(result.accuracy_std, 12),
        "majority_share": result.majority_baseline,
        "parameters": json.dumps({"c": result.c, "gamma": result.gamma, "seed": result.seed}),
    }


def _evaluate_in_context(rows: list[Any], context: Context) -> tuple[Any, int]:
    """The result, and how many captions it used."""
    import numpy as np

    from capscope.metrics.predictor import Skipped
    from capscope.metrics.selection.features import caption_features
    from capscope.metrics.selection.predictor import MAX_ROWS, evaluate_context_predictor

    if not rows:
        return Skipped("no scored image has several captions"), 0
    kept, sizes, labels = zip(*rows, strict=True)
    images = [ImageItem(list(map(stored_caption, captions))) for captions in kept]
    parses = stored_parses(images, context, with_references=False)
    features = [
        caption_features(image.captions, [parses[text] for text in image.texts], size)
        for image, size in zip(images, sizes, strict=True)
    ]
    numbers = np.repeat(np.arange(len(images)), list(map(len, features)))
    result = evaluate_context_predictor(np.concatenate(features), np.concatenate(labels), numbers)
    return result, min(len(numbers), MAX_ROWS)
