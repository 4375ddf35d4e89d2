"""Asking models that write text: prompts, regions, transformers, servers, and the keeping of answers."""
