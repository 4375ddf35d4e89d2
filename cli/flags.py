"""From a command's flags to a request."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from capscope.cli.options import column_names
from capscope.formats.errors import InputError

_Model = TypeVar("_Model", bound=BaseModel)


def request_from(kind: type[_Model], flags: Mapping[str, Any]) -> _Model:
    """Flags are flat and named like the request's fields, however those are grouped."""
    values: dict[str, Any] = {}
    for name, field in kind.model_fields.items():
        if isinstance(field.default, BaseModel):
            values[name] = request_from(type(field.default), flags)
        elif flags.get(name) is not None:
            values[name] = column_names(flags[name]) if name.endswith("columns") else flags[name]
    try:
        return kind(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]} {first['input']!r}: {first['msg'].lower()}") from None
