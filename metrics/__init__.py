"""What captions are worth: novelty, overlap, SPICE and the standard scores."""
