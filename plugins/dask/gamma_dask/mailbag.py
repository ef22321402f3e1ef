"""The trials that wait for a worker, handed out in batches."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future

from attrs import define, field

from gamma_framework.api import Evidence, Trial

_BATCH_SECONDS = 0.25
# A worker may be slow, run a test unmutated first, and repeat a batch that changed its files.
_OVERDUE_FACTOR = 8


class LostWorkerError(Exception):
    """The kernel leaves the mutant of such a trial `pending`."""


@define
class Parcel:
    trial: Trial
    future: Future[Evidence] = field(factory=Future)
    losses: int = 0

    @property
    def seconds(self) -> float:
        """A suspected hang, or a trial that may have ended a worker, fills a batch by itself."""
        expected, counted = self.trial.expected, self.trial.limits.steps is not None
        return expected.wall if expected and counted and not self.losses else _BATCH_SECONDS


class Mailbag:
    """Any thread may `post`. The rest belongs to the loop."""

    def __init__(self, loop: asyncio.AbstractEventLoop, size: int, retries: int) -> None:
        self._loop = loop
        self._size = size
        self._retries = retries
        self._parcels: deque[Parcel] = deque()
        self._filled = asyncio.Event()
        self.longest = 0.0
        """Seconds after which any batch so far is overdue, even behind another."""
        self.refusing = False
        """Whether there has been no worker for too long."""

    def post(self, parcel: Parcel) -> None:
        self._parcels.append(parcel)
        if self.refusing:
            self._loop.call_soon_threadsafe(self.fail_all)
        elif not self._filled.is_set():
            self._loop.call_soon_threadsafe(self._filled.set)

    async def take(self, threads: int) -> list[Parcel]:
        """At most a fair share, so that the last trials do not queue on one of the `threads`."""
        while not self._parcels:
            self._filled.clear()
            if not self._parcels:
                await self._filled.wait()
        size = min(self._size, -(-len(self._parcels) // threads))
        batch = [self._parcels.popleft()]
        seconds = batch[0].seconds
        while (
            len(batch) < size and (seconds := seconds + self._parcels[0].seconds) <= _BATCH_SECONDS
        ):
            batch.append(self._parcels.popleft())
        allowed = sum((p.trial.limits.wall or 0) + (p.trial.limits.cpu or 0) for p in batch)
        self.longest = max(self.longest, _OVERDUE_FACTOR * allowed)
        return batch

    def lose(self, batch: Sequence[Parcel]) -> None:
        for parcel in batch:
            parcel.losses += 1
            if parcel.losses > self._retries:
                parcel.future.set_exception(LostWorkerError())
            else:
                self._parcels.appendleft(parcel)
                self._filled.set()

    def fail_all(self) -> None:
        while self._parcels:
            self._parcels.popleft().future.set_exception(LostWorkerError())
