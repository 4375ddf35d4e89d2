"""Captioning models, their checkpoints, decoding and training."""
