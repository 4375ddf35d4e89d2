"""An import of a bundle, whose results are taken as they are. Nothing that it names is run or contacted."""

from pathlib import Path

from capscope.base.errors import InputError
from capscope.base.options import as_json, default_of, flat_options, options_of
from capscope.flows.executors.cluster_options import Cluster
from capscope.flows.executors.protocol import Executor
from capscope.flows.inputs import InputReport, Inputs
from capscope.flows.origins.held import Held
from capscope.flows.requests import ImportRequest
from capscope.formats.naming.folders import moved_paths
from capscope.tasks.plan import Plan
from capscope.warehouse.bundles import BUNDLE_SUFFIX, bundled_record, is_bundle, unpack_bundle
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import find_run

_APPLY = {"predictions", "name", "warehouse", "images", "replace", "labels", *options_of(Cluster)}


def bundle_among(files: list[Path]) -> Path | None:
    """It must be the only file."""
    is_one = len(files) == 1 and (files[0].suffix == BUNDLE_SUFFIX or is_bundle(files[0]))
    return files[0] if is_one else None


class Bundle(Held):
    def __init__(self, request: ImportRequest, file: Path) -> None:
        declared, values = options_of(request), flat_options(ImportRequest, as_json(request))
        if others := [
            name for name, one in values.items() if name not in _APPLY and one != default_of(declared[name])
        ]:
            raise InputError(f"{file} is a bundle, which brings its own settings: leave out {others[0]}")
        super().__init__(bundled_record(file), {}, {"images": 0, "captions": 0})
        self._file, self._moved = file, moved_paths(request.images) if request.images else None
        self.name = request.name or self.old.run
        self.report = InputReport(
            {"bundle of run": self.old.run, "made by capscope": self.old.package_version}
        )
        had = find_run(Warehouse(request.warehouse), self.name)
        if had and had.bundle != self.old.bundle and not request.replace:
            raise InputError(
                f"this warehouse has another run {self.name!r}: choose a --name, or pass --replace"
            )

    def land(self, plan: Plan, inputs: Inputs, executor: Executor) -> None:
        executor.show("unpack the bundle", 0, 0)
        unpack_bundle(self._file, plan.warehouse, inputs.record, self._moved)
        super().land(plan, inputs, executor)
