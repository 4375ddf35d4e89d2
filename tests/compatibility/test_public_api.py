"""Holds the product to the names that the manual, `--help` and the views have shown. Additions pass."""

import inspect
import json
import re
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
RELEASED = json.loads(Path(__file__).with_name("released_names.json").read_text())


def lost(part, names_of):
    """The released names that `names_of` no longer gives, each with its owner."""
    present = {owner: set(names_of(owner)) for owner in RELEASED[part]}
    return [
        (owner, name) for owner, names in RELEASED[part].items() for name in {*names.split()} - present[owner]
    ]


def test_python_keeps_its_names_and_their_parameters():
    def parameters(name):
        module, _, inner = name.partition(":")
        assert f"`{inner.partition('.')[0]}`" in dict(TABLE)[module]
        found = resolve_name(name)
        return inspect.signature(found).parameters if RELEASED["python"][name] else ()

    assert lost("python", parameters) == []


def test_commands_keep_their_flags():
    root = get_command(app)

    def flags(words):
        command = root
        for word in words.split()[1:]:
            command = command.commands[word]
        return [flag for one in command.params for flag in (*one.opts, *one.secondary_opts)]

    assert lost("commands", flags) == []


def test_views_keep_their_columns(tmp_path):
    with connect(Warehouse.create(tmp_path)) as connection:
        assert lost("views", lambda view: connection.sql(f'from "{view}"').columns) == []


def test_deployments_keep_their_flows():
    deployments = yaml.safe_load((DOCS.parent / "prefect.yaml").read_text())["deployments"]
    assert {one["name"]: one["entrypoint"] for one in deployments}.items() >= RELEASED["deployments"].items()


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
