"""Claims: the scene-graph tuples that a text asserts of its scene."""

CLAIMS_SIGNATURE = "claims:4"
