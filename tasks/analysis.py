"""Analysing a shard of captions or of images."""

from functools import lru_cache
from itertools import chain

from capscope.formats.text import normalise
from capscope.metrics.novelty.index import CorpusIndex
from capscope.metrics.overlap import content_words, nearest_references
from capscope.metrics.spice.parser import SceneTuple, parse_captions
from capscope.metrics.spice.scoring import References
from capscope.tasks.plan import Advance, Plan, Row
from capscope.warehouse.parts import lookup

Parses = dict[str, tuple[SceneTuple, ...]]
_open_index = lru_cache(maxsize=1)(CorpusIndex)


def parse_phrases(plan: Plan, rows: list[Row], advance: Advance) -> list[Row]:
    texts = [row["item"] for row in rows]
    return [
        {
            "item": text,
            "normalised": normalise(text),
            "content_words": " ".join(sorted(content_words(text))),
            "tuples": tuples,
        }
        for text, tuples in zip(texts, parse_captions(texts), strict=True)
    ]


def measure_novelty(plan: Plan, rows: list[Row], advance: Advance) -> list[Row]:
    texts = [row["item"] for row in rows]
    index = _open_index(plan.warehouse.index_folder(plan.bases["novelty"]) / "index")
    return [
        {
            "item": text,
            "levenshtein": novelty.levenshtein,
            "nearest_training_caption": novelty.nearest_caption,
            "mso_training": novelty.mso,
            "nearest_training_by_overlap": novelty.nearest_by_overlap,
            "training_count": novelty.frequency,
        }
        for text, novelty in zip(texts, index.query(texts), strict=True)
    ]


def score_images(plan: Plan, rows: list[Row], advance: Advance) -> list[Row]:
    parses = stored_parses(plan, rows)
    results = []
    for row in rows:
        results.append({"item": row["item"], **_score(row["texts"], row["reference_texts"], parses)})
        advance(1)
    return results


def stored_parses(plan: Plan, rows: list[Row]) -> Parses:
    """The tuples of the rows' captions and references, which an earlier stage has committed."""
    texts = {text for row in rows for text in chain(row["texts"], row.get("reference_texts", ()))}
    found = lookup(plan.warehouse, "phrases", plan.bases["phrases"], texts, ["item", "tuples"]).to_pydict()
    if unparsed := len(texts) - len(found["item"]):
        raise LookupError(f"{unparsed} of its captions are in a parsing shard that failed")
    return {
        text: tuple(map(tuple, tuples)) for text, tuples in zip(found["item"], found["tuples"], strict=True)
    }


def pooled_references(texts: list[str], parses: Parses) -> References:
    return References(chain.from_iterable(parses[text] for text in texts))


def _score(texts: list[str], reference_texts: list[str], parses: Parses) -> Row:
    references = pooled_references(reference_texts, parses)
    captions = [parses[text] for text in texts]
    deltas = references.deltas(captions)
    detail = references.detail(list(chain.from_iterable(captions)))
    distinct = [one for tuples, delta in zip(captions, deltas, strict=True) if delta > 0 for one in tuples]
    overlaps = nearest_references(texts, reference_texts)
    return {
        "spice_all": detail.counts.f,
        "spice_distinct": references.counts(distinct).f,
        **{f"spice_{kind}": counts.f for kind, counts in detail.categories.items() if counts is not None},
        "matched_tuples": detail.matched,
        "wrong_tuples": detail.wrong,
        "missed_tuples": detail.missed,
        "caption_scores": [
            {
                "rank": rank,
                "mso_reference": mso,
                "nearest_reference": nearest,
                "spice": references.counts(tuples).f,
                "spice_delta": delta,
            }
            for rank, (tuples, delta, (mso, nearest)) in enumerate(
                zip(captions, deltas, overlaps, strict=True), 1
            )
        ],
    }
