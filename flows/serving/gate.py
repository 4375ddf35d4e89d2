"""What stands before Prefect's API: it keeps secrets out of its records, and waits out a locked database."""

import json
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from prefect.server.database.configurations import AioSqliteConfiguration
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt

from capscope.base.options import dicts_in
from capscope.base.secrets import FREE_OPTIONS, masked

# SQLite fails a transaction at once if another has written since it first read. Prefect answers 503, on
# which its Python client asks again, and its UI gives up.
_BUSY = 503
_is_second_try = ContextVar("is_second_try", default=False)
_REFUSAL = (
    "An option holds a secret, and Prefect would store it. Set an environment variable to it where "
    "`capscope serve` starts, and write env:NAME here."
)


class _BusyError(Exception):
    """The database was locked, and nothing has been sent to the client."""


class PatientSqlite(AioSqliteConfiguration):
    """At a request's second try, it waits for the right to write before it reads."""

    def begin_transaction(self, session: Any, with_for_update: bool = False) -> Any:
        return super().begin_transaction(session, with_for_update or _is_second_try.get())


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/api/"):
            return await self._app(scope, receive, send)
        body = await Request(scope, receive).body()
        if _holds_secret(body):
            if scope["path"].endswith("/ui/schemas/validate"):  # the form shows this as it is filled in
                return await JSONResponse({"errors": [_REFUSAL], "valid": False})(scope, receive, send)
            return await JSONResponse({"detail": _REFUSAL}, 422)(scope, receive, send)
        tries = AsyncRetrying(retry=retry_if_exception_type(_BusyError), stop=stop_after_attempt(2))
        async for attempt in tries:
            with attempt:
                await self._answer(
                    scope, body, receive, send, is_last=attempt.retry_state.attempt_number == 2
                )
        return None

    async def _answer(
        self, scope: Scope, body: bytes, receive: Receive, send: Send, *, is_last: bool
    ) -> None:
        unread, is_busy = [{"type": "http.request", "body": body}], False

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def pass_on(message: Message) -> None:
            nonlocal is_busy
            is_busy = is_busy or (not is_last and message.get("status") == _BUSY)
            if not is_busy:
                await send(message)

        token = _is_second_try.set(is_last)
        try:
            await self._app(dict(scope), replay, pass_on)
        except Exception:  # Starlette raises again what it has answered
            if not is_busy:
                raise
        finally:
            _is_second_try.reset(token)
        if is_busy:
            raise _BusyError


def _holds_secret(body: bytes) -> bool:
    names = [name for _, name, _ in FREE_OPTIONS]
    if any(name.encode() in body for name in names):
        with suppress(ValueError):
            given = (one[name] for one in dicts_in(json.loads(body)) for name in names if name in one)
            return any(masked(options) != options for options in given)
    return False
