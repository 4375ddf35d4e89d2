"""What a run's name already stands for: the inputs that it keeps, and the model that it may not change."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError
from capscope.base.options import as_json, flat_options, from_options, texts_in
from capscope.base.storage import hash_file
from capscope.flows.requests import KEPT_INPUTS, AnyRequest, ImportRequest, with_inputs_in
from capscope.models.answering.journal import Journal
from capscope.models.answering.silence import has_spoken
from capscope.models.backends.handed import is_later_call
from capscope.warehouse.layout import REPLIES, STORED_INPUT, Warehouse
from capscope.warehouse.migrations import knows_model_files
from capscope.warehouse.runs import RunRecord, find_run
from capscope.warehouse.tables import OUTCOMES

FILES_MARK = "+files:"  # in a model's hash, before the number of the version of the files that it reads


def with_kept_inputs(request: AnyRequest) -> tuple[AnyRequest, list[str]]:
    """Also returns the names of those that it has kept."""
    kind, warehouse = type(request), Warehouse(request.warehouse)
    values = flat_options(kind, as_json(request))
    if both := [name for name in request.without if values[name]]:
        raise InputError(f"--without {_dashed(both[0])} and --{_dashed(both[0])} do not go together")
    if request.replace or not (old := find_run(warehouse, request.run)) or old.bundle:
        return request, []
    before: dict[str, Any] = flat_options(kind, with_inputs_in(warehouse, old.request))
    kept = [
        name for name in KEPT_INPUTS if before.get(name) and not values[name] and name not in request.without
    ]
    if values.get("preset") or (before.get("preset") and not before["references"] and values["references"]):
        kept = [name for name in kept if name not in ("references", "objects")]  # they are a preset's
    elif before.get("preset") and not values["references"] and "references" not in request.without:
        values |= {"preset": before["preset"], "name": request.run} if "preset" in values else {}
    if not isinstance(request, ImportRequest):  # its photos are what a run is of
        kept = [name for name in kept if name != "images"]
    for name in (one for input_name in kept for one in (input_name, *KEPT_INPUTS[input_name])):
        values[name] = values[name] or before.get(name)
    return replace(from_options(kind, values), exif=request.exif or old.exif), kept


def kept_note(run: str, kept: list[str]) -> str:
    names = list(map(_dashed, kept))
    return f"run {run!r} keeps its {' and '.join(names)} from before; --without {','.join(names)} drops them"


def refuse_damaged_inputs(request: AnyRequest) -> None:
    """Records that were given in memory are filed under their hash."""
    for text in texts_in(as_json(request)):
        if (
            (filed := STORED_INPUT.search(text))
            and Path(text).is_file()
            and hash_file(Path(text)) != filed[1]
        ):
            raise InputError(f"{text} is damaged: give those records to `import_run` again")


def refuse_other_settings(warehouse: Warehouse, new: RunRecord) -> None:
    """A name stands for one model and its settings. An imported file may grow and stay the same model."""
    old = find_run(warehouse, new.run)
    if old is None or _has_nothing_to_lose(warehouse, old):
        return
    is_same_import = "predictions" in old.request and old.model == new.model
    present = new.model_hash if knows_model_files(old) else new.model_hash.partition(FILES_MARK)[0]
    is_renewed = is_same_import or _is_mended(old, new) or is_later_call(new.model, old.model)
    if old.model_hash != present and not is_renewed:
        difference = (
            "an earlier version of that model" if old.model == new.model else f"the model {old.model}"
        )
    elif (
        not new.request["name"]
        and not new.request.get("preset")
        and old.request.get("images") != new.request.get("images")
        and not is_same_import
    ):
        difference = f"the images of {old.request.get('images')}"  # two folders of one name are not one run
    elif old.bundle != new.bundle or old.request.get("from_run") != new.request.get("from_run"):
        origin = old.request.get("from_run")
        difference = "a bundle" if old.bundle else f"--from {origin}" if origin else "images of its own"
    elif old.exif != new.exif:
        difference = f"--exif {old.exif}, not {new.exif}"
    elif differing := [
        key for key in old.settings | new.settings if old.settings.get(key) != new.settings.get(key)
    ]:
        difference = f"{differing[0]} {old.settings.get(differing[0])}, not {new.settings.get(differing[0])}"
    else:
        return
    raise InputError(f"run {new.run!r} was made with {difference}: choose another --name, or pass --replace")


def _has_nothing_to_lose(warehouse: Warehouse, old: RunRecord) -> bool:
    """A model that was stopped before its first caption may be run as its error advised."""
    if REPLIES not in old.bases or not any(
        one["error"].startswith("InputError") for one in old.failed_shards()
    ):
        return False
    journal = Journal(warehouse.replies_folder(old.bases[REPLIES]))
    return not has_spoken(journal) and not warehouse.parts(OUTCOMES.name, old.bases[OUTCOMES.name])


def _is_mended(old: RunRecord, new: RunRecord) -> bool:
    """A model that failed may be repaired. Its key changes, so the new one captions every image."""
    return old.model == new.model and any(
        one["shard"].startswith(("caption ", "mirror ")) for one in old.failed_shards()
    )


def _dashed(name: str) -> str:
    return name.replace("_", "-")
