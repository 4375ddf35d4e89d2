"""A stored row's key covers all that decides it, as the worker really loaded it."""

import gzip
import os
import shutil
from pathlib import Path

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from capscope import api
from capscope.flows.executors import inline
from capscope.metrics.selection.signature import _SHIPPED as SELECTOR
from capscope.metrics.spice.parser import SHIPPED as PARSER
from capscope.metrics.spice.parser import load_parser
from capscope.models import encoder_revision
from capscope.models.backends.checkpoint import Checkpoint

COUNTING = """
import numbers_beside

class Counting(Analysis):
    name, columns = "counting", [Column("n", int, "A number.")]

    def compute(self, items, context):
        return [{"n": numbers_beside.N + %d} for _ in items]
"""
STARTER = Path(__file__).parents[2] / "models" / "data" / "starter.safetensors"
SAYING = "def say(images):\n    return [%r] * len(images)"


@pytest.fixture
def before_work(monkeypatch):
    """Does something after a run is planned, just before the shards of one kind of work."""

    def arrange(work, action):
        def compute(plan, shard, report):
            if shard.work == work:
                action()
            return original(plan, shard, report)

        monkeypatch.setattr(inline, "compute_shard", compute)

    original = inline.compute_shard
    return arrange


def test_a_changed_corpus_behind_a_linked_folder_is_indexed_again(study):
    (corpus := study.folder / "corpus").mkdir()
    (corpus / "linked").symlink_to(study.folder / "elsewhere")
    for text, memorised in [("a red dog", 100), ("a tan cow", 0)]:
        study.write("elsewhere/captions.json", f'{{"1": ["{text}"]}}')
        result = study.imported({"00": ["a red dog"]}, training_captions=corpus)
        assert result.findings["distance_0_percent"] == memorised


def test_empty_captions_and_other_apostrophes_are_not_novel(study):
    captions = {"1": ["the dog’s bowl"], "2": [""], "3": ["..."], "4": ["a kite"]}
    result = study.imported(captions, training_captions=["the dog's bowl"])
    novel = dict(study.rows("select image_id, is_creative from caption_analysis"))
    assert [novel.get(image) for image in "1234"] == [False, None, None, True]
    assert result.findings["novel_percent"] == result.findings["distance_0_percent"] == 50


@pytest.mark.parametrize("is_in_flow", [True, False])
def test_the_parser_is_the_flows_and_not_the_workers(study, before_work, monkeypatch, is_in_flow):
    mute = study.folder / "mute.safetensors"
    weights = {
        k: v * 0 - 9 * k.endswith("bias") if v.dtype.kind == "f" else v for k, v in load_file(PARSER).items()
    }
    save_file(weights, mute, safe_open(PARSER, "np").metadata())
    monkeypatch.setenv("CAPSCOPE_PARSER", str(mute) if is_in_flow else "")
    before_work("phrases", lambda: monkeypatch.setenv("CAPSCOPE_PARSER", "" if is_in_flow else str(mute)))
    study.imported({"00": ["a red dog"]})
    flows, workers = (
        load_parser(one).parse(["a red dog"])[0] for one in [mute, PARSER][:: 1 if is_in_flow else -1]
    )
    assert (
        sorted(map(tuple, study.column("select tuple from caption_tuples"))) == list(flows) != list(workers)
    )


@pytest.mark.parametrize(("option", "work"), [("selector", "selections"), ("paraphrases", "standard_scores")])
def test_a_file_changed_after_planning_commits_nothing(study, before_work, option, work):
    def write(version):
        if option == "selector":
            save_file(load_file(SELECTOR), file, {"version": version})
        else:
            file.write_bytes(gzip.compress(f"0.5\ndog\n{version}\n".encode()))

    file = study.folder / "file.gz"
    write("hound")
    before_work(work, lambda: write("puppy"))
    with pytest.raises(api.RunFailedError, match=f"{work} has changed since the run was planned"):
        # Of a single caption the selection is known without the selector.
        said = {image: [*captions, "a bus"] for image, captions in study.captions.items()}
        study.imported(said, references=study.scenes.references, **{option: file})
    assert study.column(f"select count(*) from parts.{work}") == [0]


@pytest.mark.parametrize("is_checkpoint", [True, False])
def test_a_model_changed_after_planning_commits_nothing(study, before_work, random_model, is_checkpoint):
    file = study.write("model.py", SAYING % "a dog")
    if is_checkpoint:
        file = shutil.copy(random_model, study.folder / "model.safetensors")
    changed = STARTER.read_bytes() if is_checkpoint else (SAYING % "a cat").encode()
    before_work("outcomes", lambda: file.write_bytes(changed))
    with pytest.raises(api.InputError, match="has changed since the run was planned"):
        study.run(file if is_checkpoint else f"python:{file}:say")
    assert study.column("select count(*) from parts.outcomes") == [0]


def test_edited_code_is_run_again(study):
    for folder, own, beside in [("a", 10, 1), ("a", 20, 1), ("a", 20, 2), ("b", 20, 3)]:
        file = study.write(f"{folder}/counting.py", COUNTING % own)
        # As for two edits within a second, which Python's own cache takes for none.
        os.utime(study.write(f"{folder}/numbers_beside.py", f"N = {beside}"), (1e9, 1e9))
        assert study.imported(analysis=file).findings["n_mean"] == own + beside


def test_an_edited_model_captions_again_once_it_may_replace_the_run(study):
    model = f"python:{study.write('model.py', SAYING % 'a dog')}:say"
    study.run(model)
    study.write("model.py", SAYING % "a cat")
    with pytest.raises(api.InputError, match="an earlier version of that model"):
        study.run(model)
    study.run(model, replace=True)
    assert study.column("select caption from captions") == ["a cat"] * 3


def test_inference_is_keyed_by_its_code_and_its_encoder(study, random_model, monkeypatch):
    def stored_after_a_run():
        study.run(random_model, limit=1, proposals=2)
        return len(list(study.warehouse.glob("parts/outcomes/*/*.parquet")))

    assert [stored_after_a_run(), stored_after_a_run()] == [1, 1]
    monkeypatch.setattr(Checkpoint, "version", 2)
    assert stored_after_a_run() == 2
    monkeypatch.setattr(encoder_revision, "encoder_revision", lambda info: "newer")
    assert stored_after_a_run() == 3
