"""What an analysis may ask of its run."""

import uuid
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from capscope.analyses.registry import built_in
from capscope.base.errors import InputError
from capscope.models.answering.journal import Journal
from capscope.tasks.journals import journal_of
from capscope.tasks.plan import Plan, Row, Stage
from capscope.warehouse.connection import Connection
from capscope.warehouse.layout import replies_of
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.parts import lookup
from capscope.warehouse.tables import OUTCOMES

if TYPE_CHECKING:
    from capscope.metrics.novelty.index import CorpusIndex


class RunContext:
    """The `Context` of the analysis of one stage. Only that of a whole run has the open run."""

    def __init__(self, plan: Plan, stage: Stage, run: OpenRun | None = None) -> None:
        self._plan, self._stage, self._run = plan, stage, run
        self.skipped: dict[str, str] = {}

    @property
    def corpus(self) -> "CorpusIndex":
        self._require("corpus")
        return self._corpus()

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

    @property
    def journal(self) -> Journal:
        return journal_of(self._plan, replies_of(self._stage.work))

    def has(self, need: str) -> bool:
        if need not in self._stage.needs and need not in self._stage.absent:
            raise InputError(f"{self._stage.source} asks for {need}, so it must have that among its needs")
        return need in self._stage.needs

    def lookup(self, analysis: str, texts: Iterable[str], columns: Sequence[str] = ()) -> dict[str, Row]:
        self._require(analysis)
        [table] = (stage.work for stage in self._plan.stages.values() if stage.source == analysis)
        found = self._stored_rows(table, wanted := set(texts), columns)
        if absent := len(wanted) - len(found):
            raise LookupError(f"{absent} of its texts have no row in {analysis}, as when a shard has failed")
        return found

    def connect(self, *queries: str, image_ids: Sequence[str] | None = None) -> Connection:
        if self._stage.level != "run" or self._run is None:
            raise InputError(f"{self._stage.source} can query the views only if its level is run")
        run, schema = self._run if image_ids is None else self._run.among(image_ids), uuid.uuid4().hex
        # A schema of its own, for whatever it creates.
        setup = f"create schema own_{schema}; set search_path = 'own_{schema},main'"
        return run.connect(*queries).execute(setup)

    def skip(self, part: str, reason: str) -> None:
        self.skipped[part] = reason

    def _corpus(self) -> "CorpusIndex":
        folder = self._plan.warehouse.index_folder(self._plan.bases["novelty"]) / "index"
        return _open_index(folder, folder.stat().st_mtime_ns)

    def _stored_rows(self, table: str, items: set[str], columns: Sequence[str]) -> dict[str, Row]:
        return lookup(self._plan.warehouse, table, self._plan.bases[table], items, columns)

    def _require(self, need: str) -> None:
        if need not in self._stage.needs:
            raise InputError(f"{self._stage.source} uses {need}, so it must have that among its needs")


@lru_cache(maxsize=1)
def _open_index(folder: Any, version: int) -> "CorpusIndex":
    from capscope.metrics.novelty.index import CorpusIndex

    return CorpusIndex(folder)
