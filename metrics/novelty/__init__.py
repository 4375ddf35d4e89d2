"""How far captions lie from a training corpus. The API is in `index`."""

from capscope.metrics.overlap import OVERLAP_SIGNATURE

# The version covers the index's files and its choice among ties, as well as the measures.
NOVELTY_SIGNATURE = f"novelty|levenshtein:words|version:1|{OVERLAP_SIGNATURE}"
