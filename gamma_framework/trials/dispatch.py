"""Keeps the executor busy with many inquiries, and their trials from harming each other."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any, Protocol, TypeVar

from attrs import evolve

from gamma_framework.api import Executor, RemoteExecutor
from gamma_framework.decide.from_tests import Observation
from gamma_framework.model.trial import Evidence, Stop
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.requests import Concurrency, Request, TrialSequence
from gamma_framework.trials.running import QueuedTrial, RunningTrials, Test

T = TypeVar("T")

_MOST_WAITING = 256
_MOST_SHY = 2
_TRIES_AFTER_SIGNAL = 2
# A large tree is slow to look over, and gets at most this share of the time.
_WATCH_SHARE = 0.1


class Tree(Protocol):
    def is_clean(self) -> bool: ...
    def restore(self) -> bool: ...


class Dispatcher:
    """No inquiry sees a trial's result until the tree is known to have been clean throughout."""

    def __init__(
        self, executor: Executor, jobs: int, isolation: IsolationPolicy, tree: Tree
    ) -> None:
        self.jobs = jobs
        self.isolation = isolation
        self.tree = tree
        self.launches = 0
        self._executor = executor
        self._waiting: deque[QueuedTrial] = deque()
        self._passed_over: list[QueuedTrial] = []
        self._shy: list[QueuedTrial] = []
        self._answered: list[tuple[TrialSequence[Any], Observation]] = []
        self._awaited: set[Test] = set()
        self._remote = executor if isinstance(executor, RemoteExecutor) else None
        self._running = RunningTrials()
        self._held: list[QueuedTrial] = []
        self._finished: SimpleQueue[QueuedTrial] = SimpleQueue()
        self._alone = False
        self._next_look = 0.0

    @property
    def capacity(self) -> int:
        return self._remote.capacity if self._remote else self.jobs

    def run_plainly(self, request: Request) -> Observation:
        """Runs one trial while nothing else does, and leaves the tree as that trial leaves it."""
        for _ in range(1 + _TRIES_AFTER_SIGNAL):
            if not (seen := request.observe(_evidence(self._submit(request)))).outside_signal:
                break
        return seen

    def run(self, sequences: Iterable[TrialSequence[T]]) -> Iterator[T]:
        """What each returns, in the order in which they end."""
        unopened = iter(sequences)
        while True:
            self._reconsider()
            open_more = self._start_waiting()
            while open_more and self._has_room() and len(self._passed_over) < _MOST_WAITING:
                if (sequence := next(unopened, None)) is None:
                    break
                yield from self._advance(sequence, None)
                open_more = self._start_waiting()
            if self._shy and self._running.count < self.capacity:
                self._reconsider()
                self._start_waiting(choosy=False)
            if self._answered:
                while self._answered:
                    yield from self._advance(*self._answered.pop())
                continue
            if not (self._running.count or self._held):
                return
            for turn in self._collect():
                seen = turn.request.observe(turn.evidence, turn.beside_copy, turn.in_company)
                if seen.outside_signal and turn.signals < _TRIES_AFTER_SIGNAL:
                    turn.signals += 1
                    self._waiting.append(turn)
                else:
                    yield from self._advance(turn.sequence, seen)

    def _advance(self, sequence: TrialSequence[T], seen: Observation | None) -> Iterator[T]:
        try:
            request = next(sequence) if seen is None else sequence.send(seen)
        except StopIteration as end:
            yield end.value
        else:
            names = request.names or ("", *request.group.suite.cases)
            tests = frozenset((request.group, name) for name in names)
            resources = frozenset(self.isolation.resources(request))
            # A cluster's queues are so long that copies meet whatever the order.
            delicate = self.jobs > 1 and not self._remote and self.isolation.minds_a_copy(request)
            turn = QueuedTrial(sequence, request, tests, resources, delicate)
            if request.follows:
                self._start(turn, alone=True)
            else:
                self._waiting.append(turn)

    def _has_room(self) -> bool:
        # One more than can run, so that a worker need not wait for this thread.
        return self._running.count <= self.capacity and not self._alone

    def _start_waiting(self, choosy: bool = True) -> bool:
        """Starts what may start. Says whether later requests may overtake those that are left.

        What was passed over is not looked at again until a trial has ended. If `choosy`, a few
        trials step aside for others, so as not to meet a copy of their test.
        """
        while self._waiting and self._has_room():
            turn = self._waiting[0]
            if (kill := turn.request.doubted_kill) and self.isolation.is_trusted(kill.cases[0]):
                self._answered.append((self._waiting.popleft().sequence, kill))
                continue
            alone = turn.request.company is Concurrency.NONE or bool(turn.request.after)
            alone = alone or self.isolation.runs_alone(turn.request)
            if alone:
                may_start = not (self._running.count or self._held)
            elif turn.request.paired and self._running.count > max(0, self.capacity - 2):
                return False
            else:
                may_start = self._running.admits(turn, self._awaited)
            self._waiting.popleft()
            if may_start and choosy and self._running.casts_doubt(turn):
                self._shy.append(turn)
            elif may_start:
                self._start(turn, alone)
            else:
                self._passed_over.append(turn)
                self._awaited.update(turn.tests if turn.apart else ())
        return len(self._shy) < _MOST_SHY * self.capacity

    def _reconsider(self) -> None:
        self._waiting.extendleft(reversed(self._passed_over + self._shy))
        self._shy.clear()
        self._passed_over.clear()
        self._awaited.clear()

    def _start(self, turn: QueuedTrial, alone: bool) -> None:
        self._running.enter(turn, parallel=self.capacity > 1)
        self._alone = alone

        request, activated = turn.request, False
        for number, earlier in enumerate(request.after):
            seen = self.run_plainly(evolve(earlier, carries_on=number > 0, prepares=True))
            activated |= seen.evidence.activated

        def finish(future: Future[Evidence]) -> None:
            evidence = _evidence(future)
            turn.evidence = evolve(evidence, activated=True) if activated else evidence
            self._finished.put(turn)

        future = self._submit(evolve(request, carries_on=True) if request.after else request)
        future.add_done_callback(finish)

    def _submit(self, request: Request) -> Future[Evidence]:
        self.launches += 1
        serial = request.names is not None or any(self.isolation.resources(request))
        return self._executor.submit(request.trial(serial, self.isolation.needs_of(request)))

    def _collect(self) -> list[QueuedTrial]:
        """Waits for something to happen, and gives the trials that can now be believed."""
        patience = max(0.0, self._next_look - time.monotonic()) if self._held else None
        try:
            while self._running.count:
                self._land(self._finished.get(timeout=patience))
                patience = 0
        except Empty:
            pass
        started = time.monotonic()
        if not self._held or (self._running.count and started < self._next_look):
            return []
        clean = self.tree.is_clean()
        self._next_look = started + (time.monotonic() - started) / _WATCH_SHARE
        if not clean:
            self._clean_up()
        self._alone = False
        believed, self._held = self._held, []
        return believed

    def _land(self, turn: QueuedTrial) -> None:
        self._running.leave(turn)
        self._held.append(turn)

    def _clean_up(self) -> None:
        """Any trial that ran meanwhile may have done it, or suffered from it."""
        while self._running.count:
            self._land(self._finished.get())
        left_files = self.tree.restore()
        if len(self._held) > 1:
            for turn in reversed(self._held):
                turn.request = evolve(turn.request, company=Concurrency.NONE)
                self._waiting.appendleft(turn)
            self._held = []
            return
        (turn,) = self._held
        turn.evidence = evolve(turn.evidence, left_files=left_files or turn.evidence.left_files)
        if len(names := turn.request.names or ("",)) == 1 and not turn.request.after:
            case = turn.request.group.case(names[0])
            self.isolation.isolate(case, "changes files in the workspace, which are put back")


def _evidence(future: Future[Evidence]) -> Evidence:
    try:
        return future.result()
    except Exception as error:
        kind = type(error).__name__
        return Evidence(None, Stop.FAULT, str(error).encode(), fault=f"the executor raised {kind}")
