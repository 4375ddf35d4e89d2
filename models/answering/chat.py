"""One request to a server that speaks OpenAI's chat completions, and what each way of failing means."""

import base64
import io
import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal
from urllib.parse import urlsplit

import openai
from PIL.Image import Image

from capscope.formats.errors import InputError
from capscope.formats.secrets import scrubbed
from capscope.models.answering import deadline
from capscope.models.answering.records import COMPLETE, CUT_OFF, REFUSAL, Reply

KEY_VARIABLE = "OPENAI_API_KEY"
_CONNECT_SECONDS = 10
_JPEG_QUALITY = 95
_STATUS_OF_FINISH = {"length": CUT_OFF, "content_filter": REFUSAL}
_FILTERED = re.compile(r"content_filter|content_policy|data_inspection_failed")
_NO_QUOTA = re.compile(r"insufficient_quota|billing_hard_limit")
_WRONG_KEY = re.compile(r"(?:invalid|incorrect)[ _]api[ _]key|api key not valid|valid api key", re.IGNORECASE)
_NO_VISION = re.compile(r"mmproj|image input is not supported|not a multimodal model", re.IGNORECASE)
_MODELS_LISTED = 20
_AS_JSON: openai.RequestOptions = {"headers": {"Content-Type": "application/json"}}

FaultKind = Literal["unreachable", "busy", "limited", "faulty", "refused"]
_KIND_OF_STATUS: dict[int, FaultKind] = {408: "faulty", 409: "faulty", 429: "limited"}
_KIND_OF_STATUS |= dict.fromkeys((502, 503, 504, 529), "busy")


class ServerFaultError(Exception):
    """A request failed. `refused` is the server's verdict on it; the other kinds may pass."""

    def __init__(self, message: str, kind: FaultKind = "faulty", wait: float | None = None) -> None:
        super().__init__(message)
        self.kind, self.wait = kind, wait


def data_url(image: Image) -> str:
    """Every server takes JPEG, and a new one carries none of the file's metadata."""
    image.save(encoded := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getbuffer()).decode()}"


class Chat:
    """Whatever no request can get past is raised as `InputError`. No error holds the key."""

    def __init__(self, endpoint: str, model: str, timeout: float) -> None:
        self.endpoint, self._model, self._timeout = endpoint, model, timeout
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError(f"{KEY_VARIABLE} holds a space or another character that no key has")
        self._limit_field = "max_tokens"
        is_local = urlsplit(endpoint).hostname in ("localhost", "127.0.0.1", "::1")
        self._client = openai.OpenAI(
            base_url=endpoint,
            api_key=self._key or "none",
            max_retries=0,
            timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            # Neither a redirect nor a proxy for this machine's own address takes photos elsewhere.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not is_local, event_hooks={"request": [deadline.watch]}
            ),
        )

    def send(self, image_url: str | None, prompt: str, max_tokens: int, fields: Mapping[str, Any]) -> Reply:
        """A field whose value is None is left out."""
        parts = [{"type": "image_url", "image_url": {"url": image_url}}] if image_url else []
        messages = [{"role": "user", "content": [*parts, {"type": "text", "text": prompt}]}]
        body = {"model": self._model, "messages": messages, self._limit_field: max_tokens, **fields}
        body = {name: value for name, value in body.items() if value is not None}
        try:
            # The typed method, and the client's own JSON, would spend milliseconds on each request.
            with deadline.within(self._timeout):
                content = json.dumps(body).encode()
                return _reply(
                    self._client.post("/chat/completions", content=content, cast_to=bytes, options=_AS_JSON)
                )
        except TimeoutError:
            raise self._too_slow() from None
        except openai.APIStatusError as error:
            status, said, headers = error.status_code, self._scrubbed(error), error.response.headers
        except openai.APIConnectionError as error:
            raise self._connection_fault(error) from None
        if status == 400 and "max_completion_tokens" in said and "max_tokens" in body.keys() - fields.keys():
            self._limit_field = "max_completion_tokens"  # Ollama ignores this name, so it is not the first
            return self.send(image_url, prompt, max_tokens, fields)
        if status == 400 and _FILTERED.search(said):
            return Reply(_message(said), REFUSAL)
        self._refuse_lasting_fault(status, said)
        kind = _KIND_OF_STATUS.get(status, "faulty" if status >= 500 else "refused")
        raise ServerFaultError(f"the server answered {status}: {_message(said)}", kind, _retry_after(headers))

    def unusable(self, reason: str) -> InputError:
        return InputError(f"the model {self._model} at {self.endpoint} cannot be used: {reason}")

    def other_models(self) -> str:
        """For a message. The list proves nothing beforehand: some servers answer to any name."""
        with suppress(openai.OpenAIError, TimeoutError, ValueError, TypeError, KeyError), deadline.within(10):
            listed = json.loads(self._client.get("/models", cast_to=bytes, options={"timeout": 10}))["data"]
            if (names := [str(one["id"]) for one in listed]) and self._model not in names:
                return f"; the server's models are {', '.join(names[:_MODELS_LISTED])}"
        return ""

    def _refuse_lasting_fault(self, status: int, said: str) -> None:
        if status == 401 or (status == 400 and _WRONG_KEY.search(said)):  # its message may quote the key
            fault = f"refused the key in {KEY_VARIABLE}" if self._key else f"wants a key: set {KEY_VARIABLE}"
            raise InputError(f"the server at {self.endpoint} {fault}")
        answer = f"the server answered {status}: {_message(said)}"
        if 300 <= status < 400:
            raise self.unusable(
                f"the server redirects ({status}), and photos go only to the --endpoint given"
            )
        if status in (404, 405):
            hint = "" if self.endpoint.endswith("/v1") else "; an --endpoint usually ends in /v1"
            raise self.unusable(answer + (self.other_models() or hint))
        if status == 402 or _NO_QUOTA.search(said) or _NO_VISION.search(said):
            raise self.unusable(answer)

    def _connection_fault(self, error: openai.APIConnectionError) -> ServerFaultError:
        cause = self._without_key(str(error.__cause__ or error))
        if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout"):
            return ServerFaultError(f"no server answers at {self.endpoint} ({cause})", "unreachable")
        if isinstance(error, openai.APITimeoutError) or isinstance(error.__cause__, TimeoutError):
            return self._too_slow()
        return ServerFaultError(f"the connection to the server broke ({cause})")

    def _too_slow(self) -> ServerFaultError:
        return ServerFaultError(f"the server gave no answer within {self._timeout:g} s (--timeout)")

    def _scrubbed(self, error: openai.APIStatusError) -> str:
        return self._without_key(error.body if isinstance(error.body, str) else json.dumps(error.body or ""))

    def _without_key(self, text: str) -> str:
        text = scrubbed(text)  # a server may quote the request, with the secrets among its fields
        if len(self._key) < 6:  # a placeholder, such as x
            return text
        return re.sub(r'[^\s"\\]*\*{4,}[^\s"\\]*', "[key]", text.replace(self._key, "[key]"))


def _reply(content: bytes) -> Reply:
    try:
        body = json.loads(content)
        choice, usage = body["choices"][0], body.get("usage") or {}
        message = choice["message"]
        text = message.get("refusal") or message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        status = REFUSAL if message.get("refusal") else _STATUS_OF_FINISH.get(choice.get("finish_reason"))
        counts = [usage.get(name) for name in ("prompt_tokens", "completion_tokens")]
        prompt, completion = (one if type(one) is int and 0 <= one < 2**40 else None for one in counts)
        return Reply(text.encode(errors="replace").decode(), status or COMPLETE, prompt, completion)
    except (ValueError, TypeError, LookupError, AttributeError):
        raise ServerFaultError(
            f"the server's reply of {len(content):,} bytes is no chat completion"
        ) from None


def _message(said: str) -> str:
    """Servers put it under `message`, `error` or `detail`."""
    found: Any = said
    with suppress(ValueError):
        found = json.loads(said)
    if isinstance(found, dict):
        found = next((found[name] for name in ("message", "error", "detail") if found.get(name)), said)
    return " ".join(str(found).encode(errors="replace").decode().split())[:300] or "no reason given"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
