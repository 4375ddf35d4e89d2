"""Flags for the options that a dataclass declares."""

import inspect
from collections.abc import Callable
from dataclasses import MISSING, Field
from functools import wraps
from typing import Annotated, Any, Literal, get_args, get_origin

from typer import Option

from capscope.base.errors import InputError
from capscope.base.options import options_of

Command = Callable[..., None]


def flags_of(
    kind: Any, only: str = "", *, but: str = "", unset: bool = False
) -> Callable[[Command], Command]:
    """Give a command `kind`'s options, as `**flags`. One that the command already takes is left as it is.

    Args:
        only: names, joined by spaces, if not all are wanted. `but` names those that are not.
        unset: make every default None, for a command that must know which flags were given.
    """

    def decorate(command: Command) -> Command:
        own = [one for one in inspect.signature(command).parameters.values() if one.kind != one.VAR_KEYWORD]
        declared, taken = options_of(kind), {*but.split(), *(parameter.name for parameter in own)}
        added = {name: declared[name] for name in only.split() or declared if name not in taken}

        @wraps(command)
        def with_flags(**flags: Any) -> None:
            pairs = {name for name, one in added.items() if get_origin(one.type) is dict}
            command(**flags | {name: _mapping(added[name], flags[name] or []) for name in pairs})

        parameters = [*own, *(_parameter(one, unset) for one in added.values())]
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return with_flags

    return decorate


def with_bare_values(kind: Any, words: list[str]) -> list[str]:
    """Typer has no flag whose value may be left out, so one that has none is given its `bare` value."""
    bare = {_flag(one): one.metadata["bare"] for one in options_of(kind).values() if "bare" in one.metadata}
    return [
        f"{word}={bare[word]}" if word in bare and following.startswith("--") else word
        for word, following in zip(words, [*words[1:], "--"], strict=False)
    ]


def _parameter(one: Field[Any], unset: bool) -> inspect.Parameter:
    details, kind = one.metadata, one.type
    default: Any = inspect.Parameter.empty if one.default is MISSING else one.default
    if get_origin(kind) in (dict, list):
        kind, default = list[str] | None, None
    flag = Option(
        _flag(one),
        help=details["description"],
        metavar=details.get("metavar"),
        envvar=details.get("envvar"),
        min=details.get("ge"),
        max=details.get("le"),
        case_sensitive=Literal not in map(get_origin, (kind, *get_args(kind))),
    )
    return inspect.Parameter(
        one.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if unset else default,
        annotation=Annotated[kind, flag],
    )


def _flag(one: Field[Any]) -> str:
    return str(one.metadata.get("flag") or f"--{one.name.replace('_', '-')}")


def _mapping(one: Field[Any], pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"{_flag(one)} is written as {one.metadata['metavar']}, not {pair!r}")
    return dict(pair.split("=", 1) for pair in pairs)
