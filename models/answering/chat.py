"""One request to a server that speaks OpenAI's chat completions."""

import base64
import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from capscope.base.errors import InputError
from capscope.base.secrets import scrubbed
from capscope.models.answering.records import Reply
from capscope.models.answering.responses import ServerFaultError, reply_of
from capscope.models.answering.transport import BROKEN, NO_CONNECTION, TOO_SLOW, Transport

_VARIABLE_OF_HEADER = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_MODELS_LISTED = 20
_LISTING_SECONDS = 10
_LOGPROBS = r"(?i:(?:top_?|response_?)?log[ _-]?prob\w*)"
# A field, the word by which a server refuses it, and its other name. Ollama ignores the limit's newer name,
# so that is not the first. Gemini has no seed, and samples without one.
_ALTERNATIVES = {
    "max_tokens": ("max_completion_tokens", "max_completion_tokens"),
    "seed": ("seed", None),
    "logprobs": (_LOGPROBS, None),
    "top_logprobs": (_LOGPROBS, None),
}


class Chat:
    """Whatever no request can get past is raised as `InputError`. No error holds the key."""

    def __init__(self, endpoint: str, model: str, timeout: float, key_variables: Sequence[str]) -> None:
        """The key is that of the first variable that is set."""
        self.endpoint, self._model, self._timeout = endpoint, model, timeout
        self._key_variable = next(filter(_variable, key_variables), key_variables[-1])
        self._key = _variable(self._key_variable)
        headers = {name: value for name, one in _VARIABLE_OF_HEADER.items() if (value := _variable(one))}
        headers |= {"Authorization": f"Bearer {self._key or 'none'}", "User-Agent": "capscope"}
        headers |= {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        self._transport = Transport(endpoint, headers)
        self._refused_fields: frozenset[str] = frozenset()

    def send(
        self, jpeg: bytes | None, prompt: str, own: Mapping[str, Any], extras: Mapping[str, Any]
    ) -> Reply:
        """Fields in `extras` are the user's, and go as they are. One whose value is None is left out."""
        url = jpeg and f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
        parts = [{"type": "image_url", "image_url": {"url": url}}] if url else []
        messages = [{"role": "user", "content": [*parts, {"type": "text", "text": prompt}]}]
        refused = self._refused_fields
        while True:
            fields = {_ALTERNATIVES[name][1] if name in refused else name: one for name, one in own.items()}
            body = {"model": self._model, "messages": messages} | fields | dict(extras)
            try:
                reply = self._post(
                    {n: one for n, one in body.items() if n and one is not None}, own["max_tokens"]
                )
            except ServerFaultError as fault:
                if not (named := _fields_named(fault, own.keys() - extras.keys() - refused)):
                    self._refuse_lasting(fault)
                    raise
                refused |= named
            else:
                self._refused_fields |= refused  # only now: a refusal may merely have quoted the request
                return reply

    def unusable(self, reason: str) -> InputError:
        return InputError(f"the model {self._model} at {self.endpoint} cannot be used: {reason}")

    def other_models(self) -> str:
        """For a message. The list proves nothing beforehand: some servers answer to any name."""
        with suppress(*NO_CONNECTION, *BROKEN, TOO_SLOW, ValueError, TypeError, KeyError):
            listed = json.loads(self._transport.request("/models", None, _LISTING_SECONDS).content)["data"]
            if (names := [str(one["id"]) for one in listed]) and self._model not in names:
                return f"; the server's models are {', '.join(names[:_MODELS_LISTED])}"
        return ""

    def _post(self, body: dict[str, Any], max_tokens: int) -> Reply:
        try:
            response = self._transport.request("/chat/completions", json.dumps(body).encode(), self._timeout)
        except NO_CONNECTION as error:
            cause = self._without_secrets(str(error))
            raise ServerFaultError(f"no server answers at {self.endpoint} ({cause})", "unreachable") from None
        except TOO_SLOW:
            raise ServerFaultError(
                f"the server gave no answer within {self._timeout:g} s (--timeout)"
            ) from None
        except BROKEN as error:
            cause = self._without_secrets(str(error))
            raise ServerFaultError(f"the connection to the server broke ({cause})") from None
        return reply_of(response, self._model, max_tokens, self._without_secrets)

    def _refuse_lasting(self, fault: ServerFaultError) -> None:
        if fault.kind == "unauthorised":  # its message may quote the key
            cause = "refused the key in" if self._key else "wants a key: set"
            raise InputError(f"the server at {self.endpoint} {cause} {self._key_variable}") from None
        if fault.kind != "lasting":
            return
        reason = str(fault)
        if fault.status in range(300, 400):
            reason = f"the server redirects ({fault.status}), and photos go only to the --endpoint given"
        elif fault.status in (404, 405):
            hint = "" if self.endpoint.endswith("/v1") else "; an --endpoint usually ends in /v1"
            reason += self.other_models() or hint
        raise self.unusable(reason) from None

    def _without_secrets(self, text: str) -> str:
        text = scrubbed(text)  # a server may quote the request, with the secrets among its fields
        if len(self._key) < 6:  # a placeholder, such as x
            return text
        text = text.replace(self._key, "[key]").replace(self._key.replace("/", "\\/"), "[key]")
        return re.sub(r'[^\s"\\]*\*{4,}[^\s"\\]*', "[key]", text) if "****" in text else text


def _variable(name: str) -> str:
    if not re.fullmatch(r"[!-~]*", value := os.environ.get(name, "").strip()):
        raise InputError(f"{name} holds a space or another character that no key has")
    return value


def _fields_named(fault: ServerFaultError, fields: set[str]) -> set[str]:
    """Those that the server refuses, and that can go by another name or be left out."""
    candidates = fields & _ALTERNATIVES.keys() if fault.kind == "refused" else ()
    return {name for name in candidates if re.search(rf"\b{_ALTERNATIVES[name][0]}\b", fault.said)}
