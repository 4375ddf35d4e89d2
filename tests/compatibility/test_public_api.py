import re
from importlib import import_module
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
TABLE = re.findall(r"^\| `(capscope[\w.]+)` \| (.*?) \|", (DOCS / "python-api.md").read_text(), re.MULTILINE)


@pytest.mark.parametrize(("module", "names"), TABLE)
def test_the_documented_names_are_the_exported_ones(module, names):
    loaded = import_module(module)
    assert sorted(loaded.__all__) == sorted(re.findall(r"\w+", names))
    assert all(hasattr(loaded, name) for name in loaded.__all__)


@pytest.mark.parametrize(
    ("page", "holds"),
    [
        ("python-api.md", "distances == [0, 2, 2] and deltas[0] > 0 > deltas[2]"),
        ("scores.md", "0 < result.scores['spice'] < 1"),
        ("selection.md", "0 < len(kept) < len(texts)"),
    ],
)
def test_the_manuals_examples_run(page, holds, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1], names)
    assert eval(holds, names)
