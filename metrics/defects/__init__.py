"""Captions that are broken as text, whatever the photo shows, and how to trim them."""

DEFECTS_SIGNATURE = "defects:1"
KINDS = ("empty", "cut_off", "loop", "duplicate", "boilerplate", "refusal", "leaked_prompt")
