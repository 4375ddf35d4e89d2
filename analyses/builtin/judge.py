"""Which sentences are false, by a model that looks at the photo."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from capscope.analyses.base import Context, ImageItem, Row
from capscope.analyses.builtin.claims import MOST_CAPTIONS
from capscope.analyses.builtin.judge_findings import FINDINGS
from capscope.analyses.builtin.judge_options import UsesJudge
from capscope.analyses.declaration import Column
from capscope.base.storage import hash_value
from capscope.formats.sentences import SENTENCES_SIGNATURE
from capscope.metrics.claims import CLAIMS_SIGNATURE
from capscope.metrics.statements import STATEMENTS_SIGNATURE

if TYPE_CHECKING:
    from capscope.models.judging.asking import Case, Text
    from capscope.models.judging.captions import Brief, CaptionVerdict, SentenceVerdict

_VERDICT = "p_true double, is_false boolean"
_CLAIM = "rank integer, sentence_number integer, claim varchar[]"
_EVEN_ODDS = 0.5
_OF_THE_SHIPPED = (
    "; that is for long descriptions, and true short sentences are marked at least twice as often"
)


class JudgeAnalysis(UsesJudge):
    """An image's sentences and claims against its photo, by a model that is asked yes or no."""

    name, level, topic, is_default, needs = "judge", "image", "The judge", False, ("images",)
    offer = "add --judge to learn which sentences are false, from the photos alone"
    activity = "judge the sentences"
    findings = FINDINGS
    columns = (
        Column("p_true", float, "The judge's probability that a sentence is true; of several, their mean.",
            per_caption=True, label="Judge's belief"),
        Column("is_false", bool, "Whether the judge marks any of its sentences false. Null without a "
            "verdict, and for a judge that has no threshold.", per_caption=True, label="Judged false"),
        Column("vqa_score", float, "VQAScore of the whole caption, by the judge.", per_caption=True,
            label="VQAScore"),
        Column("true_claim_count", int, "The different claims of its ten best captions that the judge finds "
            "more likely true than false.", label="True claims"),
        Column("judge_refusal", str, "Why the judge refused a text of this image, if it did."),
        *(Column(name, kind, meaning, shown=False, per_caption=name == "sentence_verdicts")
            for name, kind, meaning in (
            ("sentence_verdicts", f"struct({_VERDICT})[]", "The verdict on each of its sentences."),
            ("claim_verdicts", f"struct({_CLAIM}, {_VERDICT})[]", "The verdict on each claim."),
            ("is_readable", bool, "Whether the photo could be read."),
            ("verdict_count", int, "Its sentences that have a verdict."),
            ("false_count", int, "Those that are marked false; null without a threshold."),
            ("opinion_count", int, "Its sentences that are opinion, or talk about the picture."),
            ("unclear_count", int, "Texts to which the reply was neither yes nor no."),
            ("refused_count", int, "Texts that the judge refused."),
            ("unasked_count", int, "Texts that the judge could not be asked about."),
        )),
    )  # fmt: skip

    def prepare(self) -> None:
        self.calibration  # noqa: B018 (refuses a wrong file before anything is fetched)
        super().prepare()
        model = self.asked_model()
        self.uses_gpu, self.seconds_per_image = model.uses_gpu, model.seconds_per_image
        self.shard_size = model.shard_size

    def signature(self) -> str:
        model, name = self.asked_model(), self.judge_name
        name = (
            f"hf:{Path(model.spec).name}" if Path(model.spec).is_absolute() and not model.is_served else name
        )
        kinds = [self.calibration.threshold(is_box=one) for one in (False, True)] if self.calibration else []
        threshold = "/".join(f"{one:.6g}" for one in kinds) or "none"
        asked = hash_value([model.journal_key(), model.wordings("")])
        return (
            f"judge:{self.version}|model:{name}@{asked[:12]}|threshold:{threshold}|{STATEMENTS_SIGNATURE}|"
            f"{CLAIMS_SIGNATURE}|{SENTENCES_SIGNATURE}|{self.spice_signature()}"
        )

    def standing_note(self) -> str:
        if self.calibration:
            return self.calibration.trust() + ("" if self.judge_calibration else _OF_THE_SHIPPED)
        return (
            "this judge has no threshold, so it gives probabilities and no marks: `capscope train judge` "
            "fits one, for --judge-calibration"
        )

    def compute(self, items: list[ImageItem], context: Context) -> Iterator[Row]:
        from capscope.models.judging.asking import judged

        brief = self.brief(items)
        heard = judged(self.asked_model(), brief.cases, context.journal, lambda: context.device)
        return (self._row(case, brief.verdicts(place)) for place, case in enumerate(heard))

    def brief(self, items: Sequence[ImageItem]) -> "Brief":
        from capscope.metrics.spice.parser import SHIPPED, load_parser
        from capscope.models.judging.captions import Brief, Pictured

        images = [
            Pictured(one.photo_key or "", one.photo, one.captions, MOST_CAPTIONS, True) for one in items
        ]
        return Brief(images, load_parser(self.parser or SHIPPED))

    def _row(self, case: "Case", captions: list["CaptionVerdict"]) -> Row:
        if not case.is_readable:
            return {"is_readable": False} | {
                one.name: [None] * len(captions) for one in self.columns if one.per_caption
            }
        verdicts = [[self._verdict(one, own.is_of_box) for one in own.sentences] for own in captions]
        chances = [[chance for chance, _ in own if chance is not None] for own in verdicts]
        marks = [[mark for _, mark in own] for own in verdicts]
        claims = [
            (rank, number, claim, chance, _is_at_fault(chance, marks[rank - 1][number - 1]))
            for rank, caption in enumerate(captions, 1)
            for number, sentence in enumerate(caption.sentences, 1)
            for claim, chance in sentence.claims.items()
        ]
        true_claims = {claim for _, _, claim, chance, _ in claims if (chance or 0) > _EVEN_ODDS}
        is_unanswered = bool(case.texts) and not any(case.verdicts.values())
        return {
            "p_true": [fmean(own) if own else None for own in chances],
            "is_false": list(map(_is_any_false, captions, marks)),
            "vqa_score": [caption.vqa_score for caption in captions],
            "sentence_verdicts": verdicts,
            "claim_verdicts": claims,
            "true_claim_count": None if is_unanswered else len(true_claims),
            "is_readable": True,
            "verdict_count": sum(map(len, chances)),
            "false_count": sum(own.count(True) for own in marks) if self.calibration else None,
            "opinion_count": sum(one.is_opinion for caption in captions for one in caption.sentences),
            "unclear_count": _count(text for text, one in case.verdicts.items() if not one),
            "refused_count": _count(case.refusals),
            "judge_refusal": next(iter(case.refusals.values()), None),
            "unasked_count": _count({*case.texts} - case.verdicts.keys() - case.refusals.keys()),
        }

    def _verdict(self, sentence: "SentenceVerdict", is_box: bool) -> tuple[float | None, bool | None]:
        threshold = self.calibration.threshold(is_box=is_box) if self.calibration else None
        p_true = sentence.p_true(threshold)
        return p_true, None if p_true is None or threshold is None else p_true < threshold


def _is_any_false(caption: "CaptionVerdict", marks: list[bool | None]) -> bool | None:
    """A caption is not called free of false sentences while one of them lacks its verdict."""
    asserted = [mark for one, mark in zip(caption.sentences, marks, strict=True) if not one.is_opinion]
    return True if any(asserted) else None if None in asserted or not asserted else False


def _count(texts: Iterable["Text"]) -> int:
    """A caption of one sentence is asked about as both."""
    return len({(text.text, text.box) for text in texts})


def _is_at_fault(of_claim: float | None, is_sentence_false: bool | None) -> bool | None:
    """A claim alone is judged less well than its sentence, so it is blamed only in a false one."""
    if of_claim is None or is_sentence_false is None:
        return None
    return is_sentence_false and of_claim < _EVEN_ODDS
