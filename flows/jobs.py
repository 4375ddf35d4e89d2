"""Checking a request, choosing its executor and running it, alike for the command and for Python."""

from collections.abc import Callable
from dataclasses import dataclass

import duckdb

from capscope.base.errors import InputError
from capscope.base.fetching import Listener
from capscope.base.options import as_json
from capscope.flows.earlier_attempt import refuse_other_settings
from capscope.flows.executors.helpers import Helpers
from capscope.flows.executors.inline import Inline
from capscope.flows.inputs import Inputs, read_inputs
from capscope.flows.pipeline import bring_up_to_date, refuse_failures
from capscope.flows.planning import plan_run
from capscope.flows.requests import (
    AnyRequest,
    CurateRequest,
    ExecutorName,
    ImportRequest,
    RerunRequest,
    RunRequest,
)
from capscope.flows.serving.launcher import OnProgress, Outcome, launch
from capscope.flows.serving.served import CURATE_FLOW, IMPORT_FLOW, RUN_FLOW, is_server_in_use, server_notice
from capscope.models.backends.handed import Handed
from capscope.tasks.plan import KILLS_WORKER, Plan
from capscope.warehouse.connection import read_parquet
from capscope.warehouse.layout import Warehouse, slug
from capscope.warehouse.runs import find_run, is_held
from capscope.warehouse.syntax import cursor
from capscope.warehouse.tables import OUTCOMES

# Starting Prefect and Dask takes tens of seconds. From here on they repay it: a model by running in several
# workers, and analyses by outliving a worker.
_MOST_SECONDS_OF_MODELS, _MOST_SECONDS_OF_ANALYSES = 60, 180
_SECONDS_PER = {"captions": 2e-4, "references": 5e-4}
_SECONDS_PER_HELPER = 1
_FLOWS = {RunRequest: RUN_FLOW, ImportRequest: IMPORT_FLOW, CurateRequest: CURATE_FLOW}


@dataclass(frozen=True)
class Job:
    inputs: Inputs
    plan: Plan
    say: Callable[[str], object]

    @classmethod
    def checked(cls, request: AnyRequest | RerunRequest, listener: Listener) -> "Job":
        """Refuse bad input before anything slow starts, and before a warehouse is made for it."""
        inputs = read_inputs(request, listener)
        if inputs.backend and not request.cluster.dask_address:
            inputs.backend.check_device(request.cluster.device)
        plan = plan_run(inputs)
        warehouse = Warehouse.create(request.warehouse)
        if not request.replace:
            refuse_other_settings(warehouse, inputs.record)
        return cls(inputs, plan, listener.say)

    def run(self, executor: ExecutorName, on_progress: OnProgress) -> Outcome:
        """Bad input is raised; any other outcome is the caller's to report."""
        warehouse, name = self.plan.warehouse, self.plan.run
        if is_handed := isinstance(self.inputs.backend, Handed):
            self._refuse_workers(executor)
        if executor == "inline" or (executor == "auto" and (is_handed or self._suits_inline())):
            helpers = int(self._analysis_seconds() / _SECONDS_PER_HELPER) if executor == "auto" else 0
            return self._run_inline(on_progress, helpers)
        if notice := server_notice():
            self.say(notice)
        on_progress("start Prefect", 0, 0)
        request, origin = self.inputs.request, self.inputs.origin
        outcome = launch(
            *(origin and origin.flow) or (_FLOWS[type(request)], as_json(request)),
            log=warehouse.log_file(name),
            progress_file=warehouse.progress_file(name),
            on_progress=on_progress,
            secrets=self.inputs.request.secrets(),
        )
        if outcome.status == "refused":
            raise InputError(outcome.message)
        return outcome

    def _refuse_workers(self, executor: ExecutorName) -> None:
        cluster = self.inputs.request.cluster
        if executor == "prefect" or cluster.workers or cluster.dask_address:
            raise InputError(
                "a callable runs in the calling process, and not on Prefect or a cluster: leave out "
                "executor, workers and dask_address, or name a function's file as python:FILE.py:FUNCTION"
            )

    def _run_inline(self, on_progress: OnProgress, most_helpers: int) -> Outcome:
        helpers = Helpers(most_helpers)
        inline = Inline(on_progress, self.plan.warehouse.log_file(self.plan.run), helpers)
        try:
            if not find_run(self.plan.warehouse, self.plan.run):  # so work is all but certain
                helpers.start()
            inline.step("the run", lambda: bring_up_to_date(self.inputs, inline))
            refuse_failures(self.plan.warehouse, self.inputs.record)
        except InputError:
            raise
        except Exception as error:
            return Outcome("failed", " ".join(str(error).split()) or type(error).__name__)
        finally:
            helpers.close()
        return Outcome("done")

    def _suits_inline(self) -> bool:
        inputs, cluster = self.inputs, self.inputs.request.cluster
        images = inputs.origin.expected_images if inputs.origin else inputs.report.counts["images"]
        per_image = sum(
            one.seconds_per_image
            for found, one, _ in inputs.analyses
            if found.declaration.table in self.plan.stages
        )
        if inputs.backend:
            per_image += inputs.backend.seconds_per_image * sum(
                one.runs_model for one in self.plan.stages.values()
            )
        is_small = per_image * images <= _MOST_SECONDS_OF_MODELS and (
            "phrases" not in self.plan.stages or self._analysis_seconds() <= _MOST_SECONDS_OF_ANALYSES
        )
        is_asked_for = cluster.dask_address or cluster.workers or is_server_in_use()
        return is_small and not is_asked_for and not self._may_crash()

    def _analysis_seconds(self) -> float:
        counts, origin = self.inputs.report.counts, self.inputs.origin
        counts = {"captions": origin.expected_images} | counts if origin else counts
        return sum(counts.get(key, 0) * cost for key, cost in _SECONDS_PER.items())

    def _may_crash(self) -> bool:
        """Only workers can isolate an image that kills its process."""
        warehouse, name = self.plan.warehouse, self.plan.run
        if not self.inputs.backend:
            return False
        previous = find_run(warehouse, name)
        if previous and previous.finished_at is None and not is_held(warehouse, slug(name)):
            return True
        bases = {self.plan.bases[OUTCOMES.name], *(previous.bases.values() if previous else ())}
        if not (parts := [part for basis in bases for part in warehouse.parts(OUTCOMES.name, basis)]):
            return False
        only_killed = "bool_and(reason is not distinct from ?)"
        query = f"select 1 from {read_parquet(parts)} group by item having {only_killed}"
        with cursor() as connection:
            try:
                return bool(connection.execute(query, [KILLS_WORKER]).fetchone())
            except duckdb.Error:  # a damaged part, which the run will discard
                return False
