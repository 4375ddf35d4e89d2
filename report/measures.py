"""The values of single images that the browser shows and sorts by."""

from collections import defaultdict
from collections.abc import Sequence

from capscope.report.compare.side import Side
from capscope.report.reader import Row
from capscope.report.relevance import Kind
from capscope.warehouse.connection import fetch
from capscope.warehouse.work import connect_run

_WORDS = r"len(regexp_extract_all(caption, '\S+'))"
_LABELS = {
    "cider": "CIDEr",
    "spice": "SPICE",
    "bleu_4": "BLEU-4",
    "meteor": "METEOR",
    "meteor_no_paraphrase": "METEOR",
    "rouge_l": "ROUGE-L",
    "claim_f": "Claim F",
    "claim_precision": "Claims supported",
    "claim_recall": "Facts covered",
    "invented_count": "Invented objects",
    "hallucinated_count": "Mentions that CHAIR counts",
    "mention_count": "Objects named",
    "image_match": "Match with the pixels",
    "ref_image_match": "Match with pixels and references",
    "levenshtein": "Edits from training",
    "mso_training": "Words shared with training",
    "mso_reference": "Words shared with a reference",
    "words": "Words",
    "spice_all": "SPICE of all",
    "spice_distinct": "SPICE of the distinct",
    "spice_selected": "SPICE of the selected",
    "caption_count": "Captions",
    "score": "Model's score",
}
_OF_SETS = {
    *("caption_count", "spice_all", "spice_delta", "spice_distinct", "spice_selected", "spice_oracle"),
    *("distinct_count", "distinct_ratio", "selected_count", "oracle_count"),
    *("is_distinct", "is_selected", "is_oracle"),
}
_OWN = {"words": ("captions", _WORDS), "score": ("captions", "case when rank = 1 then score end")}
_OWN_MEANINGS = {"words": "The length of a caption.", "score": "The model's score of its first caption."}
# Beside a run's text; the others show when the images are sorted by them.
SHOWN: dict[Kind, list[str]] = {
    "single": ["cider", "spice", "image_match"],
    "paragraph": ["claim_precision", "claim_recall", "image_match", "words"],
    "dense": ["spice_all", "spice_distinct", "spice_selected"],
}


def image_measures(side: Side, image_ids: list[str], kind: Kind) -> dict[str, Row]:
    """By image. A caption's column gives its mean."""
    sources = {name: (view, f'"{name}"') for name, view in side.measures().items()} | _OWN
    columns = defaultdict(list)
    for name, (view, value) in sources.items():
        if kind == "dense" or name not in _OF_SETS:
            columns[view].append(f'round(avg(({value})::double), 6) as "{name}"')
    queries = [f"select image_id, {', '.join(each)} from {view} group by 1" for view, each in columns.items()]
    values: dict[str, Row] = {image: {} for image in image_ids}
    with connect_run(side.snapshot, *queries, image_ids=image_ids) as connection:
        for row in (row for query in queries for row in fetch(connection, query)):
            values[row.pop("image_id")] |= {name: one for name, one in row.items() if _is_number(one)}
    for image in values.keys() & side.shared_cider.keys():
        values[image]["cider"] = round(side.shared_cider[image], 6)
    return values


def described(sides: Sequence[Side], names: set[str]) -> list[Row]:
    declared = [one for side in sides for one in side.snapshot.catalogue.declarations.values()]
    meanings = {column.name: column.meaning for one in declared for column in one.columns} | _OWN_MEANINGS
    meanings |= {
        name: one.meaning for side in sides for name, one in side.findings.items() if name in _LABELS
    }
    order = [*(name for name in _LABELS if name in names), *sorted(names - _LABELS.keys())]
    return [{"name": name, "label": label_of(name), "meaning": meanings.get(name, "")} for name in order]


def label_of(measure: str) -> str:
    return _LABELS.get(measure, measure)


def _is_number(value: float | None) -> bool:
    return value is not None and abs(value) < float("inf")
