"""An editable install finds any folder, but a wheel holds only those that are listed."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_wheel_holds_every_subpackage():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    rooms = {one.parent for one in ROOT.glob("*/__init__.py")} - {ROOT / "benchmarks"}
    folders = [one.parent.relative_to(ROOT) for room in rooms for one in room.rglob("__init__.py")]
    assert {*listed} == {"capscope", *(".".join(["capscope", *one.parts]) for one in folders)}
