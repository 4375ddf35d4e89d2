"""Showing the progress of a flow, or of work in this process."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from datetime import timedelta
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from capscope.base.errors import InputError
from capscope.base.fetching import Listener
from capscope.cli.terminal import interrupt_on_stop_signals, say_aside
from capscope.flows.serving.launcher import Outcome, launch

# A log gets its first estimate soon, and later ones ever more rarely.
_FIRST_SECONDS_BETWEEN_LINES, _MOST_SECONDS_BETWEEN_LINES = 2.0, 60.0
_TELLING_SHARE = 0.02


def printing_aside() -> AbstractContextManager[object]:
    """What users' code prints must not get into the result on standard output."""
    return redirect_stdout(sys.stderr)


@contextmanager
def listening() -> Iterator[Listener]:
    with StageDisplay() as display, printing_aside():
        yield Listener(say_aside, display.show)


def run_flow(flow: str, parameters: Mapping[str, Any], *, log: Path, progress_file: Path) -> Outcome:
    """Bad input is raised; any other outcome is the caller's to report."""
    interrupt_on_stop_signals()
    with StageDisplay() as display:
        display.show("start Prefect", 0, 0)
        outcome = launch(flow, parameters, log=log, progress_file=progress_file, on_progress=display.show)
    if outcome.status == "refused":
        raise InputError(outcome.message)
    return outcome


class StageDisplay:
    """A bar for the current stage in a terminal; a line now and then in a log."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        self._is_live = console.is_terminal
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=30),
            TextColumn("{task.fields[pace]}", markup=False),
            console=console,
            transient=True,
            disable=not self._is_live,
        )
        self._task = self._bar.add_task("", pace="", visible=False)
        self._stage, self._first_done, self._started_at = "", 0, 0.0
        self._said_done, self._next_line_at = 0, 0.0

    def __enter__(self) -> "StageDisplay":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_live:
            self._bar.stop()

    def show(self, stage: str, done: int, total: int) -> None:
        now, title = time.monotonic(), stage[0].upper() + stage[1:]
        if is_new := stage != self._stage:
            self._stage, self._first_done, self._started_at = stage, done, now
            self._bar.remove_task(self._task)
            self._task = self._bar.add_task(title, total=total or None, pace="")
        seconds = now - self._started_at
        pace = self._pace(done, total, seconds)
        self._bar.update(self._task, completed=done, pace=pace)
        if is_new:
            self._said_done, self._next_line_at = -1, now + _FIRST_SECONDS_BETWEEN_LINES
        if not self._is_live and done > self._said_done and (done == total or now >= self._next_line_at):
            wait = min(max(seconds, _FIRST_SECONDS_BETWEEN_LINES), _MOST_SECONDS_BETWEEN_LINES)
            self._said_done, self._next_line_at = done, now + wait
            say_aside(f"{title}{': ' if pace else ''}{pace}")

    def _pace(self, done: int, total: int, seconds: float) -> str:
        if not total:
            return ""
        # The first items also pay for loading, so they foretell little.
        is_early = seconds < (1 if done >= _TELLING_SHARE * total else _MOST_SECONDS_BETWEEN_LINES)
        if done <= self._first_done or done == total or is_early:
            return f"{done:,}/{total:,}"
        rate = (done - self._first_done) / seconds
        left = timedelta(seconds=round((total - done) / rate))
        return f"{done:,}/{total:,}, {rate:,.{2 if rate < 10 else 0}f}/s, {left} left"
