"""What a server's response means. It is an answer only where it says so, and otherwise a fault."""

import json
import math
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from capscope.formats.answers.reasoning import (
    OPENING_TAG,
    has_thought_tag,
    is_bare_reasoning,
    without_thoughts,
)
from capscope.models.answering.records import COMPLETE, CUT_OFF, REFUSAL, Reply, plain_token
from capscope.models.answering.transport import Response

# By a finish reason's first word: Gemini adds the cause after a colon.
_STATUS_OF_FINISH = {
    finish: status
    for status, finishes in {
        COMPLETE: "stop eos eos_token end_turn stop_sequence",
        CUT_OFF: "length max_tokens model_length",
        REFUSAL: "content_filter refusal safety recitation prohibited_content sensitive",
    }.items()
    for finish in finishes.split()
}
_FILTERED = re.compile(r"content_filter|content_policy|data_inspection_failed")
_NO_ROOM = re.compile(r"max_tokens or model output limit was reached")
_WRONG_KEY = re.compile(r"(?:invalid|incorrect)[ _]api[ _]key|api key not valid|valid api key", re.IGNORECASE)
_NO_VISION = re.compile(r"mmproj|image input is not supported|not a multimodal model", re.IGNORECASE)
_NO_MONEY = re.compile(
    r"insufficient[ _](?:quota|credit|balance|funds)|billing_hard_limit|credit balance|more credits|arrearage"
    r"|budget[ _](?:has been )?exceeded|exceededbudget|(?:key|spending) limit",
    re.IGNORECASE,
)
_RATE_LIMIT = re.compile(r"rate[ _]limit", re.IGNORECASE)
_OF_THE_PHOTO = re.compile(r"image|photo|pixel|too (?:large|long|many tokens)|context|flagged", re.IGNORECASE)

# The first five may pass. `refused` may be of this request alone. No request gets past the last two.
FaultKind = Literal["unreachable", "busy", "limited", "spent", "faulty", "refused", "unauthorised", "lasting"]
_KIND_OF_STATUS: dict[int, FaultKind] = {408: "faulty", 409: "faulty", 429: "limited"}
_KIND_OF_STATUS |= dict.fromkeys((502, 503, 504, 529), "busy")
_KIND_OF_STATUS |= dict.fromkeys((402, 404, 405, 407, 410), "lasting")


class ServerFaultError(Exception):
    """A request failed. `said` is all that the server wrote, and `wait` the seconds that it asked for."""

    def __init__(
        self,
        message: str,
        kind: FaultKind = "faulty",
        wait: float | None = None,
        status: int | None = None,
        said: str = "",
    ) -> None:
        super().__init__(message)
        self.kind, self.wait, self.status, self.said = kind, wait, status, said

    @property
    def names_the_photo(self) -> bool:
        return self.status in (413, 415) or bool(_OF_THE_PHOTO.search(str(self)))


def reply_of(response: Response, model: str, max_tokens: int, without_secrets: Callable[[str], str]) -> Reply:
    """Raises `ServerFaultError` unless it is an answer."""
    status, said = response.status, response.content.decode(errors="replace")
    if 200 <= status < 300:
        try:
            body = json.loads(said)
            if not (error := _error_in(body)):
                return _completion(body, model, max_tokens)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            raise ServerFaultError(
                f"the server's reply of {len(said):,} bytes is no chat completion"
            ) from None
        # OpenRouter has sent its 200 before the model fails.
        code = str(error.get("code") if isinstance(error, dict) else "")
        status, said = int(code) if re.fullmatch(r"[45]\d\d", code) else 500, json.dumps(error)
    said, wait = without_secrets(said), _retry_after(response.headers)
    if status == 400 and _FILTERED.search(said):
        return Reply(_message(said), REFUSAL)
    if status == 400 and _NO_ROOM.search(said):
        return Reply("", CUT_OFF)
    message = f"the server answered {status}: {_message(said)}"
    raise ServerFaultError(message, _kind(status, said, wait), wait, status, said)


def _error_in(body: Any) -> Any:
    body = body[0] if isinstance(body, list) else body  # as Gemini wraps its errors
    return body.get("error") or body["choices"][0].get("error")


def _completion(body: Any, model: str, max_tokens: int) -> Reply:
    choice, usage = body["choices"][0], body.get("usage") or {}
    counts = [usage.get(name) for name in ("prompt_tokens", "completion_tokens")]
    prompt, written = (one if type(one) is int and 0 <= one < 2**40 else None for one in counts)
    message, finish = choice.get("message") or {}, str(choice.get("finish_reason") or "")
    text = message.get("refusal") or message.get("content") or ""
    if isinstance(text, list):
        text = "".join(part["text"] for part in text if part.get("type") == "text")
    text = text.encode(errors="replace").decode()
    status = REFUSAL if message.get("refusal") else _STATUS_OF_FINISH.get(re.split(r"\W", finish.lower())[0])
    if not finish and not status and text and written:  # Ollama counts no tokens of an answer that broke off
        status = COMPLETE if written < max_tokens else CUT_OFF
    if status is None or (status == COMPLETE and not message):
        reason = re.sub(r"[^\w :-]", "", finish)[:40] or "missing"
        raise ServerFaultError(f"the server did not finish its answer (its finish_reason is {reason})")
    is_parted = message.get("reasoning") or message.get("reasoning_content")
    if status == CUT_OFF and not is_parted and is_bare_reasoning(text, model):
        text = OPENING_TAG + text
    steps = (choice.get("logprobs") or {}).get("content") or []
    return Reply(text, status, prompt, written, chances=_chances(steps, text, bool(is_parted)))


def _chances(steps: list[Any], text: str, is_parted: bool) -> list[tuple[str, float]] | None:
    """Those at the answer's first word. The steps may begin with the model's reasoning."""
    if not steps or not (word := re.search(r"(?!answer)\b[^\W\d_]+", without_thoughts(text), re.IGNORECASE)):
        return None
    if not (alike := [step for step in steps if plain_token(step["token"]) == word[0]]):
        return None
    step = alike[-1 if is_parted or has_thought_tag(text) else 0]
    listed = [(one["token"], one["logprob"]) for one in step.get("top_logprobs") or ()]
    listed += [] if step["token"] in dict(listed) else [(step["token"], step["logprob"])]
    return [(token, float(log)) for token, log in listed if log is not None and math.isfinite(log)] or None


def _kind(status: int, said: str, wait: float | None) -> FaultKind:
    if status == 401 or (status == 400 and _WRONG_KEY.search(said)):
        return "unauthorised"
    if status < 400 or _NO_VISION.search(said):
        return "lasting"
    if wait is not None and status < 500:
        return "limited"
    if _NO_MONEY.search(said):  # Alibaba calls its limit for a minute what OpenAI calls an empty account
        return "spent" if status == 429 else "lasting"
    if status < 500 and _RATE_LIMIT.search(said):
        return "limited"
    return _KIND_OF_STATUS.get(status, "faulty" if status >= 500 else "refused")


def _message(said: str) -> str:
    with suppress(ValueError, RecursionError):
        said = _message_in(json.loads(said))
    return " ".join(said.encode(errors="replace").decode().split())[:300] or "no reason given"


def _message_in(error: Any) -> str:
    if isinstance(error, list) and len(error) == 1:
        return _message_in(error[0])
    if not isinstance(error, dict):
        return str(error or "")
    own = next((error[name] for name in ("message", "error", "detail") if error.get(name)), json.dumps(error))
    with suppress(KeyError, TypeError):  # OpenRouter's own words say only that its provider failed
        return f"{own}: {_message(error['metadata']['raw'])}"
    return _message_in(own)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
