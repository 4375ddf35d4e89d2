"""Trains DenseCap, from a data set to a checkpoint."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import nn

from capscope.formats.errors import InputError
from capscope.formats.records import Dataset
from capscope.formats.storage import hash_value
from capscope.formats.text import UNKNOWN
from capscope.models.checkpoint_file import Header, write_checkpoint
from capscope.models.curves import curves_path, draw_curves
from capscope.models.densecap.captioner import DenseCap
from capscope.models.densecap.examples import Example, list_examples
from capscope.models.densecap.network import Network
from capscope.models.densecap.objective import RegionObjective
from capscope.models.densecap.options import DenseCapTraining
from capscope.models.densecap.recipes import RECIPES, Recipe
from capscope.models.device import find_device
from capscope.models.encoders import Encoder, load_encoder, vgg_classifier
from capscope.models.feature_cache import FeatureCache
from capscope.models.training_loop import Progress, Schedule, TrainingLoop, training_state
from capscope.models.vocabulary import Vocabulary
from capscope.models.weights import own_weights

_INPUTS_AT_FULL_RATE = 200
_ENCODER_RATE_SHARE = 0.005
_NEVER = -1e4


def train_densecap(
    dataset: Dataset, out: Path, options: DenseCapTraining, progress: Progress
) -> dict[str, float]:
    """Write a checkpoint to `out` and its curves to `curves_path(out)`; return counts and measures.

    A call that was killed goes on where it stopped. Whatever is left out of training is added to
    `dataset.rejected` and `dataset.warnings`. The stages are "regions", "features" and "training".
    """
    recipe, device = options.recipe_from(RECIPES), find_device(options.device)
    with training_state(out) as state_path:
        encoder = load_encoder(recipe.encoder).to(device)
        examples = list_examples(dataset, options, device, progress, crop=not recipe.original)
        training, validation = ([examples[place] for place in part] for part in options.split(len(examples)))
        captions = [region.text for example in training for region in example.regions]
        model = _untrained(recipe, options, encoder, examples if recipe.original else training)
        model.network.to(device)
        cache = None if options.fine_tune else _filled_cache(encoder, recipe, examples, progress)

        schedule = Schedule(recipe.epochs, options.seed, batch_size=2, max_gradient_norm=10)
        if recipe.original:
            schedule = Schedule(recipe.epochs, options.seed, shuffled=False, annealed=False)
        record = (
            asdict(options) | asdict(recipe) | {"objects": options.objects and Path(options.objects).name}
        )
        del record["device"]
        fingerprint = hash_value(
            [record, encoder.revision, [hash_value([e.image_hash, e.regions]) for e in examples]]
        )
        loop = TrainingLoop(
            model.network, _optimizer(model.network, recipe), schedule, state_path, fingerprint
        )
        history = loop.run(RegionObjective(model, recipe, training, validation, cache), progress)

        header = Header(
            kind="densecap",
            layout=model.network.layout.model_dump(mode="json"),
            defaults={"image_size": recipe.image_size, "beams": 1},
            vocabulary=model.vocabulary.words,
            training=record,
            training_images={example.image_id: example.image_hash for example in examples},
        )
        write_checkpoint(out, header, _final_weights(model, recipe), captions)
        draw_curves(history, curves_path(out))
    return {
        "training_images": len(training),
        "validation_images": len(validation),
        "training_captions": len(captions),
        "words": len(header.vocabulary),
    } | history.figures()


def _filled_cache(
    encoder: Encoder, recipe: Recipe, examples: list[Example], progress: Progress
) -> FeatureCache:
    cache = FeatureCache(encoder, recipe.image_size)
    for done, example in enumerate(examples, 1):
        cache.features(example.path, example.image_hash)
        progress("features", done, len(examples))
    return cache


def _untrained(
    recipe: Recipe, options: DenseCapTraining, encoder: Encoder, counted: list[Example]
) -> DenseCap:
    texts = (region.text for example in counted for region in example.regions)
    vocabulary = Vocabulary.from_captions(texts, recipe.min_word_count)
    if vocabulary.words == [UNKNOWN]:
        raise InputError(f"no word occurs {recipe.min_word_count} times: lower the minimum word count")
    encoder.requires_grad_(False)
    for parameter in encoder.tunable() if options.fine_tune else ():
        parameter.requires_grad_(True)
    torch.manual_seed(options.seed)
    network = Network(
        recipe.layout(fine_tune=options.fine_tune), encoder, len(vocabulary.words), recipe.dropout
    )
    _initialise(network)
    if recipe.original:
        for layer, pretrained in zip(
            (network.fc6, network.fc7), vgg_classifier(recipe.encoder), strict=False
        ):
            layer.load_state_dict(pretrained)
    return DenseCap(network, vocabulary, recipe.image_size)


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


def _optimizer(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    learning = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}
    if recipe.original:
        return torch.optim.Adam(learning.values(), recipe.learning_rate, weight_decay=1e-6, fused=True)
    groups = []
    for name, parameter in learning.items():
        # Adam moves every weight about as far, so a layer with many inputs needs a lower rate.
        share = min(1, _INPUTS_AT_FULL_RATE / parameter[0].numel())
        share = _ENCODER_RATE_SHARE if name.startswith("encoder.") else share
        groups.append({"params": [parameter], "lr": recipe.learning_rate * share})
    return torch.optim.AdamW(groups, weight_decay=0.05, fused=True)


@torch.no_grad()
def _final_weights(model: DenseCap, recipe: Recipe) -> dict[str, np.ndarray]:
    """The best recipe never says <UNK>, and stores its heads in half precision."""
    network = model.network
    weights = own_weights(network, with_encoder=network.layout.encoder_stored)
    if not recipe.original:
        network.decoder.logits.bias[model.vocabulary.words.index(UNKNOWN)] = _NEVER
        weights |= {name: weight.half() for name, weight in own_weights(network, with_encoder=False).items()}
    return {name: weight.cpu().numpy() for name, weight in weights.items()}
