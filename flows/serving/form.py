"""A request as the Prefect UI shows it: the form, and the way back from what the form saves."""

import re
from collections.abc import Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from typing import Any

from pydantic import TypeAdapter

from capscope.base.errors import InputError
from capscope.base.options import as_json, default_of, flat_options, options_of
from capscope.flows.requests import inputs_named

MORE = "more"
_FIRST = (
    "predictions",
    "runs",
    "run",
    "format",
    "out",
    "keep",
    "prefer",
    "trim",
    "overwrite",
    "images",
    "references",
    "model",
    "name",
    "training_captions",
    "limit",
    "preset",
    "warehouse",
)
_GROUPS = {
    "captioning": ("Model settings", "How the model captions. A run keeps these for good."),
    "layout": ("Layout", "What the file of predictions does not say of itself."),
    "analysis": ("Analysis settings", "The judge, objects, splits, columns and the options of analyses."),
    MORE: ("More", ""),
    "cluster": ("Workers", "Where the work is done. It does not change the results."),
}
_UNCHANGED = {"type": "null", "title": "Unchanged"}
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum"}
_OF_THE_COMMAND_LINE = re.compile(r" (?:Repeatable\.|Write --\S+$)")


def form_schema(kind: Any) -> dict[str, Any]:
    """No field has a default, which the UI would save as if it had been chosen."""
    first: dict[str, Any] = {}
    groups: dict[str, dict[str, Any]] = {}
    for name, one in options_of(kind).items():
        group = _group_of(kind, name)
        (groups.setdefault(group, {}) if group else first)[name] = _field(kind, one)
    properties = {name: first[name] for name in _FIRST if name in first}
    for name, (title, description) in _GROUPS.items():
        if name in groups:  # it stays folded until it is opened, or has a value
            choices = [_UNCHANGED, {"$ref": f"#/definitions/{name}"}]
            description = description or ", ".join(map(_title, groups[name])) + "."
            properties[name] = {"title": title, "description": description, "anyOf": choices}
    return {
        "title": "Parameters",
        "type": "object",
        "properties": _in_order(properties),
        "required": [name for name, one in options_of(kind).items() if default_of(one) is MISSING],
        "definitions": {
            name: {"title": "Change", "type": "object", "properties": _in_order(own)}
            for name, own in groups.items()
        },
    }


def as_parameters(kind: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Options by name, each in its place in the form."""
    parameters: dict[str, Any] = {}
    for name, value in options.items():
        group = _group_of(kind, name)
        (parameters.setdefault(group, {}) if group else parameters)[name] = value
    return parameters


def as_options(kind: Any, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Those that have a value, by name. Any may also stand outside its group."""
    from prefect.utilities.schema_tools import HydrationContext, HydrationError, hydrate

    try:
        plain = hydrate(
            dict(parameters), HydrationContext(raise_on_error=True)
        )  # a schedule keeps JSON as text
    except HydrationError as error:
        raise InputError(f"a parameter cannot be read: {error.message}") from None
    more = plain.pop(MORE, None) or {}
    values = (pair for each in (more, flat_options(kind, plain)) for pair in each.items())
    return {name: one for name, value in values if (one := _trimmed(value)) not in (None, "", [], {})}


def chosen_values(request: Any) -> dict[str, Any]:
    """Those that differ from their defaults, by name. A warehouse's default depends on the folder."""
    declared = options_of(request)
    values = flat_options(type(request), as_json(request))
    return {name: value for name, value in values.items() if value != default_of(declared[name])}


def overridden(kind: Any, deployed: Mapping[str, Any], asked: Mapping[str, Any]) -> dict[str, Any]:
    """A flow run's options. Whatever it leaves null or empty is the deployment's."""
    changed = {name: value for name, value in asked.items() if value != deployed.get(name)}
    options = as_options(kind, deployed) | as_options(kind, changed)
    dropped = inputs_named(options.get("without", ()))
    return {name: value for name, value in options.items() if name not in dropped}


def in_form_words(kind: Any, text: str) -> str:
    """With the form's fields in the place of flags."""
    flags = {
        one.metadata.get("flag") or f"--{name.replace('_', '-')}": name
        for name, one in options_of(kind).items()
    }

    def field(flag: re.Match[str]) -> str:
        if not (name := flags.get(flag[2])):
            return flag[0]
        group = _group_of(kind, name)
        return f"{'set ' if flag[1] else ''}“{_title(name)}”" + (
            f" (under {_GROUPS[group][0]})" if group else ""
        )

    return re.sub(r"(pass )?(--[a-z][a-z-]*)", field, text)


def _field(kind: Any, one: Field[Any]) -> dict[str, Any]:
    declared: Any = one.type
    schema = TypeAdapter(declared).json_schema()
    [schema] = (choice for choice in schema.get("anyOf", [schema]) if choice["type"] != "null")
    schema |= {key: one.metadata[bound] for bound, key in _BOUNDS.items() if bound in one.metadata}
    description = in_form_words(kind, _OF_THE_COMMAND_LINE.sub("", one.metadata["description"]))
    if (default := default_of(one)) not in (MISSING, None, [], {}) and not isinstance(default, bool):
        description += f" By default {default}."
    description += ' Write it as JSON: {"NAME": "VALUE"}.' * (schema["type"] == "object")
    description += " The flow run takes it too, in place of its Run Name." * (one.name == "name")
    if "enum" in schema:  # Prefect lets any other field be null by itself
        schema = {"anyOf": [_UNCHANGED, schema | {"title": "Choose"}]}
    return schema | {"title": _title(one.name), "description": description}


def _group_of(kind: Any, name: str) -> str | None:
    groups = (one.name for one in fields(kind) if is_dataclass(one.type) and name in options_of(one.type))
    return None if name in _FIRST else next(groups, MORE)


def _in_order(properties: dict[str, Any]) -> dict[str, Any]:
    return {name: one | {"position": place} for place, (name, one) in enumerate(properties.items())}


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _trimmed(value: Any) -> Any:
    """The form's boxes take several lines, so a pasted path brings its line break along."""
    if isinstance(value, list):
        return [one for one in map(_trimmed, value) if one not in (None, "")]
    return value.strip() if isinstance(value, str) else value
