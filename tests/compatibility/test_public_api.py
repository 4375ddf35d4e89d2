"""Holds the product to each release's names. Additions pass; removals, renames and reorderings fail.

A required flag or argument may become optional. A later release's file holds only what it added.
"""

import inspect
import json
import re
from dataclasses import is_dataclass
from enum import Enum
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest
import yaml
from typer.main import get_command

from capscope.cli.main import app
from capscope.warehouse.connection import connect
from capscope.warehouse.layout import Warehouse

DOCS = Path(__file__).parents[2] / "docs"
TABLE = re.findall(r"^\| `(capscope[\w.]+)` \| (.*?) \|", (DOCS / "python-api.md").read_text(), re.MULTILINE)
RELEASES = [json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("released_*.json"))]


def of_every_release(part):
    return [pytest.param(*entry, id=entry[0]) for release in RELEASES for entry in release[part].items()]


def parameters_of(function):
    """Each as `KIND name` or `KIND name=default`."""
    return [
        f"{one.kind.name} {one.name}" + ("" if one.default is one.empty else f"={default_of(function, one)}")
        for one in inspect.signature(function).parameters.values()
    ]


def default_of(function, parameter):
    """A group of options at its defaults may gain options. A made default is None if None gives the same."""
    default = parameter.default
    if is_dataclass(default) and default == type(default)():
        return f"{type(default).__name__}()"
    if repr(default) == "<factory>" and function(**{parameter.name: None}) == function():
        return "None"
    return repr(default)


def arguments_and_flags(command):
    """The arguments in order, and the flags by each of their spellings."""
    arguments, flags = [], {}
    for one in command.params:
        default = one.default.value if isinstance(one.default, Enum) else one.default
        said = "required" if one.required else f"default {default}"
        said += ", repeatable" * (one.multiple or one.nargs == -1)
        if one.param_type_name == "argument":
            arguments.append(f"{one.name}: {said}")
        else:
            flags |= dict.fromkeys([*one.opts, *one.secondary_opts], said + ", switch" * one.is_flag)
    return arguments, flags


def columns_of(connection, view):
    return [f"{name} {kind}" for name, kind, *_ in connection.sql(f'describe "{view}"').fetchall()]


def nested_names(schema, definitions):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for choice in schema.get("anyOf", []) + schema.get("allOf", []):
        yield from nested_names(choice, definitions)
    for name, inner in schema.get("properties", {}).items():
        yield name
        yield from (f"{name}.{below}" for below in nested_names(inner, definitions))


def deployed(name):
    deployments = yaml.safe_load((DOCS.parent / "prefect.yaml").read_text())["deployments"]
    entrypoint = {one["name"]: one["entrypoint"] for one in deployments}[name]
    schema = resolve_name(entrypoint).parameters.model_dump_for_openapi()
    return entrypoint, set(nested_names(schema, schema.get("definitions", {})))


@pytest.mark.parametrize(("module", "names"), of_every_release("modules"))
def test_released_names_keep_their_parameters(module, names):
    assert {name for name in names if "." not in name} <= set(import_module(module).__all__)
    for name, released in names.items():
        found = resolve_name(f"{module}:{name}")
        if released is None:  # a property, a protocol or an exception
            continue
        present = parameters_of(found)
        positional = [one for one in released if one.startswith("POSITIONAL")]
        assert present[: len(positional)] == positional, name
        assert [one for one in present if one in released] == released, name
        assert all("=" in one or one.startswith("VAR") for one in present if one not in released), name


@pytest.mark.parametrize(("words", "released"), of_every_release("commands"))
def test_released_commands_keep_their_arguments_and_flags(words, released):
    command = get_command(app)
    for word in words.split()[1:]:
        command = command.commands[word]
    arguments, flags = arguments_and_flags(command)
    for present, old in zip(arguments[: len(released["arguments"])], released["arguments"], strict=True):
        assert present in (old, old.replace("required", "default None"))
    relaxed = {flag for flag, said in released["flags"].items() if said == "required"}
    kept = {
        flag: "required" if flag in relaxed & flags.keys() else flags.get(flag) for flag in released["flags"]
    }
    assert kept == released["flags"]
    first = next(release["commands"][words] for release in RELEASES if words in release["commands"])
    added = arguments[len(first["arguments"]) :] + [flags[f] for f in flags.keys() - first["flags"]]
    assert not [one for one in added if "required" in one]


def test_released_views_keep_their_columns(tmp_path):
    with connect(Warehouse.create(tmp_path)) as connection:
        for view, released in (one.values for one in of_every_release("views")):
            assert [one for one in columns_of(connection, view) if one in released] == released, view


@pytest.mark.parametrize(("name", "released"), of_every_release("deployments"))
def test_released_deployments_keep_their_parameters(name, released):
    entrypoint, parameters = deployed(name)
    assert entrypoint == released["entrypoint"]
    assert set(released["parameters"]) - parameters == set()


def test_every_released_module_is_documented():
    assert {one.id for one in of_every_release("modules")} <= dict(TABLE).keys()


@pytest.mark.parametrize(("module", "names"), TABLE)
def test_the_documented_names_are_the_exported_ones(module, names):
    loaded = import_module(module)
    assert sorted(loaded.__all__) == sorted(re.findall(r"\w+", names))
    assert all(hasattr(loaded, name) for name in loaded.__all__)


@pytest.mark.parametrize(
    ("page", "holds"),
    [
        ("python-api.md", "distances == [0, 2, 2] and deltas[0] > 0 > deltas[2] and len(rows) == 4"),
        ("extending.md", "Commas.declaration().findings[0].name == 'comma_count_mean'"),
        ("scores.md", "0 < result.scores['spice'] < 1"),
        ("selection.md", "0 < len(kept) < len(texts)"),
    ],
)
def test_the_manuals_examples_run(page, holds, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)), names)
    assert eval(holds, names)
