"""A user's function, named as `python:FILE.py:FUNCTION`."""

import inspect
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from capscope.base.errors import InputError
from capscope.base.options import local_path, validated
from capscope.base.storage import hash_input, hash_value
from capscope.base.user_code import Loaded, load_file
from capscope.models.answering.journal import Journal
from capscope.models.answering.records import Answered, Question, Reply
from capscope.models.backends.base import Answer, checked_captions
from capscope.models.backends.writer import Writer

if TYPE_CHECKING:
    from PIL.Image import Image

    from capscope.base.fetching import Listener

_TYPES = {kind.__name__: kind for kind in (int, float, bool, Path)}


class CalledModel(Writer):
    """A function of a list of images. `--model-option` gives it keyword arguments."""

    model_options: dict[str, Any] = field(default_factory=dict)

    def function(self) -> Callable[..., Any]:
        raise NotImplementedError

    def prepare(self, listener: "Listener") -> None:
        self._with_options()
        super().prepare(listener)

    def settings(self) -> dict[str, Any]:
        return self.model_options | super().settings()

    def load(self, device: str | None) -> None:
        self._function = self._with_options()
        super().load(device)

    def ask(self, questions: Iterator[Question], journal: Journal) -> Generator[Answered, None, None]:
        while batch := list(islice(questions, self.batch_size)):
            answers = checked_captions(self, [question.image for question in batch if question.image])
            for question, captions in zip(batch, answers, strict=True):
                yield question, [Reply(text, box=box, score=score) for text, box, score in captions]

    def caption(self, images: list["Image"]) -> Sequence[Answer]:
        return self._function(images)

    def _with_options(self) -> Callable[..., Sequence[Answer]]:
        """The function with its arguments, turned into the types that it annotates."""
        function, name = self.function(), self.spec.rpartition(":")[2]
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
        return lambda images: function(images, **keywords)


class Function(CalledModel):
    """One of a file. An option that names a file or folder stands for its content."""

    def function(self) -> Callable[..., Any]:
        file, _, name = self.spec.rpartition(":")
        if not callable(function := getattr(self.users_code().value, name, None)):
            raise InputError(f"{file} has no function named {name!r}")
        return function

    def prepare(self, listener: "Listener") -> None:
        super().prepare(listener)
        self.model_options = {
            name: str(local_path(value)) if _is_path(value) else value
            for name, value in self.model_options.items()
        }

    def identity(self) -> str:
        files = {
            name: hash_input(Path(value)) for name, value in self.model_options.items() if _is_path(value)
        }
        return hash_value([load_file(self._file).code, self.spec.rpartition(":")[2], files])

    def users_code(self) -> Loaded:
        if not hasattr(self, "_users_code"):
            self._users_code = load_file(self._file, is_for_new_work=True)
        return self._users_code

    @property
    def _file(self) -> Path:
        return Path(self.spec.rpartition(":")[0])


def _is_path(value: object) -> bool:
    with suppress(OSError):  # a long prompt is no file's name
        return isinstance(value, str) and (Path(value).is_file() or ("/" in value and Path(value).is_dir()))
    return False
