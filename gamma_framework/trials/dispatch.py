"""Runs many sequences of trials at once, and decides which trials may overlap."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any, Protocol, TypeVar

from attrs import evolve

from gamma_framework.api import Executor, RemoteExecutor
from gamma_framework.decide.from_tests import Observation
from gamma_framework.ground.model.trial import Evidence, Stop
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.requests import Concurrency, Request, TrialSequence
from gamma_framework.trials.running import QueuedTrial, RunningTrials, Test

T = TypeVar("T")

_MOST_WAITING = 256
_MOST_STAGGERED = 2
_TRIES_AFTER_SIGNAL = 2
# A large tree is slow to look over, and gets at most this share of the time.
_WATCH_SHARE = 0.1


class WatchedTree(Protocol):
    def is_clean(self) -> bool: ...
    def restore(self) -> bool: ...


class Dispatcher:
    """Holds back each trial's result until the scratch workspace is seen to be unchanged."""

    def __init__(
        self, executor: Executor, jobs: int, isolation: IsolationPolicy, tree: WatchedTree
    ) -> None:
        self.jobs = jobs
        self.isolation = isolation
        self.tree = tree
        self.launches = 0
        self._executor = executor
        self._waiting: deque[QueuedTrial] = deque()
        self._passed_over: list[QueuedTrial] = []
        self._staggered: list[QueuedTrial] = []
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
        self.isolation.learn_connections(request, seen)
        return seen

    def run(self, sequences: Iterable[TrialSequence[T]]) -> Iterator[T]:
        """Yields what each sequence returns, in the order in which they end."""
        unopened = iter(sequences)
        while True:
            self._reconsider()
            open_more = self._start_waiting()
            while open_more and self._has_room() and len(self._passed_over) < _MOST_WAITING:
                if (sequence := next(unopened, None)) is None:
                    break
                yield from self._advance(sequence, None)
                open_more = self._start_waiting()
            if self._staggered and self._running.count < self.capacity:
                self._reconsider()
                self._start_waiting(stagger=False)
            if self._answered:
                while self._answered:
                    yield from self._advance(*self._answered.pop())
                continue
            if not (self._running.count or self._held):
                return
            for queued in self._collect():
                seen = queued.request.observe(
                    queued.evidence, queued.beside_same_test, queued.in_parallel
                )
                self.isolation.learn_connections(queued.request, seen)
                if seen.outside_signal and queued.signals < _TRIES_AFTER_SIGNAL:
                    queued.signals += 1
                    self._waiting.append(queued)
                else:
                    yield from self._advance(queued.sequence, seen)

    def _advance(self, sequence: TrialSequence[T], seen: Observation | None) -> Iterator[T]:
        try:
            request = next(sequence) if seen is None else sequence.send(seen)
        except StopIteration as end:
            yield end.value
        else:
            names = request.names or ("", *request.runnable.suite.cases)
            tests = frozenset((request.runnable, name) for name in names)
            resources = frozenset(self.isolation.resources(request))
            # A cluster's queues are so long that staggering cannot keep two runs of a test apart.
            sensitive_to_copy = (
                self.jobs > 1 and not self._remote and self.isolation.copy_forces_rerun(request)
            )
            queued = QueuedTrial(sequence, request, tests, resources, sensitive_to_copy)
            if request.follows:
                self._start(queued, alone=True)
            else:
                self._waiting.append(queued)

    def _has_room(self) -> bool:
        # One more than can run, so that a worker need not wait for this thread.
        return self._running.count <= self.capacity and not self._alone

    def _start_waiting(self, stagger: bool = True) -> bool:
        """Starts what may start. Says whether later requests may overtake those that are left.

        What was passed over is not looked at again until a trial has ended. Two runs of one test
        can interfere, so with `stagger` a few such trials let others go first.
        """
        while self._waiting and self._has_room():
            queued = self._waiting[0]
            if (kill := queued.request.doubted_kill) and self.isolation.is_trusted(kill.cases[0]):
                self._answered.append((self._waiting.popleft().sequence, kill))
                continue
            alone = queued.request.concurrency is Concurrency.NONE or bool(queued.request.after)
            alone = alone or self.isolation.runs_alone(queued.request)
            if alone:
                may_start = not (self._running.count or self._held)
            elif queued.request.paired and self._running.count > max(0, self.capacity - 2):
                return False
            else:
                may_start = self._running.admits(queued, self._awaited)
            self._waiting.popleft()
            if may_start and stagger and self._running.may_force_rerun(queued):
                self._staggered.append(queued)
            elif may_start:
                self._start(queued, alone)
            else:
                self._passed_over.append(queued)
                self._awaited.update(queued.tests if queued.excludes_copies else ())
        return len(self._staggered) < _MOST_STAGGERED * self.capacity

    def _reconsider(self) -> None:
        self._waiting.extendleft(reversed(self._passed_over + self._staggered))
        self._staggered.clear()
        self._passed_over.clear()
        self._awaited.clear()

    def _start(self, queued: QueuedTrial, alone: bool) -> None:
        self._running.enter(queued, parallel=self.capacity > 1)
        self._alone = alone

        request, activated, refusal = queued.request, False, None
        for number, earlier in enumerate(request.after):
            seen = self.run_plainly(evolve(earlier, carries_on=number > 0, prepares=True))
            activated |= seen.evidence.activated
            refusal = seen.evidence.usage.writes if seen.was_refused else refusal

        def finish(future: Future[Evidence]) -> None:
            evidence = _evidence(future)
            if refusal:
                # It may have missed a file that the refusal kept an earlier suite from leaving.
                evidence = evolve(evidence, usage=evolve(evidence.usage, writes=refusal))
            queued.evidence = evolve(evidence, activated=True) if activated else evidence
            self._finished.put(queued)

        future = self._submit(evolve(request, carries_on=True) if request.after else request)
        future.add_done_callback(finish)

    def _submit(self, request: Request) -> Future[Evidence]:
        self.launches += 1
        serial = request.names is not None or any(self.isolation.resources(request))
        return self._executor.submit(request.trial(serial, self.isolation.needs_of(request)))

    def _collect(self) -> list[QueuedTrial]:
        """Waits for trials to end, and returns those that ran on an unchanged workspace."""
        timeout = max(0.0, self._next_look - time.monotonic()) if self._held else None
        try:
            while self._running.count:
                self._mark_finished(self._finished.get(timeout=timeout))
                timeout = 0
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
        valid, self._held = self._held, []
        return valid

    def _mark_finished(self, queued: QueuedTrial) -> None:
        self._running.leave(queued)
        self._held.append(queued)

    def _clean_up(self) -> None:
        """Restores a changed workspace. If several trials ran meanwhile, each runs again alone."""
        while self._running.count:
            self._mark_finished(self._finished.get())
        left_files = self.tree.restore()
        if len(self._held) > 1:
            for queued in reversed(self._held):
                queued.request = evolve(queued.request, concurrency=Concurrency.NONE)
                self._waiting.appendleft(queued)
            self._held = []
            return
        (queued,) = self._held
        queued.evidence = evolve(
            queued.evidence, left_files=left_files or queued.evidence.left_files
        )
        if len(names := queued.request.names or ("",)) == 1 and not queued.request.after:
            case = queued.request.runnable.case(names[0])
            self.isolation.isolate(case, "changes files in the workspace, which are put back")


def _evidence(future: Future[Evidence]) -> Evidence:
    try:
        return future.result()
    except Exception as error:
        kind = type(error).__name__
        return Evidence(None, Stop.FAULT, str(error).encode(), fault=f"the executor raised {kind}")
