"""What the browser marks in a caption. Places count code points, and ends are exclusive."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import Levenshtein

from capscope.formats.text import words
from capscope.report.reader import Row

_WORD = re.compile(r"\w+")
_MOST_EDITED_WORDS = 60
_ABSENT = ("invented", "unreferenced")  # by object labels; by the references alone


def marked(caption: Row) -> Row:
    """The caption's `mentions`, `sentences` and `claims` as the page needs them."""
    text, sentences = caption["text"], caption.pop("sentences") or []
    mentions, claims = caption.pop("mentions") or [], caption.pop("claims") or []
    spans = {one["number"]: (one["start"], one["end"]) for one in sentences}
    marks = [[one["start"], one["end"], one["kind"], one["object"]] for one in mentions]
    false = [one for one in sentences if one["false"]]
    marks += [[one["start"], one["end"], "false", f"{one['belief']:.2f}"] for one in false]
    faulted = {"unsupported": [one for one in claims if one["unsupported"]], "fault": _at_fault(claims)}
    for kind, one in ((kind, one) for kind, own in faulted.items() for one in own):
        places = _places(one["claim"], text, *spans.get(one["number"], (0, len(text))))
        marks += [[start, end, kind, " · ".join(one["claim"])] for start, end in places]
    # A stored run may have a verdict on a box or a paragraph, where the threshold was never checked.
    is_mismatch = bool(caption["mismatch"] and len(sentences) == 1 and not caption["box"])
    marks += [[0, len(text), "mismatch", ""]] * is_mismatch
    nearest = [(text, caption.pop("training"), caption.pop("distance"))]
    if len(sentences) > 1:
        nearest = [(text[one["start"] : one["end"]], one["training"], one["distance"]) for one in sentences]
    return caption | {
        "marks": marks,
        **{
            kind: list(dict.fromkeys(one["object"] for one in mentions if one["kind"] == kind))
            for kind in _ABSENT
        },
        **{
            kind: list(dict.fromkeys(" · ".join(one["claim"]) for one in own))
            for kind, own in faulted.items()
        },
        "false": bool(false),
        "mismatch": is_mismatch,
        "edits": [[distance, word_edits(old, new)] for new, old, distance in nearest if old is not None],
    }


def _at_fault(claims: list[Row]) -> list[Row]:
    """Whatever is said of an object that is not there is false too, and adds nothing."""
    false = [one for one in claims if one["false"]]
    absent = {(one["number"], *one["claim"]) for one in false if len(one["claim"]) == 1}
    return [
        one
        for one in false
        if len(one["claim"]) == 1 or absent.isdisjoint((one["number"], noun) for noun in one["claim"][::2])
    ]


def word_edits(training: str, caption: str) -> list[list[str]]:
    """The fewest steps from one to the other, as runs of words kept (=), removed (-) or added (+)."""
    old, new = words(training), words(caption)
    if len(new) > _MOST_EDITED_WORDS:  # nearly every word would be marked
        return [["=", " ".join(old)]]
    steps = []
    for step, old_start, old_end, new_start, new_end in Levenshtein.opcodes(old, new):
        if old_end > old_start:
            steps.append(["=" if step == "equal" else "-", " ".join(old[old_start:old_end])])
        if new_end > new_start and step != "equal":
            steps.append(["+", " ".join(new[new_start:new_end])])
    return steps


def _places(claim: Sequence[str], text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The word that makes the claim: its object, or else its attribute or relation, nearest its subject.

    A claim holds base forms and no places, so one whose word cannot be found is listed but not marked.
    """
    found = [(match.span(), _stem(match[0])) for match in _WORD.finditer(text, start, end)]
    subject, said = ([_stem(word) for word in _WORD.findall(term)] for term in (claim[0], claim[:2][-1]))
    anchors = [span[0] for span, stem in found if stem in subject] or [start]
    for wanted in said:
        if spans := [span for span, stem in found if stem == wanted]:
            yield min(spans, key=lambda span: min(abs(span[0] - anchor) for anchor in anchors))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return str(_stemmer().stemWord(word.lower()))


@cache
def _stemmer() -> Any:
    import snowballstemmer

    return snowballstemmer.stemmer("english")
