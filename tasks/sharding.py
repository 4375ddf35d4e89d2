"""Cutting a run's missing work into shards, and doing one."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from capscope.base.scrubbing import scrubbing
from capscope.base.typed_paths import where_typed
from capscope.base.user_code import naming_the_line
from capscope.tasks.pieces import compute_piece
from capscope.tasks.plan import Plan, Shard, Stage
from capscope.warehouse.open_run import CAPTIONS_PER_IMAGE, OpenRun
from capscope.warehouse.parts import commit_table, without_committed
from capscope.warehouse.tables import table_of
from capscope.warehouse.work import closed_rows, inputs_query, missing, needed_query

# Less analysis than this share of a shard is done before a second worker has loaded its tables.
_SMALLEST_SHARE = 0.1
_CAPTIONS_PER_SHARD = 80_000
_ROWS_PER_PART = 50_000
_PROGRESS_STEPS = 200


def plan_shards(
    plan: Plan, run: OpenRun, stage: Stage, shard_size: int | None, count_workers: Callable[[], int]
) -> list[Shard]:
    """Write the work lists of what the warehouse lacks, once its trivial rows have been filled in."""
    work = stage.work

    def lacking(query: str) -> str:
        return missing(query, work, plan.bases[work], plan.settled(work))

    needed = lacking(needed_query(run.snapshot, work))
    [(count,)] = run.rows(f"select count(*) from ({needed})")
    if count and stage.closed_form:
        _fill_in(plan, run, stage, needed)
        [(count,)] = run.rows(f"select count(*) from ({needed})")
    if not count:
        return []
    largest = _largest_shard(run, stage)
    is_worth_spreading = stage.runs_model or count > largest * _SMALLEST_SHARE
    size = shard_size or _even_size(count, largest, count_workers() if is_worth_spreading else 1)
    # Sorting rows that hold captions would take all of them into memory.
    order = "order by image_id" if stage.runs_model else "order by item" if stage.level == "phrase" else ""
    query = f"select * from ({lacking(inputs_query(run.snapshot, work))}) {order}"
    with run.connect(query) as connection:
        pieces = _recut(connection.sql(query).to_arrow_reader(size), size)
        shards = [_write(plan, work, f"{stage.name} {number}", rows) for number, rows in enumerate(pieces, 1)]
    return [replace(shard, name=f"{shard.name} of {len(shards)}") for shard in shards]


def has_items(run: OpenRun, stage: Stage) -> bool:
    return bool(run.rows(f"{needed_query(run.snapshot, stage.work)} limit 1"))


def _fill_in(plan: Plan, run: OpenRun, stage: Stage, needed: str) -> None:
    table, query = run.snapshot.catalogue.tables[stage.work], closed_rows(needed, stage.closed_form)
    with run.connect(query) as connection:
        for rows in _recut(connection.sql(query).to_arrow_reader(_ROWS_PER_PART), _ROWS_PER_PART):
            commit_table(plan.warehouse, table, plan.bases[stage.work], rows)
    run.refresh()


@scrubbing()
@naming_the_line()
def compute_shard(plan: Plan, shard: Shard, on_progress: Callable[[int], None]) -> int:
    """Compute and commit whatever of the shard is missing, and return how many items that was."""
    if shard.piece:
        return compute_piece(plan, shard, on_progress)
    stage, rows = plan.stages[shard.work], missing_rows(plan, shard).to_pylist()
    done = shard.size - len(rows)

    step = shard.size // _PROGRESS_STEPS + 1

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if done % step < count:
            on_progress(done)

    if rows and stage.runs_model:
        from capscope.tasks.captioning import caption_shard

        with where_typed(stage.options):
            caption_shard(plan, stage, rows, advance)
    elif rows:
        from capscope.tasks.analysing import analyse_shard

        analyse_shard(plan, stage, rows, advance)
    return len(rows)


def single_items(plan: Plan, shard: Shard) -> list[Shard]:
    """A shard for each image that the given one has not committed."""
    rows = missing_rows(plan, shard)
    return [
        _write(plan, shard.work, f"{shard.name}, image {number + 1} alone", rows.slice(number, 1))
        for number in range(rows.num_rows)
    ]


def shard_rows(shard: Shard) -> pa.Table:
    with pq.ParquetFile(shard.rows_file) as file:
        return file.read()


def missing_rows(plan: Plan, shard: Shard) -> pa.Table:
    work = shard.work
    return without_committed(
        plan.warehouse, table_of(work), plan.bases[work], shard_rows(shard), plan.settled(work)
    )


def _largest_shard(run: OpenRun, stage: Stage) -> int:
    """A worker holds all of a shard's captions, so images that have many make smaller shards."""
    if stage.runs_model or stage.level == "phrase":
        return stage.shard_size
    [(mean,)] = run.rows("select coalesce(avg(caption_count), 0) from staging.stg_images")
    return max(1, min(stage.shard_size, int(_CAPTIONS_PER_SHARD / (mean + CAPTIONS_PER_IMAGE))))


def _even_size(count: int, largest: int, workers: int) -> int:
    """Equal shards, the same number for each worker, so that none idles at the end."""
    return math.ceil(count / (math.ceil(count / largest / workers) * workers))


def _recut(batches: pa.RecordBatchReader, size: int) -> Iterator[pa.Table]:
    """Tables of exactly `size` rows, but for the last. DuckDB's batches may come short."""
    held = batches.schema.empty_table()
    for batch in batches:
        held = pa.concat_tables([held, pa.table(batch)])
        while held.num_rows >= size:
            yield held.slice(0, size)
            held = held.slice(size)
    if held.num_rows:
        yield held


def _write(plan: Plan, work: str, name: str, rows: pa.Table) -> Shard:
    file = plan.warehouse.scratch_folder(plan.run) / f"{name}.shard"
    file.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows, file)
    return Shard(name, work, file, rows.num_rows)
