"""The public name of the error that users can fix."""

from capscope.base.errors import InputError

__all__ = ["InputError"]
