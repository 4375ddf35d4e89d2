"""The base of analyses and backends: their options as they get them, and as the options are stored."""

from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass
from inspect import get_annotations
from pathlib import Path
from typing import Any, Self, dataclass_transform

from capscope.base import secrets
from capscope.base.options import Options, as_json, option, options_of, texts_in, validated
from capscope.base.storage import hash_input
from capscope.base.typed_paths import ANCHOR, anchored, as_typed, named_paths


@dataclass_transform(kw_only_default=True, field_specifiers=(option,))
class Configurable(Options):
    """Its subclasses are dataclasses, whose fields made with `option` users can set."""

    def __init_subclass__(cls) -> None:
        for name, value in list(vars(cls).items()):  # `name: str = "x"` is a constant, not a field
            if not isinstance(value, Field):
                cls.__annotations__.pop(name, None)
        cls.__annotations__ = get_annotations(cls, eval_str=True)
        doc = cls.__doc__
        dataclass(cls, kw_only=True, eq=False)
        cls.__doc__ = doc

    @classmethod
    def configured(
        cls,
        values: Mapping[str, Any],
        make: Callable[[Any, Any], Any] = validated,
        *,
        finds_files: bool = False,
    ) -> Self:
        """It gets the values of secrets. With `finds_files`, a text that names a file stands for that too."""
        given = secrets.concealed(cls._free(values), cls._owner(), cls._declared_secret())
        given = secrets.with_texts(given, anchored) if finds_files else given
        made = make(cls, {**values, **secrets.revealed(secrets.with_texts(given, as_typed))})
        made._options_given = given
        return made

    def stored_options(self) -> dict[str, Any]:
        """What `configured` turns back into the same, on a worker or in a rerun. It holds no secret."""
        stored = as_json(self)
        free = _as_given(self._free(stored), getattr(self, "_options_given", {}))
        return stored | secrets.concealed(free, self._owner(), self._declared_secret())

    def outward(self, value: Any) -> Any:
        """A signature or settings as they may be stored: without secrets, and alike from any folder."""
        given = self._free(self.stored_options())
        stand_ins = secrets.masks_of(given, self._declared_secret())
        stand_ins |= {text: text.partition(ANCHOR)[2] for text in texts_in(given) if ANCHOR in text}
        plain = secrets.with_texts(value, lambda text: secrets.scrubbed(text, stand_ins))
        return secrets.masked(plain, self._declared_secret())

    def given_paths(self) -> list[Path]:
        """The files and folders that its options name."""
        texts = texts_in(secrets.revealed(self._free(self.stored_options())))
        return [path for text in texts if text.startswith(("/", "~")) for path in named_paths(text)]

    def described_options(self) -> list[str]:
        """A file stands for its content, and a secret for nothing."""
        values = {name: getattr(self, name) for name in options_of(self)}
        shown = self.outward({k: hash_input(v)[:12] if isinstance(v, Path) else v for k, v in values.items()})
        return [f"{name}:{value}" for name, value in shown.items()]

    @classmethod
    def _free(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """The options that can hold anything. capscope's own, such as a prompt, stay text."""
        is_built_in = cls.__module__.startswith("capscope.")
        return {name: one for name, one in values.items() if name == "model_options" or not is_built_in}

    @classmethod
    def _owner(cls) -> str:
        return str(getattr(cls, "name", "model"))

    @classmethod
    def _declared_secret(cls) -> list[str]:
        return [name for name, one in options_of(cls).items() if one.metadata.get("secret")]


def _as_given(stored: Any, given: Any) -> Any:
    if isinstance(stored, dict) and isinstance(given, dict):
        return {name: _as_given(one, given.get(name)) for name, one in stored.items()}
    if isinstance(stored, list) and isinstance(given, list | tuple) and len(stored) == len(given):
        return list(map(_as_given, stored, given))
    is_kept = secrets.names_variable(given) or (isinstance(given, str) and as_typed(given) == stored)
    return given if is_kept else stored
