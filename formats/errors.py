"""The error that users can fix."""


class InputError(ValueError):
    """A file, argument or setting cannot be used. The message is one line and names the cause."""
