"""What kind of output a run holds, and which figures mean something for that kind."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

Kind = Literal["dense", "paragraph", "single"]
KIND_QUERY = r"""
select case
    when count(box_frame) > 0 or avg(caption_count) >= 1.5 then 'dense'
    when avg(len(regexp_extract_all(best_caption, '\S+'))) >= 25 then 'paragraph'
    else 'single'
end
from staging.stg_images
"""
THESIS_TOPICS = {
    "Novelty",
    "Overlap",
    "SPICE",
    "SPICE by kind",
    "Distinct set",
    "Selection",
    "Predictor",
    "Sentences",
}

OF_PREDICTORS = {"svm", "context"}  # entries of `runs.skipped`
# Outside the thesis's own section, its terms are put in plain words.
PLAIN_LABELS = {
    "distance_0_percent": "Copied from training",
    "spice_all_mean": "SPICE of all captions",
    "redundant_percent": "Repeats",
}

_STANDARD = "bleu_4 meteor meteor_no_paraphrase rouge_l cider spice"
_TRUTH = "chair_s chair_i chair_s_corrected object_recall image_match ref_image_match"
# The columns of a table that the user has not chosen them for.
_HEADLINES: dict[Kind, str] = {
    "single": f"{_STANDARD} {_TRUTH} distance_0_percent words_per_caption",
    "paragraph": f"claim_precision claim_recall claim_f {_TRUTH} meteor meteor_no_paraphrase spice "
    "words_per_caption",
    "dense": "dense_map_percent dense_map_no_paraphrase_percent spice_all_mean spice_selected_mean cider "
    f"{_TRUTH} distance_0_percent redundant_percent captions_per_image",
}
# What "best" goes by: the first finding that the runs have, with the images' own values of it.
_MERITS: dict[Kind, dict[str, str]] = {
    "single": {"cider": "cider"},
    "paragraph": {"claim_f": "claim_f", "spice": "spice"},
    "dense": {"spice_all_mean": "spice_all"},
}
# They were checked against people's ratings of single sentences. Of longer texts they rank no run.
OF_SINGLE_SENTENCES = {"image_match", "ref_image_match", "probably_wrong_percent"}
_TOPICS_OF_SETS = {"Distinct set", "Selection", "Predictor"}
# With one caption an image these are constant, or repeat SPICE.
_OF_SETS = {
    "captions_per_image",
    "repeated_percent",
    "redundant_percent",
    "spice_all_mean",
    "spice_caption_mean",
}


def leading_kind(kinds: Collection[Kind]) -> Kind:
    """A table is laid out for the longest kind of output in it."""
    return "dense" if "dense" in kinds else "paragraph" if "paragraph" in kinds else "single"


def headlines(kinds: Collection[Kind]) -> list[str]:
    names = _HEADLINES[leading_kind(kinds)].split()
    return list(dict.fromkeys([*names, *(_STANDARD.split() if "single" in kinds else ())]))


def merits(kind: Kind) -> dict[str, str]:
    return _MERITS[kind] | ({} if kind == "paragraph" else {"image_match": "image_match"})


def means_something(finding: Mapping[str, Any], kind: Kind) -> bool:
    """Of a row of the view `findings`."""
    if finding["topic"] == "Sentences":
        return kind == "paragraph"
    if finding["finding"] == "probably_wrong_percent":
        return kind == "single"
    if kind == "paragraph" and finding["topic"] == "Novelty":  # no training caption is a paragraph
        return False
    return kind == "dense" or (finding["topic"] not in _TOPICS_OF_SETS and finding["finding"] not in _OF_SETS)
