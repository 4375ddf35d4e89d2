import copy

import pytest
import torch
from torch import nn
from torch.nn import functional

from capscope.models.densecap.network import Sampler
from capscope.models.encoders import load_encoder
from capscope.models.kernels.linear import SparseLinear
from capscope.models.kernels.sampling import CellSampler
from capscope.models.kernels.swap import swap_in_kernels
from capscope.models.kernels.winograd import WinogradConvolution


@pytest.fixture(autouse=True)
def seeded_inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def on_any_threads(layer, *inputs):
    before, outputs = torch.get_num_threads(), []
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            outputs.append(layer(*inputs))
    finally:
        torch.set_num_threads(before)
    assert torch.equal(*outputs)
    return outputs[0]


def assert_near(found, expected, share):
    torch.testing.assert_close(found, expected, rtol=0, atol=share * expected.abs().max().item())


@pytest.mark.parametrize("size", [(1, 1), (2, 13), (6, 6), (7, 5), (12, 19), (61, 47)])
@pytest.mark.parametrize("channels", [(3, 64), (16, 16), (37, 21), (65, 16), (150, 40)])
def test_winograd_is_a_convolution(size, channels):
    plain = nn.Conv2d(*channels, 3, padding=1, bias=size != (6, 6))
    features = torch.randn(2, channels[0], *size)
    expected = plain(features)
    assert_near(on_any_threads(WinogradConvolution(plain), features), expected, 1e-5)
    assert_near(on_any_threads(WinogradConvolution(plain, integers=True), features), expected, 0.005)
    fused = WinogradConvolution(plain, relu=True, pool=True)
    assert_near(fused(features), functional.max_pool2d(expected.relu(), 2, ceil_mode=True), 1e-5)


@pytest.mark.parametrize(
    "other", [{"stride": 2}, {"padding": 0}, {"dilation": 2}, {"groups": 2}, {"padding_mode": "reflect"}]
)
def test_winograd_leaves_other_convolutions_alone(other):
    assert not WinogradConvolution.suits(nn.Conv2d(4, 4, 3, **{"padding": 1} | other))


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"), [(1, 1, 1), (5, 63, 97), (40, 256, 192), (530, 333, 200)]
)
@pytest.mark.parametrize("zeros", [0, 0.9, 1])
def test_skipping_zeros_is_a_linear_layer(int8, rows, inputs, outputs, zeros):
    plain = nn.Linear(inputs, outputs)
    values = torch.randn(rows, inputs) * (torch.rand(rows, inputs) >= zeros) * torch.rand(rows, 1)
    fast = SparseLinear(plain.weight, plain.bias, int8=int8)
    found = on_any_threads(fast, values)
    assert_near(found, plain(values), 0.01 if int8 else 1e-5)
    assert torch.equal(fast(values[-1:]), found[-1:])
    assert fast(values[:0]).shape == (0, outputs)


def test_int8_sums_cannot_overflow():
    weight, values = torch.tensor([[1.0], [-1.0]]).expand(2, 25088), torch.ones(1, 25088)
    assert_near(SparseLinear(weight, None, int8=True)(values), values @ weight.T, 1e-5)


def test_inputs_of_the_wrong_width_are_refused():
    with pytest.raises(ValueError, match="rows of 8"):
        SparseLinear(torch.ones(4, 8), None)(torch.ones(2, 4))
    with pytest.raises(ValueError, match="32 channels"):
        WinogradConvolution(nn.Conv2d(32, 4, 3, padding=1))(torch.ones(1, 16, 4, 4))


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("size", [(1, 1), (1, 6), (9, 14)])
def test_sampling_is_pytorchs_inside_and_outside_the_map(align_corners, size):
    values, grid = torch.randn(1, 19, *size), torch.randn(30, 9, 2)
    grid[0], grid[1] = -1, 1
    found = on_any_threads(CellSampler(align_corners), values, grid)
    assert_near(found, Sampler(align_corners)(values, grid), 1e-5)


def test_a_timm_encoder_survives_the_swap():
    plain, pixels = load_encoder("resnet10t", pretrained=False), torch.rand(1, 3, 70, 50)
    fast = copy.deepcopy(plain)
    swap_in_kernels(fast, int8=False)
    assert any(isinstance(layer, WinogradConvolution) for layer in fast.modules())
    assert_near(fast(pixels), plain(pixels), 1e-5)
