"""What the train commands hand to their flows. tests/flows runs the flows."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from capscope.base.errors import InputError
from capscope.cli import flow_display
from capscope.cli.commands.train import app
from capscope.flows.serving.launcher import Outcome

DATA = ["--images", "scenes", "--references", "references.json"]


@pytest.fixture
def train(scenes, monkeypatch):
    def run_flow(flow, parameters, **_):
        return Outcome("done", result={"figures": {"flow": flow.partition(":")[2], **parameters}})

    def run(command, *flags):
        words = [command, "--out", "model", "--format", "json", *flags]
        return json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)

    monkeypatch.chdir(scenes.folder)
    monkeypatch.setattr(flow_display, "run_flow", run_flow)
    return run


@pytest.mark.parametrize("kind", ["nic", "retrieval"])
def test_each_flag_reaches_its_group_and_paths_become_absolute(train, scenes, kind):
    sent = train(kind, *DATA, "--encoder", "local-dir:mine", "--limit", "5", "--device", "CPU")
    assert (sent["flow"], sent["out"]) == (f"train_{kind}", str(scenes.folder / "model"))
    assert (sent["data"]["images"], sent["data"]["limit"]) == (str(scenes.images), 5)
    assert sent["options"]["encoder"] == f"local-dir:{scenes.folder / 'mine'}"
    assert sent["options"]["device"] == sent["cluster"]["device"] == "cpu"


def test_densecap_applies_the_limit_itself(train):
    sent = train("densecap", *DATA, "--limit", "5", "--fine-tune")
    assert (sent["data"]["limit"], sent["options"]["limit"], sent["options"]["fine_tune"]) == (None, 5, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nic", *DATA, "--out", "scenes"], "is a folder"),
        (["nic", *DATA, "--epochs", "0"], "epochs must be"),
        (["nic", *DATA, "--glove", "references.json"], "GloVe"),
        (["nic", *DATA, "--reference-column", "text"], "ROLE=NAME"),
        (["densecap", *DATA, "--objects", "absent.json"], "does not exist"),
        (["densecap", *DATA, "--references", "absent.json"], "absent.json"),
        (["parser", "--factual", "scenes"], "train.csv does not exist"),
    ],
)
def test_bad_input_is_refused_before_a_flow_starts(train, words, message):
    with pytest.raises(InputError, match=message):
        train(*words)


def test_declaring_the_flags_loads_no_heavy_library():
    program = "import sys, capscope.cli.commands.search, capscope.cli.commands.train; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split()
    assert not {"numpy", "torch", "pydantic", "duckdb"}.intersection(loaded)
