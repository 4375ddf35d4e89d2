"""A user's function, named as `python:FILE.py:FUNCTION`."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from capscope.formats.errors import InputError
from capscope.formats.options import local_path, validated
from capscope.formats.storage import hash_input, hash_value
from capscope.formats.user_code import load_file
from capscope.models.backends.base import Answer, Backend

if TYPE_CHECKING:
    from PIL.Image import Image

    from capscope.formats.downloads.fetching import Listener

_TYPES = {kind.__name__: kind for kind in (int, float, bool, Path)}


class Function(Backend):
    """`--model-option` gives it keyword arguments. One that names a file stands for the file's content."""

    model_options: dict[str, Any] = field(default_factory=dict)

    def prepare(self, listener: "Listener") -> None:
        self._found()
        self.model_options = {
            name: str(local_path(value)) if _is_path(value) else value
            for name, value in self.model_options.items()
        }

    def identity(self) -> str:
        files = {
            name: hash_input(Path(value)) for name, value in self.model_options.items() if _is_path(value)
        }
        return hash_value([self._found()[1], self.spec.rpartition(":")[2], files])

    def settings(self) -> dict[str, Any]:
        return dict(self.model_options)

    def load(self, device: str | None) -> None:
        self._function = self._found()[0]

    def caption(self, images: list["Image"]) -> Sequence[Answer]:
        return self._function(images)

    def _found(self) -> tuple[Callable[..., Sequence[Answer]], str]:
        """The function with its arguments, turned into the types that it annotates, and its code's hash."""
        file, _, name = self.spec.rpartition(":")
        module, code = load_file(Path(file))
        if not callable(function := getattr(module, name, None)):
            raise InputError(f"{file} has no function named {name!r}")
        signature, keywords = inspect.signature(function), dict(self.model_options)
        try:
            signature.bind([], **keywords)
        except TypeError as error:
            raise InputError(f"{name} must take a list of images, and the model's options: {error}") from None
        for key in keywords.keys() & signature.parameters.keys():
            declared = signature.parameters[key]
            kind = type(declared.default) if declared.annotation is declared.empty else declared.annotation
            if kind := _TYPES.get(getattr(kind, "__name__", str(kind)).removesuffix(" | None")):
                keywords[key] = validated(kind, keywords[key])
        return lambda images: function(images, **keywords), code


def _is_path(value: object) -> bool:
    with suppress(OSError):  # a long prompt is no file's name
        return isinstance(value, str) and (Path(value).is_file() or ("/" in value and Path(value).is_dir()))
    return False
