"""Secrets among options. What is stored or shown names an environment variable in their place."""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from capscope.base.errors import InputError
from capscope.base.options import texts_in

_MASK, SECRET_PREFIX = "[secret]", "CAPSCOPE_SECRET_"
# A request's options that may hold anything: each with its group, and its owner in a variable's name.
FREE_OPTIONS = (("captioning", "model_options", "model"), ("analysis", "analysis_options", "analysis"))
_SHORTEST_TRACED = 6  # a shorter value turns up in other texts by chance
_REFERENCE = re.compile(r"\Aenv:([A-Za-z_]\w*)\Z|\{env:([A-Za-z_]\w*)\}")
_MASKS = re.compile(r"\[secret(?::\w+)?\]")
_OWNERS = (
    "api|access|secret|private|auth|licen[sc]e|subscription|service|account|client|app|session|refresh"
    "|bearer|hf|hub|huggingface|openai|anthropic|gemini|google|azure|aws|github|wandb|replicate"
)
# These open a door, and decide no result.
_CREDENTIAL = re.compile(
    rf"(?:^|_)(?:(?:{_OWNERS})_?(?:key|token)s?(?:_id)?|secrets?|pass(?:word|wd|phrase)?|pwd|credentials?|creds"
    r"|auth|authori[sz]ation|bearer|cookies?|jwt)(?:_?\d+)?$|^token$"
)
_PERHAPS = re.compile(
    r"(?:^|_)(?:keys?|token|headers?|signature|sig|sas|dsn|pin|connection_string)(?:_?\d+)?$"
)
_HARMLESS = re.compile(
    r"(?:^|_)(?:sort|primary|cache|group|image|text|caption|id|[be]os|pad|unk|sep|cls|mask|start|end|stop"
    r"|first|second|single|multi|use)_(?:keys?|token|pass|auth)$"
)
_PLAIN = re.compile(r"[a-z_ ]{1,12}|<.{1,30}>|\[\w+\]|[\d.]{1,3}|")
_WORDS = re.compile(r"[A-Za-z]?[a-z -]*")
_SWITCH = ("", "true", "false", "none", "null")
_MEMBER = re.compile(r"""(["'])(?P<name>[\w -]+)\1\s*:\s*(["'])(?P<value>(?:(?!\3)[^\\]|\\.)*)\3""")
_QUERY = re.compile(r"(?<![^?&;,\s])(?P<name>[\w-]+)=(?P<value>[^&;#\s\"']+)")
_FLAG = re.compile(r"""(?<!\S)--(?P<name>[\w-]+)[ =]+["']?(?P<value>[^-\s"'][^\s"']*)""")
_PAIR = re.compile(r"""[\[(]\s*(["'])(?P<name>[\w -]+)\1\s*,\s*(["'])(?P<value>[^"'\s]+)\3\s*[\])]""")
_SCHEME = re.compile(r"\A(?:bearer|basic|token) +", re.IGNORECASE)
_SHAPES = re.compile(
    r"(?<=://)(?:[^/\s:@]*:)?(?P<password>[^/\s@]+)(?=@)"
    r"|(?<![\w/.-])(?P<key>sk-[\w-]{16,}|hf_[A-Za-z0-9]{24,}|gh[pousr]_\w{24,}|AIza[\w-]{30,}|AKIA[A-Z0-9]{16})"
    r"|(?<=Bearer )(?P<bearer>[\w.~+/=-]{12,})"
)

_given: dict[str, str] = {}  # by variable: those that were typed, which live in this process alone
_traced: set[str] = set()
# It is given an option's name, the secret, and whether that is surely a credential.
_Replace = Callable[[str, str, bool], str]


def concealed(options: Any, owner: str, declared: Collection[str] = (), *, is_for_use: bool = True) -> Any:
    """With `{env:NAME}` in the place of each secret. For use, this process then knows it by that name."""
    named: dict[str, str] = {}

    def refer(name: str, secret: str, _: bool) -> str:
        stem = SECRET_PREFIX + _plain_name(f"{owner}_{name}").upper()
        variable = named.setdefault(secret, stem if stem not in named.values() else f"{stem}_{len(named)}")
        learn({variable: secret} if is_for_use else {})
        return f"{{env:{variable}}}"

    return _rewritten(options, "", refer, declared)


def concealed_request(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A request that an earlier release stored, with variables in the place of its secrets."""
    request = dict(stored)
    for group, name, owner in FREE_OPTIONS:
        if name in (options := request.get(group) or {}):
            request[group] = options | {name: concealed(options[name], owner, is_for_use=False)}
    return request


def masked(options: Any, declared: Collection[str] = (), found: dict[str, str] | None = None) -> Any:
    """For keys and for display. `found` gains each secret, with its mask."""

    def mask(name: str, secret: str, is_credential: bool) -> str:
        text = _MASK if is_credential else f"[secret:{_digest(secret)}]"
        if found is not None and len(secret) >= _SHORTEST_TRACED:
            found[secret] = text
        return text

    return _rewritten(options, "", mask, declared)


def masks_of(options: Any, declared: Collection[str] = ()) -> dict[str, str]:
    """The secrets of concealed options, each with its mask. Any variable's value counts as one."""
    found = {
        one: f"[secret:{_digest(one)}]" for one in values_of(options).values() if one[_SHORTEST_TRACED - 1 :]
    }
    masked(revealed(options), declared, found)
    return found


def revealed(options: Any) -> Any:
    return with_texts(options, lambda text: _REFERENCE.sub(lambda one: _value(one[1] or one[2]), text))


def values_of(options: Any) -> dict[str, str]:
    """The variables that concealed options name."""
    names = (one[1] or one[2] for text in texts_in(options) for one in _REFERENCE.finditer(text))
    return {name: _value(name) for name in names}


def names_variable(text: object) -> bool:
    return isinstance(text, str) and bool(_REFERENCE.search(text))


def learn(secrets: Mapping[str, str]) -> None:
    _given.update(secrets)
    _traced.update(form for one in secrets.values() for form in _forms(one))


def scrubbed(text: str, masks: Mapping[str, str] | None = None) -> str:
    """Without the given secrets; by default without all that this process has met."""
    for secret in sorted(_traced if masks is None else masks, key=len, reverse=True):
        text = text.replace(secret, _MASK if masks is None else masks[secret])
    return text


def with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """The same value with each of its texts changed, however deep it lies."""
    if isinstance(value, dict):
        return {name: with_texts(one, change) for name, one in value.items()}
    if type(value) in (list, tuple):
        return type(value)(with_texts(one, change) for one in value)
    return change(value) if isinstance(value, str) else value


def _value(variable: str) -> str:
    if (value := _given.get(variable, os.environ.get(variable))) is None:
        if variable.startswith(SECRET_PREFIX):
            raise InputError(
                f"secrets are not stored: give that option again, or set {variable} to its value"
            )
        raise InputError(f"an option names the environment variable {variable}, which is not set")
    _traced.update(_forms(value))
    return value


def _forms(secret: str) -> set[str]:
    """As an error may quote it: from a header, an address or a `repr`."""
    bare = _SCHEME.sub("", secret)
    forms = {secret, bare, unquote(bare), repr(bare)[1:-1]}
    with suppress(UnicodeError):
        forms |= {quote(bare), quote(bare, safe=""), quote_plus(bare)}
    return {one for one in forms if len(one) >= _SHORTEST_TRACED}


def _rewritten(value: Any, name: str, replace: _Replace, declared: Collection[str]) -> Any:
    plain = _plain_name(name)
    is_credential = name in declared or bool(_CREDENTIAL.search(plain) and not _HARMLESS.search(plain))
    if isinstance(value, dict):
        names = {"value": _label(value.get("name", value.get("key")), value.get("value"))}
        return {
            key: _rewritten(one, name if is_credential else names.get(key) or str(key), replace, declared)
            for key, one in value.items()
        }
    if type(value) in (list, tuple):
        labels = [before if len(value) == 2 or str(before).startswith("-") else None for before in value]
        return type(value)(
            _rewritten(one, name if is_credential else _label(label, one) or name, replace, declared)
            for label, one in zip([None, *labels], value, strict=False)
        )
    if type(value) is int and is_credential and len(str(value)) > 3:
        value = str(value)
    if not isinstance(value, str) or names_variable(value) or _MASKS.search(value):
        return value
    if is_credential and value.lower() not in _SWITCH and (plain != "token" or value[0] not in "<["):
        return replace(name, value, True)
    is_record = bool(_MEMBER.search(value))
    if (
        not is_record
        and _PERHAPS.search(plain)
        and not _HARMLESS.search(plain)
        and not _PLAIN.fullmatch(value)
    ):
        return replace(name, value, value.startswith("sk-") or bool(_SHAPES.search(value)))
    return "".join(_pieces(value, name, replace))


def _label(before: Any, value: Any) -> str | None:
    """The name that a pair or a flag gives a value. Plain words, as in [cookie, cake], are no pair."""
    is_named = isinstance(before, str) and isinstance(value, str) and _CREDENTIAL.search(_plain_name(before))
    return before if is_named and (before[0] == "-" or not _WORDS.fullmatch(value)) else None


def _pieces(text: str, name: str, replace: _Replace) -> Iterator[str]:
    """A secret inside JSON or an address is cut out of it, so that the rest still counts in a key."""
    spans = {one.span(one.lastgroup or 0): None for one in _SHAPES.finditer(text)}
    named = [one for kind in (_MEMBER, _QUERY, _FLAG) for one in kind.finditer(text)]
    named += [one for one in _PAIR.finditer(text) if _label(one["name"], one["value"])]
    members = {one.span("value"): one["name"] for one in named}
    done = 0
    for (start, end), member in sorted((spans | members).items(), key=lambda pair: (pair[0][0], -pair[0][1])):
        if start >= done:
            inner = text[start:end]
            yield text[done:start]
            yield _rewritten(inner, member, replace, ()) if member else replace(name, inner, True)
            done = end
    yield text[done:]


def _plain_name(name: str) -> str:
    """apiKey, API-Key and api.key are api_key."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]+", "_", name).lower().strip("_")


@cache
def _digest(secret: str) -> str:
    """A value that may decide a result must count in its key, so it does, through a slow one-way hash."""
    return hashlib.pbkdf2_hmac("sha256", secret.encode(errors="replace"), b"capscope", 200_000).hex()[:8]
