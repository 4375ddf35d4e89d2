"""Checking an export, choosing its executor and running it, alike for the command and for Python."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from capscope.base.errors import InputError, RemoteError
from capscope.base.options import as_json
from capscope.base.storage import replacing
from capscope.flows.executors.helpers import Helpers
from capscope.flows.executors.inline import Inline
from capscope.flows.executors.protocol import Executor
from capscope.flows.exporting.data_set import DataSet
from capscope.flows.exporting.layout import destination_of
from capscope.flows.exporting.outcome import ExportFailedError, ExportResult
from capscope.flows.exporting.request import ExportRequest
from capscope.flows.exporting.single_file import write_single_file
from capscope.flows.requests import ExecutorName
from capscope.flows.serving.launcher import OnProgress, launch
from capscope.flows.serving.served import EXPORT_FLOW, is_server_in_use
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.layout import Warehouse

_MOST_HELPERS = 7


@dataclass(frozen=True)
class Export:
    request: ExportRequest
    snapshot: Snapshot
    notes: Path

    @classmethod
    def checked(cls, request: ExportRequest) -> "Export":
        warehouse = Warehouse.open(request.warehouse)
        snapshot, out = Snapshot.take(warehouse, [request.run]), request.out or Path.cwd()
        if request.has_photos:
            (destination := destination_of(request)).refuse_unwritable()
            out = destination.folder.resolve() / (destination.only or "")
        return cls(request, snapshot, warehouse.export_folder(request.run, out, request.format))

    @property
    def progress_file(self) -> Path:
        return self.notes / "last" / "progress.json"

    def run(self, executor: ExecutorName, on_progress: OnProgress) -> ExportResult:
        """Bad input is raised. The result says what failed."""
        cluster, log = self.request.cluster, self.snapshot.warehouse.log_file(self.request.run)
        is_asked_for = self.request.has_photos and (
            cluster.dask_address or cluster.workers or is_server_in_use()
        )
        if executor == "inline" or (executor == "auto" and not is_asked_for):
            inline = Inline(on_progress, log, Helpers(_MOST_HELPERS * (executor == "auto")))
            return self.write(inline)
        self._result_file.unlink(missing_ok=True)
        on_progress("start Prefect", 0, 0)
        asked = as_json(self.request) | {"out": str(self.request.out or self._default_out())}
        outcome = launch(
            EXPORT_FLOW, asked, log=log, progress_file=self.progress_file, on_progress=on_progress
        )
        if outcome.status == "refused":
            raise InputError(outcome.message)
        if not self._result_file.exists():
            raise ExportFailedError(outcome.message)
        return ExportResult(**json.loads(self._result_file.read_bytes()))

    def write(self, executor: Executor) -> ExportResult:
        [record], warehouse = self.snapshot.records, self.snapshot.warehouse
        if self.request.has_photos:
            with warehouse.lock(f"export-{self.notes.name}"):
                result = self._write_data_set(executor)
        else:
            result = write_single_file(self.request, self.snapshot)
        if record.status != "complete":
            result.warnings.insert(0, f"run {record.run!r} is {record.status}, so some images may be missing")
        return result

    def keep(self, result: ExportResult) -> None:
        """For the command that waits for a flow."""
        with replacing(self._result_file) as temporary:
            temporary.write_text(json.dumps(asdict(result)))

    def _write_data_set(self, executor: Executor) -> ExportResult:
        try:
            executor.show("list the photos", 0, 0)
            try:
                data_set = executor.step(
                    "list photos", lambda: DataSet(self.request, self.snapshot, self.notes)
                )
            except RemoteError as error:
                raise InputError(str(error)) from None
            return data_set.write(executor)
        finally:
            executor.release()

    def _default_out(self) -> Path:
        """A worker has another folder than the command."""
        return destination_of(self.request).folder if self.request.has_photos else Path.cwd()

    @property
    def _result_file(self) -> Path:
        return self.notes / "last" / "result.json"
