"""A flow's progress, for the terminal that may be watching it and for the Prefect UI."""

import json
import threading
import time
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from prefect.artifacts import create_progress_artifact, update_progress_artifact

from capscope.flows.serving.server import has_ui

_FILE_SECONDS = 0.25
_ARTIFACT_SECONDS = 5.0


class Progress:
    """Keeps `file` holding `[stage, done, total]`. `flows.launcher` reads it."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._lock = threading.Lock()
        self._stage, self._done, self._total = "", 0, 0
        self._artifact: UUID | None = None
        self._written_at = self._shown_at = 0.0

    def update(self, stage: str, done: int = 0, total: int = 0) -> None:
        """A total of 0 means that the stage's length is not known."""
        with self._lock:
            is_new = stage != self._stage
            self._stage, self._done, self._total = stage, done, total
            now, is_edge = time.monotonic(), is_new or done == total
            if is_edge or now - self._written_at > _FILE_SECONDS:
                self._written_at = now
                self._write()
            if has_ui() and (is_edge or now - self._shown_at > _ARTIFACT_SECONDS):
                self._shown_at = now
                self._show()

    def _write(self) -> None:
        with suppress(OSError):  # a full disk should be reported by the commit that it stops
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(json.dumps([self._stage, self._done, self._total]))

    def _show(self) -> None:
        """On one card, whatever the stage."""
        description = self._stage + (f": {self._done:,} of {self._total:,}" if self._total else "")
        percent = round(100 * self._done / (self._total or 1), 1)
        if self._artifact is None:
            self._artifact = create_progress_artifact(percent, description=description)  # type: ignore[assignment]
        else:
            update_progress_artifact(self._artifact, percent, description=description)
