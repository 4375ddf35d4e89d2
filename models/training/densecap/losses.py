"""DenseCap's five losses, and its decay of the proposal network's deltas."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from capscope.models.densecap.boxes import apply_deltas, clip, deltas_between
from capscope.models.densecap.network import FeatureMap, Network
from capscope.models.densecap.proposals import Candidates
from capscope.models.training.densecap.recipes import Recipe
from capscope.models.training.densecap.sampler import Sample

_MAX_DELTA = 10


def weighted_losses(
    network: Network,
    recipe: Recipe,
    features: FeatureMap,
    candidates: Candidates,
    sample: Sample,
    truth: Tensor,
    captions: Sequence[Sequence[int]],
) -> dict[str, Tensor]:
    """One image's losses. `truth` has its regions' boxes and `captions` their tokens."""
    count = len(sample.positives)
    drawn = torch.cat([sample.positives, sample.negatives])
    anchors, deltas, logits = (values[drawn] for values in candidates)
    targets = truth[sample.regions]
    proposals = apply_deltas(anchors, deltas)
    if not recipe.original:  # the original learns through its proposals, and leaves them unclipped
        proposals = clip(proposals.detach(), features.width, features.height)
    codes = network.codes(features, proposals)
    surprise = -logits.log_softmax(dim=1)
    scores, final_deltas = network.score(codes)[:, 0], network.deltas(codes[:count])
    losses = {
        "proposal_score": surprise[:count, 0].mean() + surprise[count:, 1].mean(),
        "proposal_box": _box_loss(deltas[:count], anchors[:count], targets, recipe.knee),
        "final_score": functional.binary_cross_entropy_with_logits(
            scores, functional.pad(sample.targets, (0, len(sample.negatives)))
        ),
        "final_box": _box_loss(final_deltas, proposals[:count], targets, recipe.knee),
        "caption": network.decoder.loss(codes[:count], [captions[i] for i in sample.regions.tolist()]),
        "delta_decay": candidates.deltas.square().sum() / 2,
    }
    return {name: weight * losses[name] for name, weight in recipe.loss_weights.items() if weight}


def _box_loss(deltas: Tensor, boxes: Tensor, targets: Tensor, knee: float) -> Tensor:
    """Rows with an absurd target add nothing, but still count in the mean."""
    sane = (deltas_between(boxes.detach(), targets).abs() <= _MAX_DELTA).all(dim=1)
    wanted = deltas_between(boxes[sane], targets[sane])
    return functional.smooth_l1_loss(deltas[sane], wanted, reduction="sum", beta=knee) / deltas.numel()
