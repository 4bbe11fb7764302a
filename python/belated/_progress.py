"""The progress of a long call."""

import sys
import time
from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = bool | Callable[[str, int, int], object] | None
"""True or False; None to show it only in a terminal or notebook; or `f(stage, done, total)`."""

_BAR = 30
_QUIET_SECONDS = 0.5
_REFRESH_SECONDS = 0.09


class Display:
    """One line on standard error, which is redrawn and at last wiped."""

    def __init__(self, progress: Progress) -> None:
        self._progress = _is_watched() if progress is None else progress
        self._started = time.monotonic()
        self._due = self._started + _QUIET_SECONDS
        self._width = 0

    def show(self, stage: str, done: int, total: int) -> None:
        """`total` is 0 where it is not known."""
        if (now := time.monotonic()) < self._due:
            return
        self._due = now + _REFRESH_SECONDS
        if callable(self._progress):
            self._progress(stage, done, total)
        elif self._progress:
            bar = f" {'#' * (_BAR * done // total):.<{_BAR}} {done / total:4.0%}" if total else ""
            line = f"{stage or 'working'}{bar} {now - self._started:.0f}s"
            self._width = max(self._width, len(line))
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
