"""Decides which worker judges what. All its state belongs to one thread."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from gamma_framework.api import Idle, Updated
from gamma_framework.front.live.known import Known
from gamma_framework.front.live.worker import Worker, WorkerRole
from gamma_framework.ground.model.events import (
    Caution,
    Event,
    Finished,
    Judged,
    Listener,
    Progress,
    Settled,
    Status,
)
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.settings.options import Settings

_STOP_WORK = (".rs", ".toml")


@contextlib.contextmanager
def open_live_campaign(
    project: Project, settings: Settings, flags: Mapping[str, Any], emit: Listener
) -> Iterator["KernelLiveCampaign"]:
    campaign = KernelLiveCampaign(Known(project, settings, emit), flags, emit)
    with contextlib.closing(campaign):
        yield campaign


class KernelLiveCampaign:
    """`api.LiveCampaign` documents the members.

    After an edit, the quick worker goes first. Then the whole one runs `--incremental verdicts`.
    """

    def __init__(self, known: Known, flags: Mapping[str, Any], emit: Listener) -> None:
        self._known, self._flags, self._emit = known, flags, emit
        self._tasks = queue.SimpleQueue[Callable[[], None] | None]()
        self._quick: Worker | None = None
        self._is_preparing = self._is_quick_judging = False
        self._whole: Worker | None = None
        self._wants_whole = self._has_finished = False
        self._ending: set[Worker] = set()
        """Told to stop, but they may still hold the project."""
        self._waiting: list[threading.Event] = []
        self._thread = threading.Thread(target=self._loop, daemon=True)
        self._thread.start()

    def judge(self) -> None:
        self._tasks.put(partial(self._begin, always=True))

    def judge_if_edited(self) -> None:
        self._tasks.put(partial(self._begin, always=False))

    def cancel(self) -> None:
        self._stop_and_wait(everything=False)

    def close(self) -> None:
        self._stop_and_wait(everything=True)
        self._tasks.put(None)

    def _stop_and_wait(self, everything: bool) -> None:
        def stop() -> None:
            was_busy = self._is_busy
            self._stop(everything)
            self._waiting.append(ended)
            if was_busy and not everything:
                self._emit(Idle())

        ended = threading.Event()
        self._tasks.put(stop)
        while self._thread.is_alive() and not ended.wait(0.2):
            continue

    @property
    def _is_busy(self) -> bool:
        return bool(self._is_quick_judging or self._wants_whole or self._whole)

    def _loop(self) -> None:
        for task in iter(self._tasks.get, None):
            task()
            is_free = not (self._ending or self._whole or self._is_quick_judging)
            if self._wants_whole and is_free and not self._is_preparing:
                self._wants_whole, self._has_finished = False, False
                self._whole = self._start(WorkerRole.WHOLE)
            while self._waiting and not self._ending:
                self._waiting.pop().set()

    def _start(self, job: WorkerRole) -> Worker:
        return Worker(job, self._flags, lambda *own: self._tasks.put(partial(self._receive, *own)))

    def _end(self, worker: Worker | None) -> None:
        if worker:
            worker.stop()
            self._ending.add(worker)

    def _stop(self, everything: bool = False) -> None:
        self._end(self._whole)
        self._whole, self._wants_whole = None, False
        # A worker that only prepares has no stale work.
        if everything or self._is_quick_judging:
            self._drop_quick()

    def _drop_quick(self) -> None:
        self._end(self._quick)
        self._quick, self._is_quick_judging, self._is_preparing = None, False, False

    def _prepare_quick(self) -> Worker:
        if self._quick is None:
            self._quick = self._start(
                WorkerRole.QUICK if self._ending else WorkerRole.QUICK_FROM_WHOLE
            )
            self._is_preparing = True
        return self._quick

    def _begin(self, always: bool) -> None:
        changed = self._known.read_files()
        if not (always or any(name.endswith(_STOP_WORK) for name in changed)):
            # Another file may be a log that grows all the time, so it waits its turn.
            self._wants_whole |= bool(changed)
            return
        self._stop(everything=any(name.endswith(".toml") for name in changed))
        if not self._known.report:
            self._known.take_stored()
        if self._known.report:
            worker = self._prepare_quick()
            if edit := self._known.edit():
                self._is_quick_judging = True
                worker.send(edit)
                worker.send(self._known.report)
        self._wants_whole = not self._is_quick_judging

    def _receive(self, worker: Worker, event: Event | None) -> None:
        """`event` is `None` once the worker has ended."""
        if worker in self._ending:
            if event is None:
                self._ending.remove(worker)
        elif isinstance(event, Status | Progress | Caution):
            if self._is_busy:
                self._emit(event)
        elif worker is self._whole:
            self._from_whole(event)
        else:
            self._from_quick(worker, event)

    def _from_whole(self, event: Event | None) -> None:
        match event:
            case Settled():
                self._known.take_settled(event)
            case Finished():
                self._has_finished = True
                self._known.take_final(event.whole or event.report)
            case Idle():
                self._end(self._whole)
                self._whole = None
                self._prepare_quick()
                self._emit(event)
            case None:
                self._whole = None
                self._prepare_quick()
                has_finished = self._has_finished
                self._emit(Idle(is_current=True) if has_finished else Idle("the campaign crashed"))

    def _from_quick(self, worker: Worker, event: Event | None) -> None:
        was_judging = self._is_quick_judging
        match event:
            case Judged():
                self._known.take_kill(event.result.mutant.id)
            case Updated(report):
                self._known.take(report)
            case Idle("") if self._is_preparing:
                self._is_preparing = False
            case Idle(error):
                self._is_quick_judging = False
                worker.edits_left -= 1
                if error or not worker.edits_left:
                    self._drop_quick()
                # If the error is the project's and not this worker's, the whole run reports it.
                self._wants_whole |= was_judging
                if not error:
                    self._prepare_quick()
            case None:
                # It crashed. The whole run does not need it.
                self._quick = None
                self._drop_quick()
                self._wants_whole |= was_judging
