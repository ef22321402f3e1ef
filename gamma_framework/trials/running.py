"""The trials in flight, and who may join them. No step depends on how many there are."""

from collections import Counter
from collections.abc import Set
from typing import Any

from attrs import define, field

from gamma_framework.model.suite import Resource
from gamma_framework.model.trial import Evidence
from gamma_framework.trials.requests import Concurrency, Group, Request, TrialSequence

Test = tuple[Group, str]


@define(eq=False)
class QueuedTrial:
    """One request of an inquiry."""

    sequence: TrialSequence[Any]
    request: Request
    tests: frozenset[Test]
    resources: frozenset[Resource]
    delicate: bool = False
    """Whether a kill would have to be repeated, were a copy of its test to run beside it."""
    signals: int = 0
    """How often a signal from outside has ended it."""
    started: int = 0
    beside_copy: bool = False
    in_company: bool = False
    evidence: Evidence = field(init=False)

    @property
    def apart(self) -> bool:
        return self.request.company is Concurrency.OTHERS


class RunningTrials:
    def __init__(self) -> None:
        self.count = 0
        self._clock = 0
        self._tests: Counter[Test] = Counter()
        self._reserved: set[Test] = set()
        self._delicate: Counter[Test] = Counter()
        self._resources: Counter[Resource] = Counter()
        self._last_crowd = 0
        self._last_overlap: dict[Test, int] = {}

    def admits(self, turn: QueuedTrial, awaited: Set[Test]) -> bool:
        """`awaited` are the tests that an earlier turn waits to have to itself."""
        if any(self._resources[resource] >= resource.capacity for resource in turn.resources):
            return False
        if turn.apart:
            return not any(map(self._tests.get, turn.tests))
        return self._reserved.isdisjoint(turn.tests) and awaited.isdisjoint(turn.tests)

    def casts_doubt(self, turn: QueuedTrial) -> bool:
        """Whether starting it now could cost a second try, of its own or of another's."""
        return any(map((self._tests if turn.delicate else self._delicate).get, turn.tests))

    def enter(self, turn: QueuedTrial, parallel: bool) -> None:
        """If trials are not `parallel`, one only queues behind another."""
        turn.started = self._clock = self._clock + 1
        if parallel and self.count:
            self._last_crowd = self._clock
            self._last_overlap |= dict.fromkeys(filter(self._tests.get, turn.tests), self._clock)
        self.count += 1
        self._tests.update(turn.tests)
        self._delicate.update(turn.tests if turn.delicate else ())
        self._resources.update(turn.resources)
        if turn.apart:
            self._reserved |= turn.tests

    def leave(self, turn: QueuedTrial) -> None:
        turn.in_company = self._last_crowd >= turn.started
        turn.beside_copy = any(self._last_overlap.get(t, 0) >= turn.started for t in turn.tests)
        self.count -= 1
        self._tests.subtract(turn.tests)
        self._delicate.subtract(turn.tests if turn.delicate else ())
        self._resources.subtract(turn.resources)
        if turn.apart:
            self._reserved -= turn.tests
