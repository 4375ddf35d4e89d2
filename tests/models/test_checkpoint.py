import json
import random
import struct
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import save_file

from capscope.base.errors import InputError
from capscope.base.storage import hash_file
from capscope.models.captioner import load_captioner
from capscope.models.checkpoint import inspect_checkpoint
from capscope.models.checkpoint_file import Header, write_checkpoint
from capscope.models.settings import CaptionSettings
from capscope.models.torch7 import read_torch7

HEADER = Header(
    kind="densecap",
    layout={},
    defaults={"image_size": 320, "beams": 1},
    vocabulary=["a", "café"],
    training_images={"007": "abc"},
)


@pytest.fixture
def ours(tmp_path):
    path = tmp_path / "model.safetensors"
    write_checkpoint(path, HEADER, {"weight": np.arange(60, dtype=np.float16)}, ["a café", "a", "a"])
    return path


def refusal(path):
    with pytest.raises(InputError) as caught:
        inspect_checkpoint(path)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def ints(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)


def text(string):
    return ints(len(string)) + string.encode()


def tensor(shape, strides, offset, elements):
    storage = ints(4, 2) + text("V 1") + text("torch.FloatStorage") + struct.pack("<q", elements)
    layout = ints(len(shape)) + np.array([*shape, *strides, offset], "<i8").tobytes()
    start = ints(4, 1) + text("V 1") + text("torch.FloatTensor")
    return start + layout + storage + np.arange(elements, dtype="<f4").tobytes()


def test_a_checkpoint_says_what_it_was_trained_on(ours):
    info = inspect_checkpoint(ours)
    assert (info.path, info.kind, info.model_hash) == (ours, "densecap", hash_file(ours))
    assert info.vocabulary == ["a", "café"]
    assert info.training_captions() == ["a café", "a", "a"]
    assert info.training_images == {"007": "abc"}


def test_settings_with_the_same_effect_resolve_alike(ours):
    resolve = inspect_checkpoint(ours).resolve
    plain = resolve(CaptionSettings())
    spelt_out = resolve(CaptionSettings(min_score=-4, image_size=320, beams=1, length_penalty=2))
    assert json.dumps(plain) == json.dumps(spelt_out)
    assert resolve(CaptionSettings(**plain)) == plain
    assert resolve(CaptionSettings(beams=3, length_penalty=2))["length_penalty"] == 2


@pytest.mark.parametrize(
    "bad",
    [
        {"proposals": 0},
        {"proposals": 2.5},
        {"min_score": float("nan")},
        {"final_nms": 1.5},
        {"image_size": 100_000},
        {"beams": 0},
        {"length_penalty": float("nan")},
    ],
)
def test_settings_out_of_range_are_refused(bad):
    with pytest.raises(InputError, match="must be"):
        CaptionSettings(**bad)


def test_files_that_are_no_checkpoints_are_named_as_such(tmp_path):
    path = tmp_path / "model"
    assert "does not exist" in refusal(path)
    assert "is not a file" in refusal(tmp_path)
    for content, cause in [(b"", "neither"), (b"<html>Not found", "neither"), (b"PK\x03\x04", "zip")]:
        path.write_bytes(content)
        assert cause in refusal(path)
    save_file({"weight": np.zeros(1)}, path)
    assert "not a capscope checkpoint" in refusal(path)
    save_file({"weight": np.zeros(1)}, path, {"capscope": '{"format": 7}'})
    assert "format 7" in refusal(path)


def test_weights_that_do_not_fit_their_layout_are_refused(ours):
    with pytest.raises(InputError, match="do not fit"):
        load_captioner(ours, "cpu")


def test_any_damage_to_our_format_is_noticed(ours):
    content, chance = ours.read_bytes(), random.Random(0)
    for _ in range(300):
        damaged = bytearray(content)
        damaged[chance.randrange(len(content))] ^= 0x40
        ours.write_bytes(damaged if chance.random() < 0.8 else content[: chance.randrange(len(content))])
        assert str(ours) in refusal(ours)


def test_torch7_views_cycles_and_functions(tmp_path):
    path = tmp_path / "value.t7"
    path.write_bytes(tensor([2, 2], [1, 3], 2, 6))
    assert read_torch7(path).tolist() == [[1, 4], [2, 5]]
    function = ints(8, 2) + text("bytecode") + ints(0)
    path.write_bytes(ints(3, 1, 2) + ints(3, 1) + ints(5, 1) + ints(2) + text("f") + function)
    table = read_torch7(path)
    assert (table[table], table["f"]) == (True, None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (tensor([2, 2], [1, 3], 3, 6), "outside its storage"),
        (tensor([2], [-1], 1, 6), "outside its storage"),
        (ints(3, 1, 2**31 - 1), "ends too early"),
        (b"".join(ints(3, depth, 1) for depth in range(1, 5000)), "nested too deeply"),
        (ints(3, 1, 0), "lacks model.nets"),
    ],
    ids=["offset", "stride", "count", "depth", "other model"],
)
def test_bad_torch7_files_are_refused(tmp_path, content, cause):
    (tmp_path / "bad.t7").write_bytes(content)
    assert cause in refusal(tmp_path / "bad.t7")


def test_a_mutated_original_loads_or_is_refused(golden, tmp_path, monkeypatch):
    monkeypatch.setenv("CAPSCOPE_CACHE", str(tmp_path))
    content, chance, path = (golden / "tiny.t7").read_bytes(), random.Random(0), tmp_path / "mutant.t7"
    # Most bytes are weights: aim at the sizes and strides that follow class names.
    names = [at for at in range(0, len(content), 64) if b"torch." in content[at : at + 64]]
    refused = 0
    for _ in range(40):
        damaged = bytearray(content)
        for at in chance.sample(names, 2):
            damaged[at + chance.randrange(64)] = chance.choice([0, 1, 127, 255])
        path.write_bytes(damaged)
        try:
            inspect_checkpoint(path)
        except InputError as error:
            refused += 1
            assert "\n" not in str(error)
    assert refused > 10
    path.write_bytes(content[:-1000])
    tracemalloc.start()
    assert "ends too early" in refusal(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(content)


def test_the_original_is_converted_once_and_again_if_the_copy_breaks(golden, tmp_path, monkeypatch):
    monkeypatch.setenv("CAPSCOPE_CACHE", str(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(inspect_checkpoint, [golden / "tiny.t7"] * 4)
    assert others == [first] * 3
    assert first.model_hash == hash_file(golden / "tiny.t7")
    assert (len(first.vocabulary), first.training_captions(), first.training_images) == (54, None, {})
    written, content = first.path.stat().st_mtime_ns, first.path.read_bytes()
    assert inspect_checkpoint(golden / "tiny.t7").path.stat().st_mtime_ns == written
    first.path.write_bytes(content[:-9])
    assert inspect_checkpoint(golden / "tiny.t7").path.read_bytes() == content


def test_inspecting_imports_no_torch(ours):
    script = (
        "import sys; from capscope.models.captioner import inspect_checkpoint;"
        "inspect_checkpoint(sys.argv[1]); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, ours], check=False).returncode == 0
