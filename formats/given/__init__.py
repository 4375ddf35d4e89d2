"""Captions and references as a caller gives them for scoring: in memory, or as paths."""
