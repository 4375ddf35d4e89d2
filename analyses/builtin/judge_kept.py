"""The judge's row for what `curate` has kept of an image's captions, without asking it again."""

from collections.abc import Sequence
from statistics import fmean

from capscope.analyses.base import Row
from capscope.analyses.builtin.claims import MOST_CAPTIONS
from capscope.analyses.declaration import CAPTION_LIST

NOTE = (
    "the judge's verdicts are those by which these captions were chosen, so they flatter this run: "
    "give `curate` another --judge to measure it"
)


def kept_row(row: Row | None, kept: Sequence[tuple[int, list[int] | None]]) -> Row:
    """`kept` has each caption's former rank, and the sentences that are left of it if it was trimmed."""
    if not row or not row["is_readable"]:
        unjudged = [{"rank": rank} for rank, _ in enumerate(kept, 1)]
        return {"is_readable": row and row["is_readable"], CAPTION_LIST: unjudged}
    captions, claims = [], []
    for rank, (former, sentences) in enumerate(kept, 1):
        caption = row[CAPTION_LIST][former - 1] | {"rank": rank}
        numbers = sentences or range(1, len(caption["sentence_verdicts"]) + 1)
        captions.append(_trimmed(caption, sentences) if sentences else caption)
        claims += [
            claim | {"rank": rank, "sentence_number": numbers.index(claim["sentence_number"]) + 1}
            for claim in row["claim_verdicts"]
            if claim["rank"] == former and claim["sentence_number"] in numbers
        ]
    verdicts = [one for caption in captions for one in caption["sentence_verdicts"]]
    count = sum(one["p_true"] is not None for one in verdicts)
    # Only an image's ten best captions were asked about claim by claim.
    has_claims = row["true_claim_count"] is not None and all(
        n <= MOST_CAPTIONS for n, _ in kept[:MOST_CAPTIONS]
    )
    true_claims = {tuple(one["claim"]) for one in claims if (one["p_true"] or 0) > 0.5}
    return {
        CAPTION_LIST: captions,
        "claim_verdicts": claims,
        "is_readable": True,
        "true_claim_count": len(true_claims) if has_claims else None,
        "verdict_count": count,
        "false_count": None if row["false_count"] is None else sum(bool(one["is_false"]) for one in verdicts),
        "opinion_count": min(row["opinion_count"], len(verdicts) - count),
    }


def _trimmed(caption: Row, sentences: list[int]) -> Row:
    """It has no VQAScore, which is of a whole caption."""
    verdicts = [caption["sentence_verdicts"][number - 1] for number in sentences]
    chances = [one["p_true"] for one in verdicts if one["p_true"] is not None]
    marks = [one["is_false"] for one in verdicts if one["is_false"] is not None]
    return {
        "rank": caption["rank"],
        "p_true": fmean(chances) if chances else None,
        "is_false": any(marks) if marks else None,
        "sentence_verdicts": verdicts,
    }
