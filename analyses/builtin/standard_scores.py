"""BLEU, ROUGE-L and METEOR of each image's best caption."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from capscope.analyses.base import Analysis, Context, ImageItem, Row
from capscope.analyses.declaration import Column
from capscope.analyses.finding import Finding, Kind
from capscope.base.options import option
from capscope.metrics.standard.signatures import find_paraphrases, statistics_signature

if TYPE_CHECKING:
    from capscope.metrics.standard.meteor import Meteor

_ORDERS = (1, 2, 3, 4)
_stored = partial(Column, shown=False)  # the view `image_scores` has them


def score_finding(name: str, label: str, meaning: str, formula: str = "", **more: Any) -> Finding:
    """A column of `image_scores`, over the run."""
    return Finding(name, label, meaning, formula, better="higher", topic="Standard scores",
        source="image_scores", of_captions="best", question="good", measure=name, **more)  # fmt: skip


def _bleu(order: int, meaning: str) -> Finding:
    """The tiny terms are pycocoevalcap's, and decide BLEU where an order has no match."""
    brevity = "exp(least(0, 1 - (sum(bleu_reference_length) + 1e-9) / (sum(bleu_candidate_length) + 1e-15)))"
    precisions = [f"(sum(bleu_matches_{n}) + 1e-15) / (sum(bleu_ngrams_{n}) + 1e-9)" for n in _ORDERS[:order]]
    formula = f"{brevity} * ({' * '.join(precisions)}) ^ (1 / {order})"
    headline: tuple[Kind, ...] = ("single",) if order == 4 else ()
    return score_finding(f"bleu_{order}", f"BLEU-{order}", meaning, formula, headline=headline)


def _meteor(name: str, label: str, meaning: str) -> Finding:
    precision = "(sum(meteor_candidate_matched_weight) / sum(meteor_candidate_weight))"
    recall = "(sum(meteor_reference_matched_weight) / sum(meteor_reference_weight))"
    penalty = "0.6 * (sum(meteor_chunks) / sum(meteor_matched_words)) ^ 0.2"
    score = f"{precision} * {recall} / (0.85 * {precision} + 0.15 * {recall}) * (1 - {penalty})"
    formula = f"if(count({name}) > 0, if(sum(meteor_matched_words) = 0, 0, {score}), null)"
    return score_finding(name, label, meaning, formula, headline=("single", "paragraph"))


def best_text(image: ImageItem) -> str:
    """An image that kept no caption scores as an empty one."""
    return image.captions[0].text if image.captions else ""


class UsesMeteor(Analysis):
    paraphrases: Path | None = option(
        None, "METEOR's paraphrase table. By default the meteor extra's.", metavar="FILE"
    )

    def prepare(self) -> None:
        self.paraphrases = find_paraphrases(self.paraphrases)

    @cached_property
    def meteor(self) -> "Meteor":
        from capscope.metrics.standard.meteor import Meteor

        return Meteor(self.paraphrases)


class StandardScores(UsesMeteor):
    """An image's best caption under BLEU, ROUGE-L and METEOR, with their additive statistics."""

    name, level, needs, reads = "standard_scores", "image", ("references",), "best"
    signed_as = ("standard",)
    shard_name, activity, shard_size = "standard", "score with BLEU and METEOR", 5_000
    columns = (
        *(_stored(f"bleu_{n}", float, f"BLEU-{n}.") for n in _ORDERS),
        _stored("rouge_l", float, "ROUGE-L."),
        _stored("meteor", float, "METEOR 1.5; in the views, null without the paraphrase table."),
        _stored("has_paraphrases", bool, "Whether METEOR had its paraphrase table."),
        _stored("bleu_candidate_length", "integer", "Tokens in the caption."),
        _stored("bleu_reference_length", "integer", "Tokens in the reference closest in length."),
        *(_stored(f"bleu_matches_{n}", "integer", f"Clipped matches among its {n}-grams.") for n in _ORDERS),
        *(_stored(f"bleu_ngrams_{n}", "integer", f"The caption's {n}-grams.") for n in _ORDERS),
        _stored("meteor_candidate_weight", float, "Its length, content words weighing more than others."),
        _stored("meteor_reference_weight", float, "The best reference's length, weighted likewise."),
        _stored("meteor_candidate_matched_weight", float, "The weight of the caption's aligned words."),
        _stored("meteor_reference_matched_weight", float, "The weight of the reference's aligned words."),
        _stored("meteor_matched_words", float, "Aligned words, the mean of both sides."),
        _stored("meteor_chunks", "integer", "Runs of aligned words in the same order."),
    )
    findings = (
        _bleu(1, "Word precision of each image's best caption, with a penalty for brevity."),
        _bleu(2, "Precision of up to two words in a row, of each image's best caption."),
        _bleu(3, "Precision of up to three words in a row, of each image's best caption."),
        _bleu(4, "Precision of up to four words in a row, of each image's best caption."),
        _meteor("meteor", "METEOR",
            "Alignment of each image's best caption with a reference, allowing stems, synonyms and "
            "paraphrases."),
        _meteor("meteor_no_paraphrase", "METEOR without paraphrases",
            "Of each image's best caption. Lower than the METEOR in papers, which needs the paraphrase "
            "table."),
        score_finding("rouge_l", "ROUGE-L",
            "The longest common subsequence of each image's best caption and a reference.",
            headline=("single",)),
    )  # fmt: skip

    def signature(self) -> dict[str, str]:
        return {"standard": statistics_signature(self.paraphrases)}

    @classmethod
    def bearing_on(cls, finding: str, signature: str) -> str:
        return signature if finding.startswith("meteor") else signature.partition("|meteor")[0]

    def compute(self, items: list[ImageItem], context: Context) -> Iterator[Row]:
        from capscope.metrics.standard.statistics import image_statistics

        references = [image.reference_texts for image in items]
        for found in image_statistics(list(map(best_text, items)), references, self.meteor):
            yield {"has_paraphrases": self.paraphrases is not None, **found}
