"""What DenseCap learns from: images with regions, validated by dense-captioning mAP."""

from collections.abc import Sequence

import torch
from torch import Tensor

from capscope.formats.geometry.densecap_frame import resized_size, to_densecap
from capscope.formats.images import read_image
from capscope.metrics.dense_map import match_image, mean_average_precision, stored_boxes
from capscope.models.densecap.boxes import from_xywh
from capscope.models.densecap.captioner import DenseCap
from capscope.models.densecap.examples import Example
from capscope.models.densecap.losses import weighted_losses
from capscope.models.densecap.network import FeatureMap
from capscope.models.densecap.recipes import Recipe
from capscope.models.densecap.sampler import focused_sample, original_sample
from capscope.models.feature_cache import FeatureCache
from capscope.models.resize import resize
from capscope.models.settings import CaptionSettings


class RegionObjective:
    """Without a `cache`, the encoder runs at every step, so that it can learn too."""

    def __init__(
        self,
        model: DenseCap,
        recipe: Recipe,
        training: Sequence[Example],
        validation: Sequence[Example],
        cache: FeatureCache | None,
    ) -> None:
        self._model, self._recipe, self._cache = model, recipe, cache
        self._training, self._validation = training, validation
        self.example_count = len(training)

    def losses(self, examples: Sequence[int]) -> dict[str, Tensor]:
        each = [self._image_losses(self._training[index]) for index in examples]
        return {name: torch.stack([losses[name] for losses in each]).mean() for name in each[0]}

    def _image_losses(self, example: Example) -> dict[str, Tensor]:
        network, features = self._model.network, self._features(example)
        candidates = network.proposer(features.values)
        truth = self._true_boxes(example).to(features.values.device)
        with torch.no_grad():
            if self._recipe.original:
                sample = original_sample(candidates.boxes, truth, features.width, features.height)
            else:
                sample = focused_sample(candidates.boxes, candidates.scores, truth)
        captions = [self._model.vocabulary.tokens(region.text) for region in example.regions]
        return weighted_losses(network, self._recipe, features, candidates, sample, truth, captions)

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        if not self._validation:
            return {}
        matches = []
        for example in self._validation:
            size = example.width, example.height
            found = self._model.caption_features(self._features(example), *size, CaptionSettings())
            matches.append(match_image(found, example.regions, *size, _word_overlap))
        return dict(zip(("dense_map", "detection_map"), mean_average_precision(matches), strict=True))

    def _features(self, example: Example) -> FeatureMap:
        network, image_size = self._model.network, self._recipe.image_size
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


def _word_overlap(caption: str, references: Sequence[str]) -> float:
    """Half the best Jaccard index of the word sets: quick, and on about METEOR's scale."""
    said = set(caption.split())
    return (
        max(len(said & set(text.split())) / max(1, len(said | set(text.split()))) for text in references) / 2
    )
