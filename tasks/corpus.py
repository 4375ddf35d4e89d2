"""Indexing the training captions, once for each corpus."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from capscope.base.storage import current_hash, hash_value, replacing
from capscope.formats.records import Rejection
from capscope.tasks.plan import Plan

if TYPE_CHECKING:
    from capscope.metrics.novelty.index import CorpusIndex


def index_corpus(plan: Plan, captions: Iterable[str]) -> tuple["CorpusIndex", list[Rejection], list[str]]:
    """The index, built unless a whole one is there, and the rejections and warnings of the corpus."""
    from capscope.metrics.novelty.index import CorpusIndex, build_index

    folder = plan.warehouse.index_folder(plan.bases["novelty"])
    notes_file = folder / "notes.json"

    def reading() -> Iterator[str]:
        yield from captions
        with replacing(notes_file) as temporary:
            temporary.write_text(
                json.dumps([getattr(captions, "rejected", []), getattr(captions, "warnings", [])])
            )

    def checksum() -> bytes:
        files = [notes_file, *sorted((folder / "index").iterdir())]
        return hash_value(list(map(current_hash, files))).encode()

    with plan.warehouse.lock(f"index-{folder.name}"):
        is_whole = False
        with suppress(FileNotFoundError):
            is_whole = (folder / "checksum.txt").read_bytes() == checksum()
        if not is_whole:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            build_index(reading(), folder / "index")
            with replacing(folder / "checksum.txt") as temporary:
                temporary.write_bytes(checksum())
    rejected, warnings = json.loads(notes_file.read_bytes())
    return CorpusIndex(folder / "index"), [Rejection(*row) for row in rejected], warnings
