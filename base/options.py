"""Options are declared once, as dataclass fields. Flags, the Prefect form and the API derive from them."""

from collections.abc import Iterator, Mapping
from dataclasses import MISSING, Field, field, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from capscope.base.errors import InputError
from capscope.base.remote import RemotePath, check_url, located

_Kind = TypeVar("_Kind")


def option(default: Any, description: str, **details: Any) -> Any:
    """Declare an option. A default of `...` makes it required.

    Args:
        details: pydantic's bounds, such as `ge`; for the command line, `flag`, `metavar`, `envvar` and
            `bare`, the value of the flag when it stands alone; `may_be_folder`, for a text that is
            either a name or a path; `may_be_url`; `secret`, for a secret whose name does not give it away;
            and `derived`, for a built-in analysis's value that follows from the inputs and has no flag.
    """
    metadata = {"description": description, **details}
    if isinstance(default, list | dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=MISSING if default is ... else default, metadata=metadata)


def options_of(kind: Any) -> dict[str, Field[Any]]:
    """The options by name, with those of the groups that `kind` holds."""
    found: dict[str, Field[Any]] = {}
    for one in fields(kind):
        if is_dataclass(one.type):
            found |= options_of(one.type)
        elif "description" in one.metadata:
            found[one.name] = one
    return found


def default_of(one: Field[Any]) -> Any:
    """MISSING for a required option."""
    return one.default if one.default_factory is MISSING else one.default_factory()


def from_options(kind: type[_Kind], values: Mapping[str, Any]) -> _Kind:
    """Check the values that `kind` declares, however it groups them. None stands for the default."""
    return validated(kind, _grouped(kind, values))


def flat_options(kind: Any, grouped: Mapping[str, Any]) -> dict[str, Any]:
    """What `from_options` takes, from the values as `kind` groups them."""
    groups = {one.name for one in fields(kind) if is_dataclass(one.type)}
    flat = {name: value for name, value in grouped.items() if name not in groups}
    return flat | {name: value for group in groups for name, value in (grouped.get(group) or {}).items()}


def validated(kind: type[_Kind], values: Any) -> _Kind:
    from pydantic import ValidationError

    try:
        return _adapter(kind).validate_python(values)  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
            raise cause from None
        name = next((part for part in reversed(first["loc"]) if isinstance(part, str)), "the value")
        given = "" if first["type"] == "missing" else f" {first['input']!r}"
        raise InputError(f"{name}{given}: {first['msg'].lower()}") from None


def chosen_options(options: Any) -> dict[str, Any]:
    """Those of a group that differ from their defaults."""
    defaults = vars(type(options)())
    return {name: value for name, value in vars(options).items() if value != defaults[name]}


def as_json(options: object) -> dict[str, Any]:
    """What `validated` turns back into the same options."""
    return _adapter(type(options)).dump_python(options, mode="json")  # type: ignore[arg-type]


def texts_in(value: Any) -> list[str]:
    """Those of a value that JSON can hold, however deep they lie."""
    if isinstance(value, dict | list | tuple):
        return [
            text for one in (value.values() if isinstance(value, dict) else value) for text in texts_in(one)
        ]
    return [value] if isinstance(value, str) else []


def dicts_in(value: Any) -> Iterator[dict[str, Any]]:
    """Those of a value that JSON can hold, itself included."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from dicts_in(member)


def local_path(path: Path | str) -> Path:
    """Made absolute, since workers and later retries start in other folders."""
    if isinstance(found := located(path), RemotePath):
        raise InputError(
            f"{found.parts[0]}//... is a URL, and only photos, captions and exports may be at one: "
            "mount it, or copy the files"
        )
    return found.expanduser().absolute()


def path_or_url(path: Path | str) -> Path:
    if not isinstance(found := located(path), RemotePath):
        return local_path(found)
    check_url(found)
    return found


class Options:
    """Base of the frozen dataclasses that hold options. It refuses unknown names and makes paths absolute."""

    __pydantic_config__ = {"extra": "forbid", "defer_build": True}

    def __post_init__(self) -> None:
        declared = getattr(self, "__dataclass_fields__", {})
        for name, value in vars(self).items():
            if isinstance(value, Path):
                may_be_url = name in declared and declared[name].metadata.get("may_be_url")
                object.__setattr__(self, name, (path_or_url if may_be_url else local_path)(value))
        for name, one in declared.items():
            if one.metadata.get("may_be_folder") and Path(getattr(self, name)).expanduser().is_dir():
                object.__setattr__(self, name, str(local_path(getattr(self, name))))


def _grouped(kind: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        one.name: _grouped(one.type, values) if is_dataclass(one.type) else values[one.name]
        for one in fields(kind)
        if is_dataclass(one.type) or values.get(one.name) is not None
    }


@cache
def _adapter(kind: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
