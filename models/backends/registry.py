"""From the value of `--model` to its backend."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from capscope.formats.errors import InputError
from capscope.formats.options import from_options, local_path, options_of
from capscope.formats.user_code import installed, load_entry_point
from capscope.models.answering.hub_files import absolute_name
from capscope.models.backends.base import Backend
from capscope.models.backends.checkpoint import AUTHORS_MODEL, STARTER, Checkpoint
from capscope.models.backends.function import Function
from capscope.models.backends.hub import Hub
from capscope.models.backends.served import Served

ENTRY_POINTS = "capscope.backends"
BUILT_IN: dict[str, type[Backend]] = {
    "checkpoint": Checkpoint,
    "python": Function,
    "hf": Hub,
    "openai": Served,
}


def full_name(model: str) -> str:
    """The same from any folder. A file that is called like a model is written as ./starter."""
    if model.lower() in (STARTER, AUTHORS_MODEL):
        return model.lower()
    scheme, spec = _parts(model)
    if scheme == "python":
        file, _, function = spec.rpartition(":")
        if not file.lower().endswith(".py"):
            raise InputError(f"--model {model}: name a function as python:FILE.py:FUNCTION")
        return f"python:{local_path(file)}:{function}"
    if scheme == "hf":
        return f"hf:{spec and absolute_name(spec)}"
    return str(local_path(spec)) if scheme == "checkpoint" else f"{scheme}:{spec}"


def backend_kind(model: str) -> tuple[type[Backend], str | None]:
    """The class, and the hash of its code if it is another package's."""
    if (scheme := _parts(model)[0]) in BUILT_IN:
        return BUILT_IN[scheme], None
    kind, code = load_entry_point(ENTRY_POINTS, scheme)
    if not (isinstance(kind, type) and issubclass(kind, Backend)):
        raise InputError(f"the entry point {scheme} is no subclass of capscope.api.Backend")
    return kind, code


def find_backend(model: str, chosen: Mapping[str, Any]) -> Backend:
    """`chosen` holds the options that the user has set. One that the backend lacks is refused."""
    model = full_name(model)
    kind, values = backend_kind(model)[0], dict(chosen)
    if "model_options" not in (one.name for one in fields(kind)):
        values |= values.pop("model_options", {})
    if unknown := sorted(values.keys() - {"model_options", *options_of(kind)}):
        known = ", ".join(options_of(kind)) or "those of --model-option"
        raise InputError(f"the model {model} has no option {unknown[0]}; its options are {known}")
    return from_options(kind, values | {"spec": _parts(model)[1]})


def signature_of(backend: Backend, model: str) -> dict[str, Any]:
    """All that decides a backend's captions."""
    return {
        "model": backend.identity(),
        "settings": backend.settings(),
        "revision": backend.revision(),
        "code": [type(backend).__name__, backend.version, backend_kind(model)[1]],
    }


def _parts(model: str) -> tuple[str, str]:
    scheme, colon, spec = model.partition(":")
    if not colon or "/" in scheme or Path(model).exists():
        return "checkpoint", model
    if scheme.lower() in BUILT_IN or scheme in installed(ENTRY_POINTS):
        return scheme.lower() if scheme.lower() in BUILT_IN else scheme, spec
    local_path(model)  # refuses a URL
    schemes = ", ".join([*BUILT_IN, *installed(ENTRY_POINTS)])
    raise InputError(f"the model {model} does not exist, and {scheme} is none of the schemes {schemes}")
