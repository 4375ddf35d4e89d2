"""The error that users can fix."""

__all__ = ["InputError"]


class InputError(ValueError):
    """A file, argument or setting cannot be used. The message is one line and names the cause."""
