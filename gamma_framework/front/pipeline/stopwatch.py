"""Wall time by phase."""

import time

from gamma_framework.ground.model.report import Statistics
from gamma_framework.ground.model.results import StageResults


class Stopwatch:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def lap(self, phase: str) -> StageResults:
        """Results that hold only the time since the last lap, under the name `phase`."""
        before, self._last = self._last, time.monotonic()
        return StageResults(statistics=Statistics({phase: round(self._last - before, 3)}))
