"""Faster layers for inference on a CPU, compiled by numba for the machine that runs them."""
