"""From the text that a model wrote to its captions: cleaning, boxes inside text, and what looks wrong."""
