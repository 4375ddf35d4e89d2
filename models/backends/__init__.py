"""Whatever captions images. `base` is the door; each scheme of `--model` has a file."""
