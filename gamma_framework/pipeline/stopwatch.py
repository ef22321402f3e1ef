"""Wall time by phase."""

import time


class Stopwatch:
    def __init__(self) -> None:
        self.phases: dict[str, float] = {}
        self._last = time.monotonic()

    def lap(self, phase: str) -> None:
        """Gives the time since the last lap to `phase`."""
        now = time.monotonic()
        self.phases[phase] = round(now - self._last, 3)
        self._last = now
