"""Giving an analysis its items, and checking and storing what it returns."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import islice
from numbers import Real
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from capscope.analyses.base import INPUTS, UNDECLARED, AllResults, Analysis, CaptionItem, ImageItem, Results
from capscope.analyses.declaration import CAPTION_LIST, NOT_FINITE, Declaration
from capscope.analyses.registry import Found, built_in, chosen_analyses
from capscope.base.errors import InputError
from capscope.base.scrubbing import scrubbing
from capscope.base.typed_paths import where_typed
from capscope.base.user_code import naming_the_line, watching
from capscope.formats.records import Caption, stored_caption
from capscope.tasks.plan import Advance, Plan, Row, Stage
from capscope.warehouse.connection import Connection, Snapshot
from capscope.warehouse.files_read import note_files
from capscope.warehouse.own_parts import run_snapshot
from capscope.warehouse.parts import commit, lookup
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.tables import OUTCOMES, table_for
from capscope.warehouse.work import connect_run, inputs_query

if TYPE_CHECKING:
    from capscope.metrics.novelty.index import CorpusIndex

# By table: a worker keeps what an analysis has loaded for as long as its basis stays the same.
_kept: dict[str, tuple[object, Found, Analysis]] = {}
_ROWS_PER_FETCH = 500
_PLAIN_TYPES: dict[str, type] = {"double": float, "boolean": bool, "varchar": str} | dict.fromkeys(
    ("bigint", "integer", "int", "smallint", "tinyint"), int
)


def analyse_shard(plan: Plan, stage: Stage, rows: list[Row], advance: Advance) -> None:
    with _verified(plan, stage) as (found, analysis):
        declared, context = found.declaration, RunContext(plan, stage)
        images = [] if declared.level == "phrase" else [_image(row, declared) for row in rows]
        items: list[Any] = images or [row["item"] for row in rows]
        if declared.level == "caption":
            items = [item for image, row in zip(images, rows, strict=True) for item in _captions(image, row)]
        answers, stored = _answers(found, analysis.compute(items, context), len(items)), []
        for number, row in enumerate(rows):
            count = len(images[number].captions) if images else 0
            if declared.level == "caption":
                own: list[Row] = [one | {"rank": n} for n, one in enumerate(islice(answers, count), 1)]
                values = {CAPTION_LIST: own, NOT_FINITE: [n for one in own for n in one.get(NOT_FINITE, ())]}
            else:
                values = _with_caption_list(declared, next(answers), count)
            stored.append(values | {"item": row["item"]})
            advance(1)
        next(answers, None)  # refuses a surplus
    with _typed(declared):
        commit(plan.warehouse, table_for(declared), plan.bases[stage.work], stored)


@scrubbing()
@naming_the_line()
def analyse_run(plan: Plan, stage: Stage) -> dict[str, str]:
    """Store the result of an analysis of the whole run. Returns the parts that it skipped, and why."""
    context, rows = RunContext(plan, stage), []
    with _verified(plan, stage) as (found, analysis):
        if found.declaration.columns:
            result = analysis.compute(context.images(), context)
            rows = list(filter(None, _answers(found, [result] if isinstance(result, dict) else result, None)))
    if found.declaration.columns:
        with _typed(found.declaration):
            write_run_table(plan.warehouse, plan.run, table_for(found.declaration), rows)
    return context.skipped


class RunContext:
    """The `Context` of the analysis of one stage."""

    def __init__(self, plan: Plan, stage: Stage) -> None:
        self._plan, self._stage = plan, stage
        self.skipped: dict[str, str] = {}

    @property
    def corpus(self) -> "CorpusIndex":
        self._require("corpus")
        folder = self._plan.warehouse.index_folder(self._plan.bases["novelty"]) / "index"
        return _open_index(folder, folder.stat().st_mtime_ns)

    @cached_property
    def vocabulary(self) -> set[str] | None:
        from capscope.tasks.captioning import planned_backend

        if self._stage.source not in built_in():
            self._require("model")
        model = self._plan.stages.get(OUTCOMES.name)
        return set(words) if model and (words := planned_backend(model).vocabulary()) else None

    @property
    def device(self) -> str:
        from capscope.models.device import find_device

        return str(find_device(self._plan.device))

    def has(self, need: str) -> bool:
        if need not in self._stage.needs and need not in self._stage.absent:
            raise InputError(f"{self._stage.source} asks for {need}, so it must have that among its needs")
        return need in self._stage.needs

    def lookup(self, analysis: str, texts: Iterable[str], columns: Sequence[str] = ()) -> dict[str, Row]:
        self._require(analysis)
        table, wanted = chosen_analyses(self._plan.analyses)[analysis].declaration.table, set(texts)
        found = lookup(self._plan.warehouse, table, self._plan.bases[table], wanted, columns)
        if absent := len(wanted) - len(found):
            raise LookupError(f"{absent} of its texts have no row in {analysis}, as when a shard has failed")
        return found

    def connect(self, *queries: str, image_ids: Sequence[str] | None = None) -> Connection:
        if self._stage.level != "run":
            raise InputError(f"{self._stage.source} can query the views only if its level is run")
        return connect_run(self._snapshot, *queries, image_ids=image_ids)

    def skip(self, part: str, reason: str) -> None:
        self.skipped[part] = reason

    def images(self) -> Iterator[ImageItem]:
        declared = chosen_analyses(self._plan.analyses)[self._stage.source].declaration
        query = f"{inputs_query(self._snapshot, self._stage.work)} order by image_id"
        with self.connect(query) as connection:
            for batch in connection.sql(query).to_arrow_reader(_ROWS_PER_FETCH):
                yield from (_image(row, declared, row["image_id"]) for row in batch.to_pylist())

    @cached_property
    def _snapshot(self) -> Snapshot:
        return run_snapshot(self._plan.warehouse, self._plan.run)

    def _require(self, need: str) -> None:
        if need not in self._stage.needs:
            raise InputError(f"{self._stage.source} uses {need}, so it must have that among its needs")


@lru_cache(maxsize=1)
def _open_index(folder: Any, version: int) -> "CorpusIndex":
    from capscope.metrics.novelty.index import CorpusIndex

    return CorpusIndex(folder)


@contextmanager
def _verified(plan: Plan, stage: Stage) -> Iterator[tuple[Found, Analysis]]:
    """Also afterwards, since an analysis may read its files at any time. One that fails is not kept."""
    with where_typed([one.options for one in plan.stages.values()]):
        yield from _verifying(plan, stage)


def _verifying(plan: Plan, stage: Stage) -> Iterator[tuple[Found, Analysis]]:
    basis = plan.bases[stage.work]
    if not (kept := _kept.pop(stage.work, None)) or kept[0] != (basis, plan.secrets):
        if not (found := chosen_analyses(plan.analyses, is_for_new_work=True).get(stage.source)):
            raise InputError(f"a worker finds no analysis named {stage.source}")
        with watching(found.loaded):
            kept = (basis, plan.secrets), found, found.kind.configured(stage.options)
        if found.loaded:
            found.loaded.files.give(kept[2].given_paths())
    _, found, analysis = kept
    stage.verify(found.signature_of(analysis))
    with watching(found.loaded):
        yield found, analysis
    stage.verify(found.signature_of(analysis))
    if found.loaded:
        note_files(plan.warehouse, basis, found.loaded.files, stage.source)
    _kept[stage.work] = kept


def _image(row: Row, declared: Declaration, image_id: str | None = None) -> ImageItem:
    kind = AllResults if {*declared.optional} <= {*INPUTS} else Results
    return ImageItem(
        list(map(stored_caption, row["captions"]) if "captions" in row else map(Caption, row["texts"])),
        list(map(stored_caption, row["reference_list"] or ())) if "reference_list" in row else UNDECLARED,
        row.get("width"),
        row.get("height"),
        row.get("box_frame"),
        results=kind(row.get("results") or {}),
        image_id=image_id,
        objects=row.get("objects", UNDECLARED),
        _file=(row["path"], row["image_hash"])
        if row.get("image_hash")
        else row.get("image_hash", UNDECLARED),
    )


def _captions(image: ImageItem, row: Row) -> Iterator[CaptionItem]:
    results = row.get("caption_results") or [{}] * len(image.captions)
    for rank, (caption, found) in enumerate(zip(image.captions, results, strict=True), 1):
        yield CaptionItem(*caption, rank, image, type(image.results)(found))


def _answers(found: Found, answers: Iterable[Row | None] | None, expected: int | None) -> Iterator[Row]:
    declared, count = found.declaration, 0
    is_listed = declared.level == "image"
    types = {c.name: c.type + "[]" * (is_listed and c.per_caption) for c in declared.columns if not c.sql}
    for count, answer in enumerate(() if answers is None else answers, 1):
        if answer is not None and not (isinstance(answer, dict) and answer.keys() <= types.keys()):
            columns = ", ".join(sorted(types))
            raise InputError(f"{declared.name} gave {answer!r:.120}, not a dict of its columns {columns}")
        if expected is not None and count > expected:
            raise InputError(f"{declared.name} gave more results than its {expected} items")
        if found.code and answer:
            lost = [name for name, one in answer.items() for _ in range(_not_finite(one))]
            answer = {n: _fitted(one, types[n], f"{n} of {declared.name}") for n, one in answer.items()}
            answer[NOT_FINITE] = lost
        yield answer or {}
    if expected is not None and count < expected:
        raise InputError(f"{declared.name} gave {count} results for {expected} items")


def _not_finite(value: Any) -> int:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return sum(map(_not_finite, value))
    return int(isinstance(value, float) and not math.isfinite(value))


def _fitted(value: Any, kind: str, column: str) -> Any:
    """Arrow would cut 2.5 to 2 and split a text into letters, and a NaN would take every mean with it."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if kind.endswith("[]"):
        if isinstance(value, list | tuple):
            return [_fitted(one, kind.removesuffix("[]"), column) for one in value]
    elif not (plain := _PLAIN_TYPES.get(kind.lower())):
        return value
    elif isinstance(value, str if plain is str else Real) and (plain is float or plain(value) == value):
        return plain(value)
    raise InputError(f"the column {column} has the type {kind}, and cannot hold {value!r:.80}")


def _with_caption_list(declared: Declaration, answer: Row, count: int) -> Row:
    """An image's lists of per-caption values become one list of rows."""
    lists = {name: answer[name] for name in declared.stored(per_caption=True) if answer.get(name) is not None}
    if any(not isinstance(values, list | tuple) or len(values) != count for values in lists.values()):
        raise InputError(f"{declared.name} must give a list with one value a caption for {', '.join(lists)}")
    names, ranks = ["rank", *lists], range(1, count + 1)
    rows = [dict(zip(names, one, strict=True)) for one in zip(ranks, *lists.values(), strict=True)]
    return answer | {CAPTION_LIST: rows} if lists else answer


@contextmanager
def _typed(declared: Declaration) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError) as error:
        raise InputError(
            f"{declared.name} gave a value of another type than its column's: {error}"
        ) from error
