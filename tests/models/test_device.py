import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch

from capscope.analyses.builtin.image_match import ImageMatch
from capscope.base import gpu_probe, hardware
from capscope.base.errors import InputError
from capscope.base.hardware import Gpu
from capscope.flows.executors import worker_shapes
from capscope.metrics.match.encoder import Encoder
from capscope.models import device

GB = 2**30
T4, A100, TAKEN = Gpu(0, "T4", 15 * GB), Gpu(0, "A100", 80 * GB, True), Gpu(0, fault="busy or unavailable")


@pytest.fixture
def cards(monkeypatch):
    """Give the machine these GPUs, as the probe would report them."""

    def install(*gpus, has_bfloat16=False):
        numbered = [gpu._replace(number=number) for number, gpu in enumerate(gpus)]
        monkeypatch.setattr(hardware, "has_gpu_driver", lambda: True)
        monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: has_bfloat16)
        monkeypatch.setattr(hardware, "_probed", lambda _: numbered)
        monkeypatch.setattr(gpu_probe, "probe", numbered.__getitem__)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(gpus))
        monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
        monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)

    return install


def test_a_gpu_that_does_not_work_is_passed_over_aloud_or_refused(monkeypatch):
    """As PyTorch reports a card that its build or its driver cannot drive."""
    if torch.cuda.is_available():
        pytest.skip("this machine's GPU works")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.warns(UserWarning, match="the CPU does the work"):
        assert device.find_device(None).type == "cpu"
    with pytest.raises(InputError, match=r"cannot use it .*--device cpu"):
        device.find_device("cuda")


def test_every_model_on_a_gpu_gets_whole_floats(cards):
    cards(T4)
    assert device.find_device(None).type == "cuda"
    assert not torch.backends.cudnn.allow_tf32


def test_a_cluster_counts_only_the_gpus_that_a_worker_would_use(monkeypatch):
    monkeypatch.setattr(hardware, "has_gpu_driver", lambda: True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")
    assert hardware.usable_gpus(None) == []


def test_a_gpu_that_is_taken_costs_no_other(cards, monkeypatch):
    cards(TAKEN, T4, T4)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,7")
    said = []
    assert worker_shapes.machine_shape(GB, hardware.usable_gpus("cuda", said.append), None, None).gpus == [
        "6",
        "7",
    ]
    assert said == ["GPU 0 is left out, since PyTorch cannot use it (busy or unavailable)"]
    with pytest.warns(UserWarning, match="GPU 0 is left out"):
        assert device.find_device("cuda") == torch.device("cuda:1")


@pytest.mark.parametrize("model", ["starter", "hf:any"])
def test_checking_a_device_leaves_this_process_without_torch(model):
    script = f"""
import sys
from capscope.base.errors import InputError
from capscope.models.backends.registry import find_backend
backend = find_backend({model!r}, {{}})
backend.settings = dict
try:
    backend.check_device("cuda")
except InputError as error:
    print(error, "torch" in sys.modules)
"""
    command = ["env", "CUDA_VISIBLE_DEVICES=", sys.executable, "-c", script]
    assert subprocess.check_output(command, text=True).endswith("finds no such GPU False\n")


@pytest.mark.parametrize("has_it", [False, True])
def test_a_precision_that_the_device_lacks_is_refused(cards, has_it):
    cards(has_bfloat16=has_it)
    with nullcontext() if has_it else pytest.raises(InputError, match="bfloat16 needs a GPU"):
        device.check_precision("bfloat16", [])
    with pytest.raises(InputError, match="the GPU T4 lacks bfloat16"):
        device.check_precision("bfloat16", [A100, T4])
    with pytest.raises(InputError, match="int8 needs the CPU: pass --device cpu"):
        device.check_precision("int8", [A100])


@pytest.mark.parametrize(
    ("gpus", "on_cpu", "precision"),
    [
        ([A100], False, "bfloat16"),
        ([T4], True, "float32"),
        ([A100, T4], True, "float32"),
        ([TAKEN], False, "float32"),
        ([], False, "float32"),
        ([], True, "bfloat16"),
    ],
)
def test_image_match_takes_bfloat16_only_where_the_work_will_have_it(
    cards, tiny_clip, gpus, on_cpu, precision
):
    cards(*gpus, has_bfloat16=on_cpu)
    (analysis := ImageMatch(match_model=str(tiny_clip))).find_model()
    assert analysis.match_precision == precision


@pytest.mark.parametrize("has_it", [False, True])
def test_a_worker_without_bfloat16_does_not_emulate_it(cards, tiny_clip, has_it):
    cards(has_bfloat16=has_it)
    planned, exact = (Encoder(tiny_clip, one, "cpu").texts(["a dog"]) for one in ("bfloat16", "float32"))
    assert (planned == exact).all() != has_it


@pytest.mark.parametrize(("gpus", "workers", "groups"), [([], 2, []), ([T4] * 4, 1, ["0,1,2"])])
def test_joined_workers_are_sized_for_the_model_or_are_known_to_lack_room(
    cards, monkeypatch, gpus, workers, groups
):
    cards(*gpus)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(worker_shapes, "CPU_COUNT", 16)
    large, small = (SimpleNamespace(memory_bytes=lambda on_gpu, size=size: size * GB) for size in (31, 4))
    machine = 64 * GB, hardware.usable_gpus(None)
    shape = worker_shapes.machine_shape(*machine, None, large)
    assert (shape.workers, shape.gpus) == (workers, groups)
    [room] = worker_shapes.room_of_each(worker_shapes.machine_shape(*machine, None, None), *machine).values()
    assert [worker_shapes.lacks_room(room, one) for one in (large, small, None)] == [True, False, False]
