"""Asking the workers of a user's cluster whether they could do a run's shards."""

import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from distributed import Client

from capscope.base.errors import InputError
from capscope.base.options import texts_in
from capscope.flows.executors.worker_shapes import ROOM_VARIABLE, lacks_room
from capscope.flows.serving.served import is_loopback, without_password
from capscope.models.backends.base import Backend
from capscope.tasks.plan import Plan
from capscope.tasks.release import release

_API_SECONDS = 10
_WORKERS_NAMED = 3


class Probe:
    """Each worker is asked once, when it is first seen."""

    def __init__(
        self,
        plan: Plan,
        api_url: str,
        photo: Path | None,
        certificate: str | None = None,
        backend: Backend | None = None,
    ) -> None:
        self._backend = backend
        self._plan, self._api_url, self._photo, self._certificate = plan, api_url, photo, certificate
        self._passed: set[str] = set()

    def check(self, client: Client) -> None:
        if not (new := sorted(client.nthreads().keys() - self._passed)):
            return
        token = self._plan.warehouse.scratch_folder(self._plan.run) / f"{uuid.uuid4().hex}.probe"
        token.parent.mkdir(parents=True, exist_ok=True)
        token.touch()
        answers = client.run(
            _examination(),
            self._api_url,
            self._certificate,
            str(token),
            self._paths(),
            workers=new,
            on_error="ignore",
        )
        faulty = [
            f"{found['name']} on {found['host']} {', and '.join(faults)}"
            for found in answers.values()
            if (faults := list(self._faults(found)))
        ]
        if faulty:
            more = f"; so do {len(faulty) - _WORKERS_NAMED} more" if faulty[_WORKERS_NAMED:] else ""
            raise InputError(f"the Dask worker {'; the worker '.join(faulty[:_WORKERS_NAMED])}{more}")
        self._passed |= answers.keys()

    def _paths(self) -> list[str]:
        plan, keys = self._plan, [self._certificate or ""] * self._api_url.startswith("https")
        named = [
            *keys,
            *plan.analyses,
            *(one for stage in plan.stages.values() for one in texts_in(stage.options)),
        ]
        # A function's file comes with the function's name.
        files = {Path(text) for one in named for text in (one, one.rpartition(":")[0])} | {self._photo}
        return sorted(str(file) for file in files if file and file.is_absolute() and _exists(file))

    def _faults(self, found: dict[str, Any]) -> Iterator[str]:
        if found["release"] != release():
            has = f"has capscope {found['release']}" if found["release"] else "lacks this release of capscope"
            yield f"{has}, where the command has {release()}: install the same"
        if not found["shares_warehouse"]:
            yield f"cannot write to the warehouse {self._plan.warehouse.root}: share it at that path"
        if found["absent"]:
            yield f"cannot read {found['absent'][0]}: share it at that path"
        if lacks_room(found["room"], self._backend):
            model = next(stage.source for stage in self._plan.stages.values() if stage.runs_model)
            yield f"has no room for the model: start it with `capscope worker --model {model}`"
        if found["api_error"]:
            is_local = is_loopback(urlsplit(self._api_url).hostname)
            cure = (
                "start `capscope serve --host NAME` with a name that it can reach" if is_local else "let it"
            )
            yield (
                f"cannot reach the Prefect server at {without_password(self._api_url)} "
                f"({found['api_error']}): {cure}"
            )


def _examination() -> Callable[..., Any]:
    """A nested function travels as code, so a worker needs no capscope to answer."""
    room_variable = ROOM_VARIABLE

    async def examine(
        api_url: str, certificate: str | None, token: str, paths: list[str], dask_worker: Any
    ) -> dict[str, Any]:
        import asyncio
        import os
        import socket
        import ssl
        from pkgutil import resolve_name
        from urllib.error import HTTPError
        from urllib.request import urlopen

        def ask() -> dict[str, Any]:
            found: dict[str, Any] = {"release": None, "api_error": None}
            try:
                trust = (
                    ssl.create_default_context(cafile=certificate) if api_url.startswith("https") else None
                )
                urlopen(f"{api_url.rstrip('/')}/health", timeout=_API_SECONDS, context=trust).close()
            except HTTPError:  # it answered
                pass
            except OSError as error:
                found["api_error"] = str(getattr(error, "reason", error))
            try:  # noqa: SIM105
                found["release"] = resolve_name("capscope.tasks.release:release")()
            except ImportError:
                pass
            return found | {
                "name": dask_worker.name,
                "room": os.environ.get(room_variable),
                "host": socket.gethostname(),
                "shares_warehouse": os.access(token, os.R_OK) and os.access(Path(token).parent, os.W_OK),
                "absent": [path for path in paths if not os.access(path, os.R_OK)],
            }

        return await asyncio.to_thread(ask)

    return examine


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # a prompt may begin with a slash, and be too long for a name
        return False
