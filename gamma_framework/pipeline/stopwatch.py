"""Wall time by phase."""

import time

from gamma_framework.model.report import Statistics
from gamma_framework.model.results import Results


class Stopwatch:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def lap(self, phase: str) -> Results:
        """Results that hold only the time since the last lap, under the name `phase`."""
        before, self._last = self._last, time.monotonic()
        return Results(statistics=Statistics({phase: round(self._last - before, 3)}))
