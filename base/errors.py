"""The error that users can fix, and the types of warning."""


class InputError(ValueError):
    """A file, argument or setting cannot be used. The message is one line and names the cause."""


class BoxWarning(str):
    """A warning about boxes alone. Warnings are text, and their types let a command choose among them."""


class ScoringWarning(UserWarning):
    """The scores were computed, but not on everything or not as the papers do."""


class UnavailableError(InputError):
    """A model or an extra that one analysis needs is missing. The others can go on without it."""


class RemoteError(OSError):
    """A URL's server failed, which says nothing of the file."""

    def __str__(self) -> str:
        return f"{self.filename}: {self.strerror}"


class DeniedError(RemoteError, PermissionError):
    """Credentials for a URL are missing, wrong or too weak."""
