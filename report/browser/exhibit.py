"""The image of the first screen: one with a photo, that shows the surest kind of error that the runs have."""

from collections.abc import Mapping, Sequence

from capscope.formats.sentences import sentence_spans
from capscope.report.reader import Row

# The surest first. The words that a judge denies are marked within the sentence that it doubts.
_KINDS = ("invented", "false", "mismatch", "unreferenced", "before", "defects", "unsupported")
_WORDS_OF = {"false": "fault"}
_MARKS = {"invented", "false", "fault", "mismatch", "unreferenced", "removed"}
_MOST_PHRASES, _MOST_SENTENCES, _MOST_CHARACTERS = 4, 2, 240
_TIDY_COUNT = 3  # of marks; more would not be taken in at a glance


def appeal(places: Sequence[int], entry: Row) -> tuple:
    """The higher, the better it serves to quote the runs in these places."""
    runs = [entry["runs"][place] for place in places]
    kind = _surest_kind(runs)
    marks = [len(_telling(one.get("marks", ()), kind)) for one in _having(runs, kind)]
    return (
        bool(entry["photo"]),
        all(run["captions"] for run in runs),
        -_KINDS.index(kind) if kind else -len(_KINDS),
        sum(bool(_having([run], _WORDS_OF.get(kind, kind))) for run in runs),
        min(sum(marks), _TIDY_COUNT),
        bool(entry["frame"]) and entry["frame"][0] >= entry["frame"][1],
        entry["group"] != "named",  # the page shows such a one elsewhere
    )


def exhibit_of(entry: Row, quoted: Mapping[int, str]) -> Row:
    """Each run's text is cut down to what has the marks. `quoted` has the runs' kinds, by their places."""
    runs = [entry["runs"][place] for place in quoted]
    kind, said = _surest_kind(runs), []
    for run, kind_of_run in zip(runs, quoted.values(), strict=True):
        captions = _having([run], kind) or run["captions"]
        different = list({one["text"]: one for one in reversed(captions)}.values())[::-1]
        said.append(
            [_excerpt(one, kind) for one in different[: _MOST_PHRASES if kind_of_run == "dense" else 1]]
        )
    marks = {mark[2] for run in said for one in run for mark in one["marks"]}
    reasons = {one["reason"].removeprefix("removed: ") for one in _having(runs, "before")}
    return {
        "id": entry["id"],
        "kind": kind,
        "marks": sorted(marks),
        "reasons": sorted(reasons),
        "runs": said,
        "places": list(quoted),
    }


def _surest_kind(runs: Sequence[Row]) -> str:
    return next((kind for kind in _KINDS if _having(runs, kind)), "")


def _having(runs: Sequence[Row], kind: str) -> list[Row]:
    return [caption for run in runs for caption in run["captions"] if caption.get(kind)]


def _telling(marks: Sequence[list], kind: str) -> list[list]:
    return [mark for mark in marks if mark[2] == _WORDS_OF.get(kind, kind)]


def _excerpt(caption: Row, kind: str) -> Row:
    whole = caption.get("before", caption) if kind == "before" else caption
    text, marks = whole["text"], [mark for mark in whole.get("marks", ()) if mark[2] in {*_MARKS, kind}]
    spans = [(0, len(text))]
    if len(text) > _MOST_CHARACTERS:
        spans = sentence_spans(text) or spans
        telling = _telling(marks, kind) or marks
        having = [span for span in spans if any(span[0] <= mark[0] < span[1] for mark in telling)]
        # A defect has no place of its own, and most lie at the end.
        spans = having[:_MOST_SENTENCES] or spans[:1] + spans[1:][-1:] * (kind == "defects")
        if sum(end - start for start, end in spans) > _MOST_CHARACTERS * (1 if having else 1.5):
            spans = [_around(spans[0], [mark[0] for mark in telling])]
    shown, moved, reached = "", [], 0
    for start, end in spans:
        shown += (
            (" … " if text[reached:start].strip() else " ") if shown else "… " * bool(text[:start].strip())
        )
        shift = len(shown) - start
        moved += [
            [max(first, start) + shift, min(last, end) + shift, *rest]
            for first, last, *rest in marks
            if first < end and start < last
        ]
        shown, reached = shown + text[start:end], end
    shown += " …" * bool(text[reached:].strip())
    own = {key: caption[key] for key in ("rank", "box", *["defects"] * (kind == "defects")) if key in caption}
    return own | {"text": shown, "marks": moved}


def _around(span: tuple[int, int], places: list[int]) -> tuple[int, int]:
    """As much of a long sentence as there is room for, with its first mark."""
    first = min((place for place in places if span[0] <= place < span[1]), default=span[0])
    start = max(span[0], min(first - _MOST_CHARACTERS // 2, span[1] - _MOST_CHARACTERS))
    return start, min(span[1], start + _MOST_CHARACTERS)
