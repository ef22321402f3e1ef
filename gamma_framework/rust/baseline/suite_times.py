"""How long each suite has run with no mutant, even if the baseline never ends."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.judging.entry import Entry


class SuiteTimes:
    def __init__(self, seconds: defaultdict[str, float]) -> None:
        """Adds to `seconds`, by the name of the suite."""
        self._seconds = seconds
        self._ended: set[CaseId] = set()
        self._last_end = 0.0

    def add(self, entry: Entry) -> None:
        self._seconds[str(entry.suite)] += entry.evidence.wall
        self._ended.add(entry.suite)
        self._last_end = time.monotonic()

    @contextlib.contextmanager
    def running_in_order(self, runnables: Sequence[RunnableSuite]) -> Iterator[None]:
        """A trial that is stopped leaves no entry. It is that of the first suite with none."""
        self._ended, self._last_end = set(), time.monotonic()
        try:
            yield
        except KeyboardInterrupt:
            whole = (own.id for own in runnables if not own.suite.separate)
            if stopped := next((suite for suite in whole if suite not in self._ended), None):
                self._seconds[str(stopped)] += time.monotonic() - self._last_end
            raise
