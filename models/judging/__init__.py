"""Models that look at a photo and say whether a text is true of it."""
