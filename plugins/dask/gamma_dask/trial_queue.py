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
    """The trial's worker was lost too often. The kernel leaves its mutant `pending`."""


@define
class RemoteTrial:
    trial: Trial
    future: Future[Evidence] = field(factory=Future)
    losses: int = 0

    @property
    def seconds(self) -> float:
        """Its expected time.

        A suspected hang, or a trial that lost a worker, fills a whole batch.
        """
        expected, counted = self.trial.expected, self.trial.limits.steps is not None
        return expected.wall if expected and counted and not self.losses else _BATCH_SECONDS


class TrialQueue:
    """Any thread may call `put`. Only the event loop may call the other methods."""

    def __init__(self, loop: asyncio.AbstractEventLoop, size: int, retries: int) -> None:
        self._loop = loop
        self._size = size
        self._retries = retries
        self._waiting: deque[RemoteTrial] = deque()
        self._filled = asyncio.Event()
        self.longest = 0.0
        """Seconds after which any batch so far is overdue, even if it waits behind another."""
        self.refusing = False
        """Whether there has been no worker for too long."""

    def put(self, queued: RemoteTrial) -> None:
        self._waiting.append(queued)
        if self.refusing:
            self._loop.call_soon_threadsafe(self.fail_all)
        elif not self._filled.is_set():
            self._loop.call_soon_threadsafe(self._filled.set)

    async def take(self, threads: int) -> list[RemoteTrial]:
        """Takes at most an equal share for each thread, so that the last trials run in parallel."""
        while not self._waiting:
            self._filled.clear()
            if not self._waiting:
                await self._filled.wait()
        size = min(self._size, -(-len(self._waiting) // threads))
        batch = [self._waiting.popleft()]
        seconds = batch[0].seconds
        while (
            len(batch) < size and (seconds := seconds + self._waiting[0].seconds) <= _BATCH_SECONDS
        ):
            batch.append(self._waiting.popleft())
        allowed = sum((p.trial.limits.wall or 0) + (p.trial.limits.cpu or 0) for p in batch)
        self.longest = max(self.longest, _OVERDUE_FACTOR * allowed)
        return batch

    def requeue(self, batch: Sequence[RemoteTrial]) -> None:
        for queued in batch:
            queued.losses += 1
            if queued.losses > self._retries:
                queued.future.set_exception(LostWorkerError())
            else:
                self._waiting.appendleft(queued)
                self._filled.set()

    def fail_all(self) -> None:
        while self._waiting:
            self._waiting.popleft().future.set_exception(LostWorkerError())
