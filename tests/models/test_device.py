from contextlib import nullcontext

import pytest
import torch

from capscope.flows import worker_shapes
from capscope.formats.errors import InputError
from capscope.models import device


@pytest.fixture
def one_gpu(monkeypatch):
    """As PyTorch reports a card that its build or its driver cannot drive."""
    if torch.cuda.is_available():
        pytest.skip("this machine's GPU works")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)


def test_a_gpu_that_does_not_work_is_passed_over_aloud_or_refused(one_gpu):
    with pytest.warns(UserWarning, match="the CPU does the work"):
        assert device.find_device(None).type == "cpu"
    with pytest.raises(InputError, match=r"cannot use it .*--device cpu"):
        device.find_device("cuda")


def test_every_model_on_a_gpu_gets_whole_floats(one_gpu, monkeypatch):
    monkeypatch.setattr(device, "_fault_of", lambda gpu: None)
    assert device.find_device(None).type == "cuda"
    assert not torch.backends.cudnn.allow_tf32


def test_a_cluster_counts_only_the_gpus_that_a_worker_would_use(monkeypatch):
    monkeypatch.setattr(worker_shapes, "has_gpu_driver", lambda: True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")
    assert worker_shapes.usable_gpus(None, 0, print) == []


@pytest.mark.parametrize("has_it", [False, True])
def test_a_precision_that_the_device_lacks_is_refused(monkeypatch, has_it):
    monkeypatch.setattr(device, "cpu_has_bfloat16", lambda: has_it)
    with nullcontext() if has_it else pytest.raises(InputError, match="bfloat16 needs a GPU"):
        device.check_precision("bfloat16", torch.device("cpu"))
    with pytest.raises(InputError, match="int8 needs the CPU: pass --device cpu"):
        device.check_precision("int8", torch.device("cuda"))
