"""Everything about an image that does not depend on the other images."""

from collections.abc import Mapping, Sequence

import numpy as np

from capscope.metrics.standard.bleu import bleu_scores, bleu_statistics
from capscope.metrics.standard.meteor import Meteor, meteor_scores
from capscope.metrics.standard.ngrams import Batch
from capscope.metrics.standard.rouge import rouge_l


def image_statistics(
    candidates: Sequence[str], references: Sequence[Sequence[str]], meteor: Meteor
) -> list[dict[str, float]]:
    """Each image's `bleu_1` to `bleu_4`, `rouge_l` and `meteor`, and the terms of a corpus's BLEU and METEOR.

    The keys are always the same: show `meteor` to users as `meteor.name`.
    """
    batch = Batch(candidates, references)
    terms = bleu_statistics(batch) | meteor.statistics(batch)
    return as_rows(bleu_scores(terms) | {"rouge_l": rouge_l(batch), "meteor": meteor_scores(terms)} | terms)


def as_rows(columns: Mapping[str, np.ndarray]) -> list[dict[str, float]]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
