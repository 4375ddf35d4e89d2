"""Swaps a loaded network's layers for the kernels. It can then only infer, and only on the CPU."""

import torch
from torch import Tensor, nn

from capscope.models.decoder import Decoder
from capscope.models.densecap.network import Sampler
from capscope.models.encoders import Encoder, OriginalVgg16
from capscope.models.kernels.linear import SparseLinear
from capscope.models.kernels.sampling import CellSampler
from capscope.models.kernels.vectors import HAS_AVX512
from capscope.models.kernels.winograd import WinogradConvolution

_WEIGHTS_WORTH_A_KERNEL = 2**15
# With AVX-512, PyTorch multiplies all the floats sooner than the kernel multiplies those that are not zero.
_SKIPS_ZERO_FLOATS = not HAS_AVX512


def swap_in_kernels(module: nn.Module, *, int8: bool, in_encoder: bool = False) -> None:
    """With `int8`, the kernels multiply integers. An encoder keeps its linear layers, whose inputs are dense.

    The largest layer goes first, so that the old and the new take little memory together.
    """
    in_encoder = in_encoder or isinstance(module, Encoder)
    sizes = {name: sum(map(torch.numel, child.parameters())) for name, child in module.named_children()}
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
        setattr(module, name, _faster(getattr(module, name), int8, in_encoder))
        swap_in_kernels(getattr(module, name), int8=int8, in_encoder=in_encoder)


def _faster(layer: nn.Module, int8: bool, in_encoder: bool) -> nn.Module:
    skips_zeros = int8 or _SKIPS_ZERO_FLOATS
    if isinstance(layer, Sampler):
        return CellSampler(layer.align_corners)
    if isinstance(layer, Decoder) and skips_zeros:
        return _Decoder(layer, int8)
    if isinstance(layer, OriginalVgg16):
        return _Vgg16(layer, int8)
    if sum(map(torch.numel, layer.parameters())) < _WEIGHTS_WORTH_A_KERNEL:
        return layer
    if isinstance(layer, nn.Linear) and skips_zeros and not in_encoder:
        return SparseLinear(layer.weight, layer.bias, int8=int8)
    if isinstance(layer, nn.Conv2d) and WinogradConvolution.suits(layer):
        return WinogradConvolution(layer, integers=int8)
    return layer


class _Vgg16(OriginalVgg16):
    """Each ReLU and pool happens as its convolution's output is written."""

    def __init__(self, plain: OriginalVgg16, int8: bool) -> None:
        nn.Module.__init__(self)
        self.channels = plain.channels
        self.convolutions = nn.ModuleList(
            WinogradConvolution(layer, relu=True, pool=index in self._POOLED, integers=int8)  # type: ignore[arg-type]
            for index, layer in enumerate(plain.convolutions)
        )

    def forward(self, pixels: Tensor) -> Tensor:
        features = pixels.flip(1) * 255 - pixels.new_tensor(self._BGR_MEAN)[:, None, None]
        for convolution in self.convolutions:
            features = convolution(features)
        return features


class _Decoder(Decoder):
    """The LSTM's two products become one linear layer."""

    def __init__(self, plain: Decoder, int8: bool) -> None:
        vars(self).update(vars(plain))
        of_inputs, of_state, *biases = self.lstm.parameters()
        self.gates = SparseLinear(torch.cat([of_inputs, of_state], dim=1), biases[0] + biases[1], int8=int8)

    def _advance(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        admit, keep, candidate, show = self.gates(torch.cat([inputs, hidden], dim=1)).chunk(4, dim=1)
        cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
        return show.sigmoid() * cell.tanh(), cell
