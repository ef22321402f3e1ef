"""Tracks the running trials, and which others may start. Each operation takes constant time."""

from collections import Counter
from collections.abc import Set
from typing import Any

from attrs import define, field

from gamma_framework.ground.model.suite import Resource
from gamma_framework.ground.model.trial import Evidence
from gamma_framework.trials.requests import Concurrency, Request, RunnableSuite, TrialSequence

Test = tuple[RunnableSuite, str]


@define(eq=False)
class QueuedTrial:
    """A request that is waiting or running."""

    sequence: TrialSequence[Any]
    request: Request
    tests: frozenset[Test]
    resources: frozenset[Resource]
    sensitive_to_copy: bool = False
    """Whether a kill would have to be repeated, were a copy of its test to run beside it."""
    signals: int = 0
    """How often a signal from outside has ended it."""
    started: int = 0
    beside_same_test: bool = False
    in_parallel: bool = False
    evidence: Evidence = field(init=False)

    @property
    def excludes_copies(self) -> bool:
        return self.request.concurrency is Concurrency.OTHERS


class RunningTrials:
    def __init__(self) -> None:
        self.count = 0
        self._clock = 0
        self._tests: Counter[Test] = Counter()
        self._reserved: set[Test] = set()
        self._sensitive: Counter[Test] = Counter()
        self._resources: Counter[Resource] = Counter()
        self._last_parallel_start = 0
        self._last_overlap: dict[Test, int] = {}

    def admits(self, queued: QueuedTrial, awaited: Set[Test]) -> bool:
        """`awaited` are the tests that an earlier request is waiting to run with no copy beside."""
        if any(self._resources[resource] >= resource.capacity for resource in queued.resources):
            return False
        if queued.excludes_copies:
            return not any(map(self._tests.get, queued.tests))
        return self._reserved.isdisjoint(queued.tests) and awaited.isdisjoint(queued.tests)

    def may_force_rerun(self, queued: QueuedTrial) -> bool:
        """Whether starting it now could cost a second try, of its own or of another's."""
        return any(
            map((self._tests if queued.sensitive_to_copy else self._sensitive).get, queued.tests)
        )

    def enter(self, queued: QueuedTrial, parallel: bool) -> None:
        """If trials are not `parallel`, one only queues behind another."""
        queued.started = self._clock = self._clock + 1
        if parallel and self.count:
            self._last_parallel_start = self._clock
            self._last_overlap |= dict.fromkeys(filter(self._tests.get, queued.tests), self._clock)
        self.count += 1
        self._tests.update(queued.tests)
        self._sensitive.update(queued.tests if queued.sensitive_to_copy else ())
        self._resources.update(queued.resources)
        if queued.excludes_copies:
            self._reserved |= queued.tests

    def leave(self, queued: QueuedTrial) -> None:
        queued.in_parallel = self._last_parallel_start >= queued.started
        queued.beside_same_test = any(
            self._last_overlap.get(t, 0) >= queued.started for t in queued.tests
        )
        self.count -= 1
        self._tests.subtract(queued.tests)
        self._sensitive.subtract(queued.tests if queued.sensitive_to_copy else ())
        self._resources.subtract(queued.resources)
        if queued.excludes_copies:
            self._reserved -= queued.tests
