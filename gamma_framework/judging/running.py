"""Tracks what runs, and what else may start. Each operation takes constant time."""

from collections import Counter
from typing import Any

from attrs import define, field

from gamma_framework.ground.model.suite import Resource
from gamma_framework.judging.cases import WatchedTree
from gamma_framework.judging.conditions import Company
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.requests import Request


@define(eq=False)
class QueuedTrial:
    task: Any
    request: Request
    tree: WatchedTree
    resources: frozenset[Resource]
    load: float
    """The part of a job that it takes."""
    asked_at: float
    carries_on: bool = False
    company: Company = Company.ANY
    has_own_copy: bool = False
    shares: bool = False
    started: int = 0
    entry: Entry = field(init=False)


class RunningTrials:
    def __init__(self, is_parallel: bool) -> None:
        """If trials are not parallel, one only queues behind another."""
        self.count = self.builds = 0
        self.load = 0.0
        self.is_alone = self.is_awaited = False
        """`is_awaited` says that a trial waits for those that share something to end."""
        self._is_parallel = is_parallel
        self._sharing = self._apart = self._last_overlap = 0
        self._resources: Counter[Resource] = Counter()

    def admits(self, queued: QueuedTrial) -> bool:
        if queued.company is Company.ALONE:
            return not (self.count or self.builds)
        if any(self._resources[resource] >= resource.capacity for resource in queued.resources):
            return False
        if queued.company is Company.APART:
            self.is_awaited |= bool(self._sharing)
            return not (self._sharing or (queued.shares and self._apart))
        return not (queued.shares and (self._apart or self.is_awaited))

    def enter(self, queued: QueuedTrial, clock: int) -> None:
        queued.started, self.is_alone = clock, queued.company is Company.ALONE
        if self.builds or (self.count and self._is_parallel):
            self._last_overlap = clock
        self._count(queued, 1)

    def leave(self, queued: QueuedTrial) -> bool:
        """Says whether anything ran beside it."""
        self._count(queued, -1)
        return self._last_overlap >= queued.started and queued.company is not Company.ALONE

    def count_build(self, change: int, clock: int) -> None:
        self.builds += change
        self._last_overlap = clock

    def _count(self, queued: QueuedTrial, change: int) -> None:
        self.count += change
        self.load = self.load + change * queued.load if self.count else 0.0
        self._apart += change * (queued.company is Company.APART)
        self._sharing += change * queued.shares
        for resource in queued.resources:
            self._resources[resource] += change
