"""A DenseCap of the published size with seeded weights, which does about the work of a trained one."""

import math
from pathlib import Path

import torch
from torch import nn

from capscope.models.checkpoint_file import Header, write_checkpoint
from capscope.models.decoder import Decoder
from capscope.models.densecap.network import Network
from capscope.models.encoders import OriginalVgg16
from capscope.models.training.densecap.recipes import RECIPES

_WIDTHS = (64, 64, 128, 128, 256, 256, 256, *(512,) * 6)
_WORDS = 10_497
_PIXEL_DEVIATION = 64


def write_full_size_model(path: Path) -> Path:
    """Write the checkpoint, of 0.6 GB. Its words are made up, and its captions have about five of them."""
    recipe = RECIPES["published"]
    layout = recipe.layout(fine_tune=True).model_copy(update={"encoder": _WIDTHS})
    with torch.device("meta"):
        network = Network(layout, OriginalVgg16(_WIDTHS), _WORDS)
    network.to_empty(device="cpu").requires_grad_(False)
    generator = torch.Generator().manual_seed(0)
    for name, weight in network.named_parameters():
        if "bias" in name:
            weight.zero_()
        else:
            nn.init.kaiming_normal_(weight, generator=generator)
    network.get_parameter("encoder.convolutions.0.weight").div_(_PIXEL_DEVIATION)
    network.decoder.embedding.weight.normal_(generator=generator)
    # Boxes move by a fraction of their size, and about 90 of 300 survive the final NMS.
    network.proposer.deltas.weight.mul_(0.5)
    network.deltas.weight.mul_(0.1)
    _end_captions(network.decoder)
    header = Header(
        kind="densecap",
        layout=layout.model_dump(),
        defaults={"image_size": recipe.image_size, "beams": 1},
        vocabulary=[f"word{number}" for number in range(_WORDS)],
    )
    write_checkpoint(path, header, {name: weight.numpy() for name, weight in network.state_dict().items()})
    return path


def _end_captions(decoder: Decoder) -> None:
    """Make the LSTM's first unit count the steps, and the end token's logit rise with it."""
    of_inputs, of_state, bias, _ = decoder.lstm.parameters()
    gates = slice(None, None, decoder.lstm.hidden_size)
    of_inputs[gates] = of_state[gates] = 0
    bias[gates] = torch.tensor([10, 10, math.atanh(0.1), 10])
    decoder.logits.weight[decoder.end, 0] = 1.85
