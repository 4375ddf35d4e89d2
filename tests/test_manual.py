"""The manual's commands: those of the README and the job pages are run, and all others are parsed."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from capscope.cli.derived_flags import with_bare_values
from capscope.cli.main import app
from capscope.flows.requests import RunRequest

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "examples" / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
]
JOBS = ["score-a-file", "compare-models", "find-inventions", "run-a-model", "extending"]
COMMAND = re.compile(r"^(?:\w+=\S+ )*capscope ((?:[^\n\"\\]|\\\n|\"[^\"]*\")+)", re.MULTILINE)


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    lines = [line.replace("\\\n", " ").rstrip("& ") for block in blocks for line in COMMAND.findall(block)]
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    for words in commands(page):
        command = get_command(app)
        while hasattr(command, "commands"):
            command, words = command.commands[words[0]], words[1:]
        command.make_context("capscope", with_bare_values(RunRequest, words))


@pytest.mark.parametrize(
    "page", [PAGES[0], *(ROOT / "docs" / f"{job}.md" for job in JOBS)], ids=lambda p: p.name
)
def test_the_commands_run(page, offline, tmp_path, request):
    """Stand-ins take the places of the captioners, SigLIP and the server. `serve` has tests of its own."""
    for folder in ("examples", "cli/data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for words in [words for words in commands(page) if words[0] != "serve"]:
        if "hf:HuggingFaceTB/SmolVLM-256M-Instruct" in words:
            words += ["--model", f"hf:{request.getfixturevalue('tiny_blip')}"]
            words += ["--judge", words[-1]] * ("--judge" in words)
        if words[-1] == "--judge" and page == PAGES[0]:  # the job's own page runs the real one
            words += [f"hf:{request.getfixturevalue('tiny_blip')}"]
        if "--endpoint" in words:
            words += ["--endpoint", request.getfixturevalue("chat").url]
        if "image_match" in words:
            words += ["--match-model", request.getfixturevalue("tiny_clip")]
        printed = offline(*words, cwd=tmp_path).stdout
        assert len(printed.splitlines()) > (2 if words[0] == "sql" else 0)


def test_four_commands_clean_the_bundled_photos(offline, tmp_path):
    """With the real captioner."""
    for folder in ("examples", "cli/data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    steps = commands(ROOT / "docs" / "clean-a-set.md")
    assert [words[0] for words in steps[:4]] == ["import", "run", "curate", "export"]
    for words in (words for words in steps if not any(word.startswith("web") for word in words)):
        assert offline(*words, cwd=tmp_path).stdout
    counts = "select count(*) filter (has_defect) from caption_analysis where run = ?"
    assert (offline.column(counts, "noisy"), offline.column(counts, "clean")) == ([5], [0])
    out, noisy = tmp_path / "clean-set", json.loads((ROOT / "examples/noisy.json").read_text())
    texts = {row["file_name"]: row["text"] for row in map(json.loads, (out / "metadata.jsonl").open())}
    assert [name for name in noisy if texts[name] == noisy[name]] == ["cat.jpg"]
    assert "coffee" in texts["coffee.jpg"].lower() and "camera" in texts["cameraman.jpg"].lower()
    assert all((out / name).read_bytes() == (ROOT / "cli/data/photos" / name).read_bytes() for name in noisy)


@pytest.mark.filterwarnings("ignore")
def test_the_training_loop_learns_and_passes_its_gate(offline, tmp_path, monkeypatch):
    page, names = ROOT / "docs" / "training-loop.md", {}
    shutil.copytree(ROOT / "cli/data", tmp_path / "cli/data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAPSCOPE_WAREHOUSE", str(offline.warehouse))
    exec(re.search(r"```python\n(.*?)```", page.read_text(), re.DOTALL)[1], names)
    query = "select value from findings where finding = 'cider' order by run"
    trained, untrained = offline.column(query)
    assert trained == pytest.approx(names["checked"].scores["cider"])
    assert trained > 2 * untrained
    [gate] = commands(page)
    assert "worse" in offline(*gate).stdout
