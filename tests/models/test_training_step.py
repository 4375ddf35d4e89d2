"""One training step, against the original Torch7 code."""

import numpy as np
import pytest
import torch

from capscope.models.captioner import load_captioner
from capscope.models.training.densecap.losses import weighted_losses
from capscope.models.training.densecap.recipes import RECIPES
from capscope.models.training.densecap.sampler import Sample, focused_sample, original_masks, original_sample

LOSSES = {
    "proposal_score": "mid_objectness_loss",
    "proposal_box": "mid_box_reg_loss",
    "final_score": "end_objectness_loss",
    "final_box": "end_box_reg_loss",
    "caption": "captioning_loss",
    "delta_decay": "box_decay_loss",
}
GRADIENTS = {
    "encoder.convolutions.12.bias": "grad_conv5_3_bias",
    "proposer.trunk.bias": "grad_rpn_trunk_bias",
    "proposer.deltas.weight": "grad_rpn_deltas_weight",
    "proposer.logits.weight": "grad_rpn_logits_weight",
    "fc6.bias": "grad_fc6_bias",
    "score.weight": "grad_final_score_weight",
    "deltas.weight": "grad_final_deltas_weight",
    "decoder.lstm.bias_ih_l0": "grad_lstm_bias",
}


def test_masks_losses_and_gradients_are_the_originals(golden):
    step = {name: torch.tensor(array) for name, array in np.load(golden / "train_step.npz").items()}
    step["grad_lstm_bias"] = step["grad_lstm_bias"].view(4, -1)[[0, 1, 3, 2]].flatten()
    network = load_captioner(golden / "tiny.t7", "cpu").network
    # This model magnifies rounding, so start from the original's pixels and add in its order.
    network.to(memory_format=torch.contiguous_format)
    pixels = torch.tensor(np.load(golden / "astronaut_300.npz")["resized_rgb"])[None]
    features = network.feature_map(network.encoder(pixels), 521, 720)
    candidates, truth = network.proposer(features.values), step["gt_boxes_xcycwh"]

    positive, negative, regions = original_masks(candidates.boxes.detach(), truth, 521, 720)
    assert torch.equal(positive, step["pos_mask"].bool())
    assert torch.equal(negative, step["neg_mask"].bool())
    assert torch.equal(regions[step["pos_index"]], step["pos_gt_index"])
    drawn = original_sample(candidates.boxes.detach(), truth, 521, 720)
    assert set(drawn.positives.tolist()) == set(step["pos_index"].tolist())
    assert len(drawn.negatives.unique()) == 243
    assert negative[drawn.negatives].all()

    sample = Sample(step["pos_index"], step["neg_index"], step["pos_gt_index"], drawn.targets)
    captions = [[token - 1 for token in row if token] for row in step["gt_labels"].tolist()]
    losses = weighted_losses(network, RECIPES["published"], features, candidates, sample, truth, captions)
    for ours, theirs in LOSSES.items():
        assert losses[ours].item() == pytest.approx(step[theirs].item(), rel=1e-4), ours
    sum(losses.values()).backward()
    for ours, theirs in GRADIENTS.items():
        error = (network.get_parameter(ours).grad - step[theirs]).abs().max()
        assert error < 1e-3 * step[theirs].abs().max(), ours


def test_the_original_sampler_falls_back_when_no_box_is_inside_the_image():
    boxes = torch.tensor([[5.0, 5, 40, 40], [5, 5, 90, 90], [5, 5, 200, 200]])
    sample = original_sample(boxes, torch.tensor([[5.0, 5, 8, 8]]), 10, 10)
    assert sample.positives.tolist() == [0]
    assert (len(sample.negatives), set(sample.negatives.tolist())) == (255, {1, 2})


def test_the_focused_sampler_serves_small_regions_and_every_caption_of_a_box():
    torch.manual_seed(0)
    large, small, background = [100.0, 100, 80, 80], [20.0, 20, 10, 10], [300.0, 300, 20, 20]
    boxes = torch.tensor([large] * 20 + [small] + [background] * 1000)
    scores = torch.full((1021,), -9.0).index_fill(0, torch.arange(21, 41), 9)
    sample = focused_sample(boxes, scores, torch.tensor([large, large, small]))
    assert set(sample.regions.tolist()) == {0, 1, 2}
    assert (sample.negatives > 20).all()
    assert (sample.negatives < 41).sum() > 15
