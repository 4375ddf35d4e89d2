"""What is computed of captions. `base` is the door; `builtin/` has one `Analysis` to a file."""
