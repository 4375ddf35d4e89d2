"""Choosing the captions worth keeping, with references or without."""
