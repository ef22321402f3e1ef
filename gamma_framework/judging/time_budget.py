"""`--time-budget`: which mutants to judge first, when to stop, and what the rest may hold."""

import _thread
import contextlib
import math
import random
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence, Set

from gamma_framework.ground.model.report import Estimate
from gamma_framework.ground.model.verdict import Outcome, Verdict

# Shares of the budget, with their limits in seconds: to finish the last mutants, and to publish.
# A mutant that is not finished in time counts against both ends, and so widens the interval.
_FINISHING, _MOST_FINISHING = 0.15, 20.0
_PUBLISHING, _MOST_PUBLISHING = 0.02, 10.0
_Z = 2.576
"""The true score is outside the interval in about one run of a hundred."""


class TimeBudget:
    def __init__(self, seconds: float, started: float) -> None:
        """`started` is by `time.monotonic`."""
        self._end = started + seconds - min(_PUBLISHING * seconds, _MOST_PUBLISHING)
        self._last_start = self._end - min(_FINISHING * seconds, _MOST_FINISHING)
        self.changed: Set[str] = frozenset()
        """The ids of the mutants of changed code."""
        self.is_over = False
        self._drawn_from: list[str] = []
        self._drawn = 0

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._end - time.monotonic())

    @contextlib.contextmanager
    def enforced(self) -> Iterator[None]:
        """At the end of the budget, interrupts the block as Ctrl-C would."""

        def interrupt(*_: object) -> None:
            self.is_over = True
            if sys.platform == "win32":
                _thread.interrupt_main()
            else:
                raise KeyboardInterrupt

        with contextlib.ExitStack() as stack:
            if sys.platform == "win32":
                (timer := threading.Timer(self.seconds_left, interrupt)).start()
                stack.callback(timer.cancel)
            else:
                signal.signal(signal.SIGALRM, interrupt)
                signal.setitimer(signal.ITIMER_REAL, max(self.seconds_left, 0.001))
                stack.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            yield

    def in_time(self, mutants: Sequence[str], begun: Set[str]) -> Iterator[str]:
        """Changed code, then those that have passed some tests, then a random sample."""
        shuffled = random.sample(mutants, len(mutants))
        groups, first = (self.changed, begun - self.changed), begun | self.changed
        early = [name for group in groups for name in shuffled if name in group]
        rest = [name for name in shuffled if name not in first]
        self._drawn_from, self._drawn = rest, 0
        for number, mutant in enumerate((*early, *rest), 1):
            if time.monotonic() > self._last_start:
                self.is_over = True
                return
            self._drawn = max(0, number - len(early))
            yield mutant

    def estimate(self, verdicts: Mapping[str, Verdict], is_sample_final: bool) -> Estimate:
        """A mutant that was started and not finished counts against both ends."""
        pending = {name for name, v in verdicts.items() if v.outcome is Outcome.PENDING}
        sample = [verdicts[name] for name in self._drawn_from[: self._drawn * is_sample_final]]
        left = len(pending.intersection(self._drawn_from[self._drawn :])) if sample else 0
        killed = sum(verdict.outcome is Outcome.KILLED for verdict in sample)
        unknown = sum(verdict.unjudged for verdict in sample)
        fewest = math.floor(left * _bound(killed, len(sample), left, -_Z))
        most = math.ceil(left * _bound(killed + unknown, len(sample), left, _Z))
        most = min(most, left) + len(pending) - left
        return Estimate(fewest, most, pending.isdisjoint(self.changed))


def _bound(hits: int, drawn: int, left: int, z: float) -> float:
    """Wilson's bound on the share of hits among those `left`, which vary as the sample does."""
    if not (drawn and left):
        return 0.0
    share, size = hits / drawn, drawn * left / (drawn + left)
    spread = z * math.sqrt(share * (1 - share) / size + z * z / (4 * size * size))
    return max(0.0, (share + z * z / (2 * size) + spread) / (1 + z * z / size))
