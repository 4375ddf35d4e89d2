"""Captioning and search in a joint embedding of images and texts."""
