"""One loop that runs many tasks at once. It starts trials and builds, and waits for no one."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from attrs import define

from gamma_framework.api import Executor, RemoteExecutor
from gamma_framework.ground.model.suite import Resource
from gamma_framework.ground.model.trial import Evidence, Need, Stop
from gamma_framework.judging.builds import BuildQueue
from gamma_framework.judging.cases import WatchedTree
from gamma_framework.judging.conditions import Company, Fidelity
from gamma_framework.judging.controls import ControlPool
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.ledger import Ledger
from gamma_framework.judging.requests import BuildRequest, Postponement, Request, Task
from gamma_framework.judging.running import QueuedTrial, RunningTrials
from gamma_framework.judging.workspace_watch import WorkspaceWatch

T = TypeVar("T")

_CLOSED = object()
_MOST_BLOCKED = 64
# Others overtake a trial that must run alone for this long, so that several share one pause.
_OVERTAKING_SECONDS = 2.0
_TICK_SECONDS = 0.1
_LAUNCH_SECONDS = 0.01


@define(eq=False)
class _Running:
    task: Task[Any]
    on_end: Callable[[Any], None]
    led: Request | None = None
    """Its last trial, if the next has to follow at once."""


class Scheduler:
    def __init__(
        self,
        executor: Executor,
        jobs: int,
        ledger: Ledger,
        tree: WatchedTree,
        resources: Mapping[str, int] | None = None,
        most_trials: int = 0,
    ) -> None:
        """`resources` overrides capacities. Tests that wait may raise `jobs` to `most_trials`."""
        self.ledger, self.tree, self.launches = ledger, tree, 0
        self.builds: dict[Fidelity, BuildQueue] = {}
        self.controls: ControlPool | None = None
        self.on_tick: Callable[[], None] = lambda: None
        self._executor, self._jobs, self._capacities = executor, jobs, resources or {}
        self._least_load = jobs / max(jobs, most_trials)
        self._remote = executor if isinstance(executor, RemoteExecutor) else None
        self._running = RunningTrials(max(jobs, most_trials) > 1 or bool(self._remote))
        self._sources: deque[Iterator[_Running]] = deque()
        self._ready: deque[tuple[_Running, Any]] = deque()
        self._waiting: deque[QueuedTrial] = deque()
        self._blocked: list[QueuedTrial] = []
        self._watches: dict[int, WorkspaceWatch] = {}
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._threads: dict[threading.Thread, SimpleQueue[Any]] = {}

    @property
    def capacity(self) -> int:
        return self._remote.capacity if self._remote else self._jobs

    def run(self, tasks: Iterable[Task[T]]) -> Iterator[T]:
        """Yields what each task returns, as it ends. A provider may call this while it builds."""
        if (answers := self._threads.get(threading.current_thread())) is not None:
            yield from self._run_for_build(list(tasks), answers)
            return
        ended: deque[T] = deque()
        self._sources.append(_Running(task, ended.append) for task in tasks)
        while True:
            self._fill()
            while ended:
                yield ended.popleft()
            if not (self._running.count or self._threads or self._watches or self._ready):
                return
            self._wait()

    def add(self, task: Task[Any], on_end: Callable[[Any], None] = lambda _: None) -> None:
        """The task goes before all that have not begun."""
        self._ready.append((_Running(task, on_end), None))

    def close(self, end_processes: Callable[[], object]) -> None:
        """Ends the builds that are still going."""
        for thread, answers in self._threads.items():
            answers.put(_CLOSED)
            while thread.is_alive():
                end_processes()
                thread.join(_TICK_SECONDS)

    def _run_for_build(self, tasks: list[Task[T]], answers: SimpleQueue[Any]) -> list[T]:
        def take_over() -> None:
            self._running.count_build(-1, self.ledger.clock)
            self._sources.appendleft(_Running(task, answers.put) for task in tasks)

        self._events.put(take_over)
        results = list(islice(iter(answers.get, _CLOSED), len(tasks)))
        if len(results) < len(tasks):
            raise KeyboardInterrupt
        self._events.put(lambda: self._running.count_build(1, self.ledger.clock))
        return results

    def _fill(self) -> None:
        """Starts all that there is room for. New tasks come last."""
        self._waiting.extendleft(reversed(self._blocked))
        self._blocked.clear()
        self._running.is_awaited = False
        while True:
            while self._ready:
                self._advance(*self._ready.popleft())
            is_open = self._start_waiting() and self._has_room()
            is_idle = is_open and not self._sources
            if self.controls and self.controls.start_if_due(self.add, self.capacity, is_idle):
                continue
            # Builds take at most half of the jobs, until nothing else is left.
            may_build = is_idle or (is_open and 2 * self._running.builds + 1 < max(2, self._jobs))
            if may_build and any(map(self._start_build, self.builds.values())):
                continue
            optimising = self.builds.get(Fidelity.OPTIMISED)
            blocked = len(self._blocked) + (len(optimising.waiting) if optimising else 0)
            if is_idle or not is_open or blocked >= _MOST_BLOCKED + self.capacity:
                return
            if running := next(self._sources[0], None):
                self._advance(running, None)
            else:
                self._sources.popleft()

    def _has_room(self) -> bool:
        # One more than can run, so that a worker need not wait for this thread.
        running = self._running
        spare = 0 if running.builds else self._least_load
        return running.load + running.builds < self.capacity + spare and not running.is_alone

    def _start_waiting(self) -> bool:
        """Starts what may start. Says whether other work may overtake what is left."""
        while self._waiting and self._has_room():
            queued = self._waiting[0]
            request, asked, tests = queued.request, queued.request.conditions, self.ledger.tests
            known = tests.company(request.runnable, request.tests)
            queued.company = max(queued.company, asked.company, known)
            is_sharing = tests.sharing and not tests.sharing.isdisjoint(request.tests)
            queued.shares = bool(is_sharing) or known is Company.APART
            # A plain edit has a workspace of its own already.
            may_copy = asked.build is not Fidelity.PLAIN and asked.company is not Company.ALONE
            queued.has_own_copy = may_copy and known is Company.OWN_COPY
            watch, is_alone = self._watches.get(id(queued.tree)), queued.company is Company.ALONE
            lacks_room = request.paired and self._running.load > max(0, self.capacity - 2)
            if lacks_room or (watch and watch.is_changed):
                return False
            is_overdue = is_alone and time.monotonic() - queued.asked_at > _OVERTAKING_SECONDS
            if self._running.admits(queued) and not (is_alone and watch):
                self._start(self._waiting.popleft())
            elif is_overdue and not self._running.builds:
                return False
            else:
                self._blocked.append(self._waiting.popleft())
        return True

    def _advance(self, running: _Running, answer: Any) -> None:
        try:
            asked = running.task.send(answer)
        except StopIteration as end:
            self._release(running)
            running.on_end(end.value)
            return
        if isinstance(asked, Request):
            self._queue(running, asked)
        elif isinstance(asked, BuildRequest):
            if built := self.builds[asked.fidelity].ask(running, asked):
                self._ready.appendleft((running, built))
        elif isinstance(asked, Postponement):
            self._sources.append(iter([running]))
        else:
            assert self.controls
            self._release(running)
            self.controls.add(asked, lambda ran: self._ready.append((running, ran)))

    def _release(self, running: _Running) -> None:
        for queue in self.builds.values():
            queue.release(running)

    def _queue(self, running: _Running, request: Request) -> None:
        claims, load = request.runnable.suite.resources, 1.0
        names = claims if request.names is None or not claims else ("", *request.names)
        resources = frozenset(
            Resource(claim.name, self._capacities.get(claim.name, claim.capacity))
            for name in names
            for claim in claims.get(name, ())
        )
        if (usual := request.expected) and usual.wall:
            # A test that waits holds no core. A loaded host stretches the time of one that works.
            load = max(self._least_load, min(1.0, (2 * usual.cpu + _LAUNCH_SECONDS) / usual.wall))
        tree = request.runnable.tree or self.tree
        queued = QueuedTrial(running, request, tree, resources, load, time.monotonic())
        if request.leads or running.led:
            queued.company = Company.ALONE
        if running.led:
            queued.carries_on = not running.led.conditions.is_reset
            self._start(queued)
        else:
            self._waiting.append(queued)

    def _start(self, queued: QueuedTrial) -> None:
        request, conditions = queued.request, queued.request.conditions
        needs = self.ledger.tests.needs(conditions.build).of(request.runnable, request.tests)
        needs = needs | Need.OWN_COPY if queued.has_own_copy else needs
        serial = bool(request.tests[0].name or queued.resources)
        self._running.enter(queued, self.ledger.tick())
        self._watches.setdefault(id(queued.tree), WorkspaceWatch(queued.tree)).running += 1
        self.launches += 1
        future = self._executor.submit(request.trial(serial, needs, queued.carries_on))
        future.add_done_callback(lambda done: self._events.put(partial(self._ended, queued, done)))

    def _ended(self, queued: QueuedTrial, future: Future[Evidence]) -> None:
        try:
            evidence = future.result()
        except Exception as error:
            fault = f"the executor raised {type(error).__name__}"
            evidence = Evidence(None, Stop.FAULT, str(error).encode(), fault=fault)
        queued.entry = entry = Entry.of(queued.request, evidence)
        entry.started, entry.ended = queued.started, self.ledger.tick()
        entry.in_parallel, entry.had_own_copy = self._running.leave(queued), queued.has_own_copy
        entry.conditions = entry.conditions._replace(company=queued.company)
        watch = self._watches[id(queued.tree)]
        watch.running -= 1
        if queued.request.leads:
            self._answer(queued)
        else:
            watch.held.append(queued)

    def _answer(self, queued: QueuedTrial) -> None:
        self.ledger.add(queued.entry)
        queued.task.led = queued.request if queued.request.leads else None
        if queued.company is Company.ALONE:
            self._running.is_alone = queued.request.leads
        self._ready.append((queued.task, queued.entry))

    def _start_build(self, queue: BuildQueue) -> bool:
        if not (self._running.builds < self._jobs and (taken := queue.take())):
            return False
        (running, work), built = taken, Future[Any]()

        def build() -> None:
            try:
                built.set_result(work())
            except BaseException as error:
                built.set_exception(error)
            self._events.put(end)

        def end() -> None:
            del self._threads[thread]
            self._running.count_build(-1, self.ledger.clock)
            answer = built.result()
            self._ready.extend((task, answer) for task in queue.served(running, answer))

        self._threads[thread := threading.Thread(target=build, daemon=True)] = SimpleQueue()
        self._running.count_build(1, self.ledger.clock)
        thread.start()
        return True

    def _wait(self) -> None:
        # With room left, there is nothing better to do than to look at the workspace.
        is_idle, watches = self._has_room(), self._watches.values()
        looks = (0 if is_idle else w.next_look for w in watches if w.held and not w.is_changed)
        timeout = min(_TICK_SECONDS, min(looks, default=float("inf")) - time.monotonic())
        with contextlib.suppress(Empty):
            self._events.get(timeout=0 if self._ready else max(0, timeout))()
            while True:
                self._events.get_nowait()()
        for key, watch in list(self._watches.items()):
            valid, again = watch.release(is_idle)
            self._waiting.extendleft(reversed(again))
            for queued in valid:
                self._answer(queued)
            if not (watch.running or watch.held):
                del self._watches[key]
        self.on_tick()
