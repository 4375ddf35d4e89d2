"""From the value of `--model` to its backend."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError
from capscope.base.options import from_options, local_path, options_of
from capscope.base.user_code import Loaded, installed, load_entry_point
from capscope.formats.answers.cleaning import CLEANING_SIGNATURE
from capscope.models.answering.hub_files import absolute_name
from capscope.models.backends.base import Backend
from capscope.models.backends.checkpoint import AUTHORS_MODEL, STARTER, Checkpoint
from capscope.models.backends.function import Function
from capscope.models.backends.handed import SCHEME, Handed
from capscope.models.backends.hub import Hub
from capscope.models.backends.served import Served
from capscope.models.backends.writer import Writer

ENTRY_POINTS = "capscope.backends"
BUILT_IN: dict[str, type[Backend]] = {
    "checkpoint": Checkpoint,
    "python": Function,
    "hf": Hub,
    "openai": Served,
    SCHEME: Handed,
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


def find_backend(model: str, chosen: Mapping[str, Any]) -> Backend:
    """`chosen` holds the options that the user has set. One that the backend lacks is refused."""
    model = full_name(model)
    (kind, loaded), values = _kind_of(model), dict(chosen)
    if "model_options" not in (one.name for one in fields(kind)):
        values |= values.pop("model_options", {})
    if unknown := sorted(values.keys() - {"model_options", *options_of(kind)}):
        known = ", ".join(options_of(kind)) or "those of --model-option"
        raise InputError(f"the model {model} has no option {unknown[0]}; its options are {known}")
    values |= {"spec": _parts(model)[1]}
    return _with_code(
        kind.configured(values, from_options, finds_files=bool(loaded) or kind is Function), loaded
    )


def stored_backend(model: str, options: Mapping[str, Any]) -> Backend:
    """From its `stored_options`."""
    kind, loaded = _kind_of(model)
    return _with_code(kind.configured(options), loaded)


def signature_of(backend: Backend, model: str) -> dict[str, Any]:
    """All that decides a backend's captions, but for the files that a user's code reads."""
    loaded = _kind_of(model)[1]
    cleaning = [] if backend.raw or isinstance(backend, Writer) else [CLEANING_SIGNATURE]
    return backend.outward(
        {"model": backend.identity(), "settings": backend.settings(), "revision": backend.revision()}
    ) | {"code": [type(backend).__name__, backend.version, loaded and loaded.code, *cleaning]}


def _kind_of(model: str) -> tuple[type[Backend], Loaded | None]:
    """The class, and its code if it is another package's."""
    if (scheme := _parts(model)[0]) in BUILT_IN:
        return BUILT_IN[scheme], None
    loaded = load_entry_point(ENTRY_POINTS, scheme)
    if not (isinstance(loaded.value, type) and issubclass(loaded.value, Backend)):
        raise InputError(f"the entry point {scheme} is no subclass of capscope.api.Backend")
    return loaded.value, loaded


def _with_code(backend: Backend, loaded: Loaded | None) -> Backend:
    vars(backend).update({"_users_code": loaded} if loaded else {})
    return backend


def _parts(model: str) -> tuple[str, str]:
    scheme, colon, spec = model.partition(":")
    if not colon or "/" in scheme or Path(model).exists():
        return "checkpoint", model
    if scheme.lower() in BUILT_IN or scheme in installed(ENTRY_POINTS):
        return scheme.lower() if scheme.lower() in BUILT_IN else scheme, spec
    local_path(model)  # refuses a URL
    schemes = ", ".join([*(one for one in BUILT_IN if one != SCHEME), *installed(ENTRY_POINTS)])
    raise InputError(f"the model {model} does not exist, and {scheme} is none of the schemes {schemes}")
