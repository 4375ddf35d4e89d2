"""The network that DenseCap's training starts from."""

import torch
from torch import nn

from capscope.models.densecap.network import Network
from capscope.models.encoders import Encoder, vgg_classifier
from capscope.models.training.densecap.recipes import Recipe
from capscope.models.training.options import DenseCapTraining


def untrained_network(
    recipe: Recipe, options: DenseCapTraining, encoder: Encoder, word_count: int
) -> Network:
    encoder.requires_grad_(False)
    for parameter in encoder.tunable() if options.fine_tune else ():
        parameter.requires_grad_(True)
    torch.manual_seed(options.seed)
    network = Network(recipe.layout(fine_tune=options.fine_tune), encoder, word_count, recipe.dropout)
    _initialise(network)
    pretrained = vgg_classifier(recipe.encoder) if recipe.original else []
    for layer, weights in zip((network.fc6, network.fc7), pretrained, strict=False):
        layer.load_state_dict(weights)
    return network


@torch.no_grad()
def _initialise(network: Network) -> None:
    # PyTorch's default would shrink the code at each layer, until the words drown it in the LSTM.
    for layer in (network.fc6, network.fc7, network.decoder.project):
        nn.init.kaiming_normal_(layer.weight)
    proposer, lstm = network.proposer, network.decoder.lstm
    spreads = {proposer.trunk: 0.01, proposer.logits: 0.01, network.score: 0.01}
    for part, spread in (spreads | {proposer.deltas: 0, network.deltas: 0}).items():
        part.get_parameter("weight").normal_(0, spread)
        part.get_parameter("bias").zero_()
    input_weights, state_weights, bias, second_bias = lstm.parameters()
    for weights in (input_weights, state_weights):
        weights.normal_(0, (lstm.input_size + lstm.hidden_size) ** -0.5)
    bias.zero_()[lstm.hidden_size : 2 * lstm.hidden_size] = 1  # the forget gate starts open
    second_bias.zero_().requires_grad_(False)  # PyTorch has two where the original has one
