"""coco-caption's `imgToEval` and CHAIR's results. No score beside a caption is its confidence."""

from typing import Any

from capscope.formats.readers.reading import Reading, Roles


def fits(names: frozenset[str]) -> bool:
    return "caption" in names and bool(names & {"bleu1", "bleu4", "cider", "mscocogeneratedwords"})


def roles(record: dict[str, Any], reading: Reading) -> Roles:
    return {"score": ""}
