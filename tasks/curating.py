"""Choosing among the captions of a shard of images."""

from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

from capscope.analyses.builtin.judge_kept import kept_row
from capscope.analyses.declaration import CAPTION_LIST
from capscope.formats.records import stored_caption
from capscope.metrics.keeping import DROPPED, TRIMMED, Candidate, Rules, decide
from capscope.tasks import outcomes
from capscope.tasks.listed_pieces import listed_schema
from capscope.tasks.pieces import write_piece
from capscope.tasks.plan import Plan, Row, Shard
from capscope.warehouse.parts import arrow_schema
from capscope.warehouse.tables import DECISIONS

_ROWS_PER_BATCH = 1_000
_LISTED = ("file_name", "path", "image_hash", "references_hash", "reference_list", "objects", "metadata")


def curate_shard(plan: Plan, shard: Shard, given: pa.Table, on_progress: Callable[[int], None]) -> None:
    """`given` has a row for each image and source run, as `warehouse.candidates` makes them."""
    options, done = plan.stages[shard.work].options, list[Row]()
    decision = pa.struct([one for one in arrow_schema(DECISIONS) if one.name not in ("run", "image_id")])
    schema = listed_schema().append(pa.field("decisions", pa.list_(decision))).append(given.field("judged"))
    rows = (row for batch in given.to_batches(_ROWS_PER_BATCH) for row in batch.to_pylist())
    tables = []
    for _, sources in groupby(rows, itemgetter("image_id")):
        done.append(_curated(list(sources), options))
        if len(done) == _ROWS_PER_BATCH:
            tables.append(pa.Table.from_pylist(done, schema))
            done.clear()
            on_progress(len(tables) * _ROWS_PER_BATCH)
    write_piece(shard.piece, pa.concat_tables([*tables, pa.Table.from_pylist(done, schema)]))


def _curated(sources: list[Row], options: dict[str, Any]) -> Row:
    offered = [(source, *pair) for source in sources for pair in _candidates(source, options)]
    decide([one for *_, one in offered], Rules(options["trims"], options["takes_defects"]))
    kept = [each for each in offered if each[2].decision != DROPPED]
    ranks = {id(one): rank for rank, (*_, one) in enumerate(kept, 1)}
    decisions = [
        {
            "source_run": options["runs"][source["source"]],
            "source_rank": caption["rank"],
            "source_caption": caption["caption"],
            "decision": one.decision,
            "reason": one.reason,
            "detail": one.detail,
            "rank": ranks.get(id(one)),
            "trimmed_caption": one.text if one.decision == TRIMMED else None,
        }
        for source, caption, one in offered
    ]
    row: Row = {"image_id": sources[0]["image_id"], "decisions": decisions}
    if not kept:
        return row
    chosen = kept[0][0]
    captions = tuple(stored_caption(caption)._replace(text=one.text) for _, caption, one in kept)
    outcome = outcomes.given(captions, (chosen["width"], chosen["height"]), chosen["box_frame"])
    if options["carries_verdicts"]:
        row["judged"] = kept_row(chosen["judged"], [(old["rank"], one.sentences) for _, old, one in kept])
    return row | _listing(sources, chosen) | outcome | {"outcome_item": outcome["item"]}


def _listing(sources: list[Row], chosen: Row) -> Row:
    """What a run lacks of an image, another may have. The first that is named has the say."""
    if len(sources) == 1:
        return {name: chosen[name] for name in _LISTED}
    with_photo = next((one for one in [chosen, *sources] if one["path"]), chosen)
    with_references = next((one for one in sources if one["references_hash"]), chosen)
    return {
        **{name: with_photo[name] for name in ("file_name", "path", "image_hash")},
        **{name: with_references[name] for name in ("references_hash", "reference_list")},
        "objects": next((one["objects"] for one in sources if one["objects"] is not None), None),
        "metadata": list({k: v for one in reversed(sources) for k, v in one["metadata"] or ()}.items()),
    }


def _candidates(source: Row, options: dict[str, Any]) -> Iterator[tuple[Row, Candidate]]:
    number, judged = source["source"], source["judged"]
    is_set, wishes = options["are_dense"][number], {one["rank"]: one for one in source["wishes"] or ()}
    defects: dict[int | None, dict[str, str]] = {}
    for one in source["defect_list"] or ():
        defects.setdefault(one["rank"], {})[one["defect"]] = one["detail"]
    if not source["captions"]:
        yield {"rank": None, "caption": None}, Candidate((number,), "", {}, barred="defect: empty")
    for caption in source["captions"] or ():
        rank, wish = caption["rank"], wishes.get(caption["rank"], {})
        one = Candidate((number,) if is_set else (number, rank), caption["caption"], defects.get(rank, {}))
        one.is_of_set, one.preference = is_set, wish.get("preference")
        if options["has_condition"]:
            one.barred = "" if wish["is_wanted"] else "does not meet --keep"
        elif is_set and rank not in source["selected"]:
            one.barred = "not selected"
        if (
            judged
            and judged["is_readable"]
            and (heard := judged[CAPTION_LIST][rank - 1]["sentence_verdicts"]) is not None
        ):
            one.verdicts = [(each["p_true"], each["is_false"]) for each in heard]
        yield caption, one
