"""The stored tables and their DuckDB column types. Those of analyses follow from their declarations."""

from dataclasses import dataclass

from capscope.analyses.declaration import CAPTION_LIST, NOT_FINITE, Declaration

_BOX = "x double, y double, w double, h double"
_WRITTEN_BOXES = f"phrase_boxes struct(phrase varchar, {_BOX})[], overhanging_boxes integer"
_TOKENS = "prompt_tokens bigint, completion_tokens bigint"


@dataclass(frozen=True)
class Table:
    """A shared table's rows are identified by content: `basis` hashes how they were computed and `item`
    what from. Any other table has one file for each run, superseded whole.
    """

    name: str
    comment: str
    columns: dict[str, str]
    is_shared: bool

    def empty_query(self) -> str:
        columns = ", ".join(f'null::{kind} as "{name}"' for name, kind in self.columns.items())
        return f"select {columns} where false"


def _shared(name: str, comment: str, /, **columns: str) -> Table:
    return Table(name, comment, {"basis": "varchar", "item": "varchar", **columns}, True)


def _of_run(name: str, comment: str, /, **columns: str) -> Table:
    return Table(name, comment, {"run": "varchar", **columns}, False)


def table_for(declared: Declaration) -> Table:
    columns = declared.stored(per_caption=False)
    if listed := declared.stored(per_caption=True):
        members = ", ".join(f'"{name}" {kind}' for name, kind in listed.items())
        columns[CAPTION_LIST] = f"struct(rank integer, {members})[]"
    columns |= {NOT_FINITE: "varchar[]"} if declared.counts_nan else {}
    return (_of_run if declared.level == "run" else _shared)(declared.table, declared.comment, **columns)


def table_of(work: str) -> str:
    """Work is named after the table that it fills, except where two kinds of work fill one table."""
    return OUTCOMES.name if work == MIRRORED else work


MIRRORED = "mirrored_outcomes"
OUTCOMES = _shared(
    "outcomes",
    "What a model made of an image, also when it was rejected or kept no caption.",
    reason="varchar",
    width="integer",
    height="integer",
    box_frame="varchar",
    captions_hash="varchar",
    # These two repeat what `captions` says, so that most queries need not read it.
    caption_count="bigint",
    best_caption="varchar",
    captions=f"struct(rank integer, caption varchar, {_BOX}, score double)[]",
    answers=f"struct(text varchar, ranks integer[], status varchar, {_TOKENS}, {_WRITTEN_BOXES})[]",
)
MANIFEST = _of_run(
    "manifest",
    "An image that a run lists.",
    image_id="varchar",
    file_name="varchar",
    path="varchar",
    image_hash="varchar",
    outcome_item="varchar",
    references_hash="varchar",
    reference_list=f"struct(caption varchar, {_BOX})[]",
    metadata="map(varchar, varchar)",
    objects="varchar[]",
    position="bigint",
    given_caption="varchar",
)
REJECTIONS = _of_run(
    "rejections",
    "An input record that a run could not use.",
    source="varchar",
    record="varchar",
    reason="varchar",
)
DECISIONS = _of_run(
    "decisions",
    "What `curate` did with a caption of one of its source runs.",
    image_id="varchar",
    source_run="varchar",
    source_rank="integer",
    source_caption="varchar",
    decision="varchar",
    reason="varchar",
    detail="varchar",
    rank="integer",
    trimmed_caption="varchar",
)
FIGURES = _of_run(
    "figures",
    "A headline figure, computed when its run ended.",
    finding="varchar",
    value="double",
    low="double",
    high="double",
    image_count="bigint",
)
# Not Parquet: read from each run's run.json.
RUN_RECORDS = _of_run(
    "run_records",
    "A run's record.",
    model="varchar",
    model_hash="varchar",
    settings="json",
    status="varchar",
    package_version="varchar",
    request="json",
    signatures="json",
    bases="map(varchar, varchar)",
    training_size="bigint",
    training_vocabulary_size="bigint",
    skipped="map(varchar, varchar)",
    warnings="varchar[]",
    shards="struct(shard varchar, status varchar, size integer, error varchar, image_ids varchar[])[]",
    results_hash="varchar",
    started_at="timestamp",
    finished_at="timestamp",
    format="integer",
)

CORE_TABLES = (OUTCOMES, MANIFEST, REJECTIONS, DECISIONS, FIGURES, RUN_RECORDS)
