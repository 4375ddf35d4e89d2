"""Pieces that list images with their captions, and the run that is made of them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from capscope.tasks.pieces import piece_rows
from capscope.tasks.plan import Advance, Plan
from capscope.warehouse.open_run import CAPTIONS_PER_IMAGE
from capscope.warehouse.parts import arrow_schema, commit_table
from capscope.warehouse.run_tables import write_run_batches
from capscope.warehouse.tables import MANIFEST, OUTCOMES

_CAPTIONS_PER_PART = 400_000


@cache
def listed_schema() -> pa.Schema:
    """An image's row of the manifest, and its outcome."""
    fields = [*arrow_schema(MANIFEST), *arrow_schema(OUTCOMES)]
    return pa.schema(one for one in fields if one.name not in ("run", "basis", "position"))


def listed_rows(piece: Path) -> pa.Table:
    """A piece may have rows for images that it leaves out, and further columns."""
    rows = piece_rows(piece, listed_schema().names)
    return rows.filter(pc.is_valid(rows["item"]))


def land_pieces(
    plan: Plan, pieces: Iterable[pa.Table], limit: int | None, advance: Advance
) -> tuple[int, int]:
    """Commit the outcomes that are new, and write the manifest. Returns how many images and captions."""
    images = captions = 0

    def manifest() -> Iterator[pa.Table]:
        nonlocal images, captions
        waiting, weight = list[pa.Table](), 0
        for piece in pieces:
            rows = piece if limit is None else piece.slice(0, limit - images)
            count = pc.sum(rows["caption_count"]).as_py() or 0
            waiting.append(rows.select([name for name in OUTCOMES.columns if name != "basis"]))
            if (weight := weight + count + CAPTIONS_PER_IMAGE * rows.num_rows) >= _CAPTIONS_PER_PART:
                _commit(plan, waiting)
                waiting, weight = [], 0
            yield rows.append_column(
                "position", pa.array(range(images + 1, images + rows.num_rows + 1), "int64")
            )
            images, captions = images + rows.num_rows, captions + count
            advance(rows.num_rows)
        _commit(plan, waiting)

    write_run_batches(plan.warehouse, plan.run, MANIFEST, manifest())
    return images, captions


def _commit(plan: Plan, tables: Sequence[pa.Table]) -> None:
    if tables and (rows := pa.concat_tables(tables)).num_rows:
        firsts = pc.index_in(pc.unique(rows["item"]), rows["item"].combine_chunks())
        commit_table(plan.warehouse, OUTCOMES, plan.bases[OUTCOMES.name], rows.take(firsts))
