"""A text's sentences and claims as statements that can be checked, one by one, against a photo."""

STATEMENTS_SIGNATURE = "statements:1"
