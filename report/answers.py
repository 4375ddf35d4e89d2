"""A run's findings as plain sentences, for the end of a run in the terminal and the top of the report."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from capscope.base.wording import counted, format_value, listed
from capscope.report.relevance import OF_PREDICTORS, Kind

Findings = Mapping[str, Mapping[str, Any]]
_FEW_IMAGES = 100


class Question(NamedTuple):
    """`statements` are by finding, the most telling first. `{}` stands for its value."""

    title: str
    needs: str
    statements: dict[str, str]


class Answer(NamedTuple):
    """`figure` is the first sentence's, to be set large. Without sentences, `needs` says what is lacking."""

    title: str
    figure: str
    label: str
    sentences: list[str]
    needs: str


_GOOD: dict[Kind, dict[str, str]] = {
    "single": {
        "cider": "CIDEr, the agreement with the references' wording, is {}.",
        "spice": "SPICE, the agreement with their facts, is {} out of 1.",
    },
    "paragraph": {
        "claim_recall": "The descriptions cover {%} of the facts in the references.",
        "object_recall": "They name {%} of the objects in the images.",
        "spice": "SPICE, the agreement with the references' facts, is {} out of 1.",
    },
    "dense": {
        "spice_all_mean": "SPICE, the agreement with the references' facts, is {} for all of an image's "
        "captions.",
        "spice_selected_mean": "It is {} for the few that capscope selects without seeing the references.",
        "dense_map_percent": "Boxes and captions together reach a mean average precision of {}.",
    },
}
_MATCH = {
    "image_match": "The match with the photos, which says what a text is about and not if it is true, is {}."
}
_INVENTED = {"chair_s_corrected": "{%} of the captions name an object that is not in the image."}
_MISMATCHED = {"probably_wrong_percent": "{} of the captions are probably not about their photo."}
_TRUE = {
    "claim_precision": "The references support {%} of the claims made, though they leave much unsaid.",
    "chair_s_corrected_references_only": "{%} of the captions name an object that is not in the references; "
    "--objects tells how many of those are really absent.",
    "chair_s": "CHAIRs, as published, is {%}; it also counts denials and the colour orange.",
}
_UNCONFIRMED = {"spice_0_percent": "{} of the captions state nothing that a reference confirms."}
_COPIED = {
    "distance_0_percent": "{} of the captions repeat a training caption word for word{thesis}.",
    "distance_1_percent": "Another {} are one word away from one.",
}
_COPIED_SENTENCES = {
    "sentence_distance_0_percent": "{} of the sentences repeat a training caption word for word.",
    "sentence_distance_1_percent": "Another {} are one word away from one.",
}
_WORDS = {
    "words_used": "The captions use {} different words.",
    "words_per_caption": "Each has {} on average.",
}
_REPEATS: dict[Kind, dict[str, str]] = {
    "single": {},
    "paragraph": {"repeated_sentences_percent": "{} of the sentences repeat an earlier one of their text."},
    "dense": {"redundant_percent": "{} repeat another caption of their image in the same or like words."},
}
_LABELS = {
    "cider": "CIDEr",
    "spice": "SPICE",
    "spice_all_mean": "SPICE",
    "claim_recall": "of facts covered",
    "image_match": "match with the photos",
    "chair_s_corrected": "invent an object",
    "probably_wrong_percent": "probably off the photo",
    "claim_precision": "of claims supported",
    "spice_0_percent": "unconfirmed",
    "distance_0_percent": "copied",
    "sentence_distance_0_percent": "of sentences copied",
    "words_used": "different words",
}


def questions(kind: Kind) -> list[Question]:
    copied = _COPIED_SENTENCES if kind == "paragraph" else _COPIED
    mismatched = _MISMATCHED if kind == "single" else {}
    return [
        Question("How good", "--references", _GOOD[kind] | _MATCH),
        Question("How true", "--references or --objects", _INVENTED | mismatched | _TRUE | _UNCONFIRMED),
        Question("How copied", "--training-captions", copied),
        Question("How varied", "captions", _WORDS | _REPEATS[kind]),
    ]


def answers(findings: Findings, kind: Kind) -> Iterator[Answer]:
    """`findings` has the rows of that view which have a value."""
    for title, needs, statements in questions(kind):
        rows = [findings[name] for name in statements if name in findings]
        sentences = [_sentence(statements[row["finding"]], row, kind) for row in rows]
        figure = worded(statements[rows[0]["finding"]], rows[0]["value"], rows[0]["unit"]) if rows else ""
        yield Answer(title, figure, short_label(rows[0]) if rows else "", sentences[:3], needs)


def skipped_notes(skipped: Mapping[str, str], *, with_predictors: bool) -> list[str]:
    """The reason for a missing input names that input itself."""
    return [
        f"skipped{'' if name in ('training', 'references') else f' {name}'}: {reason}"
        for name, reason in skipped.items()
        if with_predictors or name not in OF_PREDICTORS
    ]


def doubts(kind: Kind, scored_count: int) -> Iterator[str]:
    if 0 < scored_count < _FEW_IMAGES:
        yield f"with only {counted(scored_count, 'image')} scored, the figures are rough" + (
            ", and CIDEr is not comparable with published scores" if kind == "single" else ""
        )


def worded(statement: str, value: float, unit: str) -> str:
    if "{%}" in statement:
        return format_value(100 * value, "%")
    return f"{value:.1f}" if unit == "count" and value != round(value) else format_value(value, unit)


def short_label(row: Mapping[str, Any]) -> str:
    return _LABELS.get(row["finding"], row["label"])


def ranged(statement: str, values: Mapping[str, float], unit: str) -> str:
    """The statement of several runs, with the lowest and the highest named."""
    ends = dict.fromkeys(pick(values, key=lambda run: values[run]) for pick in (min, max))
    figures = [worded(statement, values[run], unit) for run in ends]
    if len({*figures}) == 1:
        where = "" if len(values) > 1 else f" ({listed(values)})"
        return _filled(statement, figures[0] + where)
    return _filled(
        statement, " to ".join(f"{figure} ({run})" for figure, run in zip(figures, ends, strict=True))
    )


def _sentence(statement: str, row: Mapping[str, Any], kind: Kind) -> str:
    published = f" (DenseCap in the thesis: {row['published_as']})" if kind == "dense" else ""
    return _filled(statement.replace("{thesis}", published), worded(statement, row["value"], row["unit"]))


def _filled(statement: str, figure: str) -> str:
    return statement.replace("{thesis}", "").replace("{%}", "{}").replace("{}", figure)
