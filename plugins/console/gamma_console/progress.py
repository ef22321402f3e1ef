"""A progress bar on a terminal, and an occasional line in a log."""

import time

from gamma_console.terminal import Terminal
from gamma_framework.api import Progress

_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 30.0


class ProgressLine:
    def __init__(self, terminal: Terminal, when: str) -> None:
        self._terminal = terminal
        self._silent = when == "never"
        self._redraws = terminal.interactive
        self._interval = (
            _REDRAW_SECONDS if self._redraws else 1 if when == "always" else _LOG_SECONDS
        )
        self._shown = time.monotonic()
        self._drawn = False

    def update(self, progress: Progress) -> None:
        now = time.monotonic()
        if self._silent or now - self._shown < self._interval:
            return
        self._shown = now
        verb, count = (progress.verb.rjust(12), "busy"), f"{progress.done:,}/{progress.total:,}"
        if not self._redraws:
            self._terminal.write([[verb, f" {count}"]])
            return
        room = max(0, min(30, self._terminal.width - len(count) - 17))
        bar = ("=" * (room * progress.done // progress.total) + ">")[:room].ljust(room)
        self._terminal.overwrite([verb, f" [{bar}] {count}"])
        self._drawn = True

    def clear(self) -> None:
        if self._drawn:
            self._terminal.overwrite([])
            self._drawn = False
