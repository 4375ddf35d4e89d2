"""Indexing the training captions, once for each corpus."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from capscope.formats.records import Rejection
from capscope.formats.storage import replacing
from capscope.tasks.plan import Plan

if TYPE_CHECKING:
    from capscope.metrics.novelty.index import CorpusIndex


def index_corpus(plan: Plan, captions: Iterable[str]) -> tuple["CorpusIndex", list[Rejection], list[str]]:
    """The index, built if the warehouse has none, and the rejections and warnings from reading the corpus."""
    from capscope.metrics.novelty.index import CorpusIndex, build_index

    folder = plan.warehouse.index_folder(plan.bases["novelty"])
    notes_file = folder / "notes.json"

    def reading() -> Iterator[str]:
        yield from captions
        with replacing(notes_file) as temporary:
            temporary.write_text(
                json.dumps([getattr(captions, "rejected", []), getattr(captions, "warnings", [])])
            )

    with plan.warehouse.lock(f"index-{folder.name}"):
        if not (folder / "index").is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            build_index(reading(), folder / "index")
    rejected, warnings = json.loads(notes_file.read_bytes())
    return CorpusIndex(folder / "index"), [Rejection(*row) for row in rejected], warnings
