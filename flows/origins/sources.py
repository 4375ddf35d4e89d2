"""What `curate` and `run --from` take over from the runs that they start from."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError
from capscope.base.options import default_of, flat_options, options_of
from capscope.base.remote import located
from capscope.base.sources import is_present
from capscope.flows.requests import VISUAL_GENOME, AnalysisOptions, RunRequest, with_inputs_in
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.layout import Warehouse, slug
from capscope.warehouse.migrations import knows_object_names
from capscope.warehouse.runs import RunRecord, is_held


def finished_run(warehouse: Warehouse, name: str) -> Snapshot:
    """An unfinished run has not looked for all its defects, nor judged all its captions."""
    snapshot = Snapshot.take(warehouse, [name])
    if (status := snapshot.records[0].status) != "complete":
        cure = "wait for it" if is_held(warehouse, slug(name)) else "finish it with `capscope rerun`"
        raise InputError(f"run {name!r} is {status}: {cure}")
    return snapshot


def stored_options(warehouse: Warehouse, record: RunRecord) -> dict[str, Any]:
    """A bundle's are somebody else's, and may name any code or server, so they are never used."""
    return {} if record.bundle else flat_options(RunRequest, with_inputs_in(warehouse, record.request))


def shared_options(options: Sequence[dict[str, Any]], names: Iterable[str]) -> dict[str, Any]:
    """Those that all have set alike."""
    declared = options_of(RunRequest)
    return {
        name: value
        for name in names
        if (value := options[0].get(name)) not in (None, default_of(declared[name]))
        if all(other.get(name) == value for other in options)
    }


def judges_options() -> list[str]:
    return [name for name in options_of(AnalysisOptions) if name.startswith("judge")]


def gone_files(options: dict[str, Any]) -> dict[str, list[str]]:
    """By option, the files and folders that it names and that are there no more."""
    gone = {}
    for name, value in options.items():
        texts = value if name == "analyses" else [value] if name in _naming_files() else []
        files = [_file_in(text) for text in texts if isinstance(text, str) and text != VISUAL_GENOME]
        if absent := [
            file
            for file in files
            if located(file).absolute() == located(file) and not is_present(located(file))
        ]:
            gone[name] = absent
    return gone


def _naming_files() -> set[str]:
    declared = options_of(RunRequest).items()
    paths = {name for name, one in declared if one.type in (Path, Path | None) and name != "warehouse"}
    return paths | {"predictions", "questions", "training_captions", "model", "judge", "match_model"}


def _file_in(text: str) -> str:
    """Of a model's name, which may be a checkpoint, `hf:FOLDER` or `python:FILE.py:FUNCTION`."""
    if text.startswith("python:"):
        return text.removeprefix("python:").rpartition(":")[0]
    return text.removeprefix("hf:") if text.startswith("hf:/") and not text.startswith("hf://") else text


def object_names(records: Iterable[RunRecord]) -> tuple[str, ...]:
    """Those of the first run whose objects have a vocabulary of their own."""
    for record in records:
        if record.object_names:
            return tuple(record.object_names)
        if not knows_object_names(record):
            raise InputError(
                f"run {record.run!r} has not noted the names of its objects: `capscope rerun` it"
            )
    return ()
