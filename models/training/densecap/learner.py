"""How DenseCap learns: from images with regions, validated by dense-captioning mAP."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from capscope.base.storage import hash_value
from capscope.formats.geometry.densecap_frame import resized_size, to_densecap
from capscope.formats.images import read_image
from capscope.formats.records import Dataset
from capscope.formats.text import UNKNOWN
from capscope.metrics.dense_map import match_image, mean_average_precision, stored_boxes
from capscope.models.densecap.boxes import from_xywh
from capscope.models.densecap.captioner import DenseCap
from capscope.models.densecap.network import FeatureMap, Network
from capscope.models.encoders import load_encoder
from capscope.models.feature_cache import FeatureCache
from capscope.models.progress import Progress
from capscope.models.resize import resize
from capscope.models.settings import CaptionSettings
from capscope.models.training.densecap.examples import Example, list_examples
from capscope.models.training.densecap.losses import weighted_losses
from capscope.models.training.densecap.recipes import RECIPES
from capscope.models.training.densecap.sampler import focused_sample, original_sample
from capscope.models.training.densecap.untrained import untrained_network
from capscope.models.training.learner import Learner, Schedule
from capscope.models.training.options import DenseCapTraining
from capscope.models.vocabulary import Vocabulary
from capscope.models.weights import own_weights

_INPUTS_AT_FULL_RATE = 200
_ENCODER_RATE_SHARE = 0.005
_NEVER = -1e4


class DenseCapLearner(Learner):
    """A frozen encoder's features are cached. One that is fine-tuned runs at every step."""

    kind = "densecap"
    network: Network

    def __init__(
        self, dataset: Dataset, options: DenseCapTraining, device: torch.device, progress: Progress
    ) -> None:
        self._recipe = recipe = options.recipe_from(RECIPES)
        encoder = load_encoder(recipe.encoder).to(device)
        examples = list_examples(dataset, options, device, progress, crop=not recipe.original)
        self._training, self._validation = (
            [examples[i] for i in part] for part in options.split(len(examples))
        )
        self.captions = _phrases(self._training)
        counted = _phrases(examples) if recipe.original else self.captions
        self.vocabulary = Vocabulary.from_captions(counted, recipe.min_word_count)
        self.network = untrained_network(recipe, options, encoder, len(self.vocabulary.words))
        self._cache = None if options.fine_tune else FeatureCache(encoder, recipe.image_size)
        if self._cache:
            for done, example in enumerate(examples, 1):
                self._cache.features(example.path, example.image_hash)
                progress("features", done, len(examples))

        self.schedule = Schedule(recipe.epochs, options.seed, batch_size=2, max_gradient_norm=10)
        if recipe.original:
            self.schedule = Schedule(recipe.epochs, options.seed, shuffled=False, annealed=False)
        self.example_count = len(self._training)
        self.layout, self.defaults = self.network.layout, {"image_size": recipe.image_size, "beams": 1}
        self.record = asdict(recipe) | {"objects": options.objects and Path(options.objects).name}
        self.image_hashes = {example.image_id: example.image_hash for example in examples}
        self.data_hash = hash_value(
            [encoder.revision, [hash_value([e.image_hash, e.regions]) for e in examples]]
        )
        self.counts = {"training_images": len(self._training), "validation_images": len(self._validation)}

    def optimizer(self) -> torch.optim.Optimizer:
        rate = self._recipe.learning_rate
        learning = {name: weight for name, weight in self.network.named_parameters() if weight.requires_grad}
        if self._recipe.original:
            return torch.optim.Adam(learning.values(), rate, weight_decay=1e-6, fused=True)
        groups = []
        for name, weight in learning.items():
            # Adam moves every weight about as far, so a layer with many inputs needs a lower rate.
            share = min(1, _INPUTS_AT_FULL_RATE / weight[0].numel())
            share = _ENCODER_RATE_SHARE if name.startswith("encoder.") else share
            groups.append({"params": [weight], "lr": rate * share})
        return torch.optim.AdamW(groups, weight_decay=0.05, fused=True)

    def losses(self, examples: Sequence[int]) -> dict[str, Tensor]:
        each = [self._image_losses(self._training[index]) for index in examples]
        return {name: torch.stack([losses[name] for losses in each]).mean() for name in each[0]}

    def _image_losses(self, example: Example) -> dict[str, Tensor]:
        network, features = self.network, self._features(example)
        candidates = network.proposer(features.values)
        truth = self._true_boxes(example).to(features.values.device)
        with torch.no_grad():
            if self._recipe.original:
                sample = original_sample(candidates.boxes, truth, features.width, features.height)
            else:
                sample = focused_sample(candidates.boxes, candidates.scores, truth)
        captions = [self.vocabulary.tokens(region.text) for region in example.regions]
        return weighted_losses(network, self._recipe, features, candidates, sample, truth, captions)

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        if not self._validation:
            return {}
        model, matches = DenseCap(self.network, self.vocabulary, self._recipe.image_size), []
        for example in self._validation:
            size = example.width, example.height
            found = model.caption_features(self._features(example), *size, CaptionSettings())
            matches.append(match_image(found, example.regions, *size, _word_overlap))
        return dict(zip(("dense_map", "detection_map"), mean_average_precision(matches), strict=True))

    @torch.no_grad()
    def final_weights(self) -> dict[str, Tensor]:
        """The best recipe never says <UNK>, and stores its heads in half precision."""
        network = self.network
        weights = own_weights(network, with_encoder=network.layout.encoder_stored)
        if not self._recipe.original:
            network.decoder.logits.bias[self.vocabulary.words.index(UNKNOWN)] = _NEVER
            weights |= {name: head.half() for name, head in own_weights(network, with_encoder=False).items()}
        return weights

    def _features(self, example: Example) -> FeatureMap:
        network, image_size = self.network, self._recipe.image_size
        if self._cache:
            encoded = self._cache.features(example.path, example.image_hash)
        else:
            pixels = resize(read_image(example.path), image_size)
            encoded = network.encoder(pixels.to(network.score.weight.device))
        return network.feature_map(encoded, *resized_size(example.width, example.height, image_size))

    def _true_boxes(self, example: Example) -> Tensor:
        boxes = [region.box for region in example.regions if region.box]
        frame = example.width, example.height, self._recipe.image_size
        if self._recipe.original:
            return torch.from_numpy(stored_boxes(boxes, *frame)).float()
        return from_xywh(torch.tensor([to_densecap(box, *frame) for box in boxes]))


def _phrases(examples: list[Example]) -> list[str]:
    return [region.text for example in examples for region in example.regions]


def _word_overlap(caption: str, references: Sequence[str]) -> float:
    """Half the best Jaccard index of the word sets: quick, and on about METEOR's scale."""
    said = set(caption.split())
    return (
        max(len(said & set(text.split())) / max(1, len(said | set(text.split()))) for text in references) / 2
    )
