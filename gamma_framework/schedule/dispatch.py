"""Keeps the executor busy with many inquiries, and their trials from harming each other."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any, Protocol, TypeVar

from attrs import define, evolve, field

from gamma_framework.api import Executor
from gamma_framework.judge.verdict import Observation
from gamma_framework.model.suite import Resource
from gamma_framework.model.trial import Evidence, Stop
from gamma_framework.schedule.neighbours import Neighbours
from gamma_framework.schedule.oracle import Company, Inquiry, Request

T = TypeVar("T")

_MOST_WAITING = 256
# A large tree is slow to look over, and gets at most this share of the time.
_WATCH_SHARE = 0.1


class Tree(Protocol):
    def is_clean(self) -> bool: ...
    def restore(self) -> None: ...


@define(eq=False)
class _Turn:
    """One request of an inquiry."""

    inquiry: Inquiry[Any]
    request: Request
    names: frozenset[str]
    resources: frozenset[Resource]
    beside_copy: bool = False
    in_company: bool = False
    evidence: Evidence = field(init=False)

    def is_copy_of(self, other: "_Turn") -> bool:
        return self.request.group is other.request.group and not self.names.isdisjoint(other.names)


class Dispatcher:
    """No inquiry sees a trial's result until the tree is known to have been clean throughout."""

    def __init__(
        self, executor: Executor, capacity: int, neighbours: Neighbours, tree: Tree
    ) -> None:
        self.capacity = capacity
        self.neighbours = neighbours
        self.tree = tree
        self.launches = 0
        self._executor = executor
        self._waiting: deque[_Turn] = deque()
        self._running: list[_Turn] = []
        self._held: list[_Turn] = []
        self._finished: SimpleQueue[_Turn] = SimpleQueue()
        self._alone = False
        self._next_look = 0.0

    def run_plainly(self, request: Request) -> Observation:
        """Runs one trial while nothing else does, and leaves the tree as that trial leaves it."""
        return request.observe(_evidence(self._submit(request)))

    def run(self, inquiries: Iterable[Inquiry[T]]) -> Iterator[T]:
        """What each returns, in the order in which they end."""
        unopened = iter(inquiries)
        while True:
            open_more = self._start_waiting()
            while open_more and self._has_room() and len(self._waiting) < _MOST_WAITING:
                if (inquiry := next(unopened, None)) is None:
                    break
                yield from self._advance(inquiry, None)
                open_more = self._start_waiting()
            if not (self._running or self._held):
                return
            for turn in self._collect():
                seen = turn.request.observe(turn.evidence, turn.beside_copy, turn.in_company)
                yield from self._advance(turn.inquiry, seen)

    def _advance(self, inquiry: Inquiry[T], seen: Observation | None) -> Iterator[T]:
        try:
            request = next(inquiry) if seen is None else inquiry.send(seen)
        except StopIteration as end:
            yield end.value
        else:
            names = frozenset(request.names or ("", *request.group.suite.cases))
            resources = frozenset(self.neighbours.resources(request))
            self._waiting.append(_Turn(inquiry, request, names, resources))

    def _has_room(self) -> bool:
        # One more than can run, so that a worker need not wait for this thread.
        return len(self._running) <= self.capacity and not self._alone

    def _start_waiting(self) -> bool:
        """Starts what may start. Says whether later requests may overtake those that are left."""
        passed_over: list[_Turn] = []
        overtaking = True
        while self._waiting and self._has_room() and overtaking:
            turn = self._waiting.popleft()
            alone = turn.request.company is Company.NONE or self.neighbours.runs_alone(turn.request)
            if alone:
                may_start = not (self._running or self._held)
            elif turn.request.paired and len(self._running) > max(0, self.capacity - 2):
                may_start = overtaking = False
            else:
                may_start = self._admits(turn, passed_over)
            if may_start:
                self._start(turn, alone)
            else:
                passed_over.append(turn)
        self._waiting.extendleft(reversed(passed_over))
        return overtaking

    def _admits(self, turn: _Turn, ahead: list[_Turn]) -> bool:
        for resource in turn.resources:
            if sum(resource in other.resources for other in self._running) >= resource.capacity:
                return False
        apart = turn.request.company is Company.OTHERS
        if any(
            (apart or other.request.company is Company.OTHERS) and turn.is_copy_of(other)
            for other in self._running
        ):
            return False
        return apart or not any(
            other.request.company is Company.OTHERS and turn.is_copy_of(other) for other in ahead
        )

    def _start(self, turn: _Turn, alone: bool) -> None:
        turn.beside_copy = turn.in_company = False
        for other in self._running if self.capacity > 1 else ():
            turn.in_company = other.in_company = True
            if turn.is_copy_of(other):
                turn.beside_copy = other.beside_copy = True
        self._running.append(turn)
        self._alone = alone

        def finish(future: Future[Evidence]) -> None:
            turn.evidence = _evidence(future)
            self._finished.put(turn)

        self._submit(turn.request).add_done_callback(finish)

    def _submit(self, request: Request) -> Future[Evidence]:
        self.launches += 1
        serial = request.names is not None or any(self.neighbours.resources(request))
        return self._executor.submit(request.trial(serial))

    def _collect(self) -> list[_Turn]:
        """Waits for something to happen, and gives the trials that can now be believed."""
        patience = max(0.0, self._next_look - time.monotonic()) if self._held else None
        try:
            while self._running:
                self._land(self._finished.get(timeout=patience))
                patience = 0
        except Empty:
            pass
        started = time.monotonic()
        if not self._held or (self._running and started < self._next_look):
            return []
        clean = self.tree.is_clean()
        self._next_look = started + (time.monotonic() - started) / _WATCH_SHARE
        if not clean:
            self._clean_up()
        self._alone = False
        believed, self._held = self._held, []
        return believed

    def _land(self, turn: _Turn) -> None:
        self._running.remove(turn)
        self._held.append(turn)

    def _clean_up(self) -> None:
        """Any trial that ran meanwhile may have done it, or suffered from it."""
        while self._running:
            self._land(self._finished.get())
        self.tree.restore()
        if len(self._held) > 1:
            for turn in reversed(self._held):
                turn.request = evolve(turn.request, company=Company.NONE)
                self._waiting.appendleft(turn)
            self._held = []
        elif len(names := self._held[0].request.names or ("",)) == 1:
            case = self._held[0].request.group.case(names[0])
            self.neighbours.isolate(case, "changes files in the workspace, which are put back")


def _evidence(future: Future[Evidence]) -> Evidence:
    try:
        return future.result()
    except Exception as error:
        kind = type(error).__name__
        return Evidence(None, Stop.FAULT, str(error).encode(), fault=f"the executor raised {kind}")
