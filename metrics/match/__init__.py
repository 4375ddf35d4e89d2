"""Agreement of a text with a photo, by an image-text model."""
