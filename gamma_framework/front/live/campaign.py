"""Decides which worker judges what, and keeps the report. All its state belongs to one thread."""

import contextlib
import queue
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from attrs import evolve

from gamma_framework.api import Idle, Updated
from gamma_framework.front.live.quick import Edit
from gamma_framework.front.live.worker import Worker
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
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.settings.options import Settings
from gamma_framework.results.case_places import reader_of
from gamma_framework.results.overlay import with_earlier_ids
from gamma_framework.rust.discovery.scope import artifact_folder
from gamma_framework.rust.workspace.inventory import inventory


@contextlib.contextmanager
def open_live_campaign(
    project: Project, settings: Settings, flags: Mapping[str, Any], emit: Listener
) -> Iterator["KernelLiveCampaign"]:
    campaign = KernelLiveCampaign(project, settings, flags, emit)
    try:
        yield campaign
    finally:
        campaign.close()


class KernelLiveCampaign:
    """`api.LiveCampaign` documents the members.

    After an edit, the quick worker goes first. Then the whole one runs `--incremental verdicts`.
    """

    def __init__(
        self, project: Project, settings: Settings, flags: Mapping[str, Any], emit: Listener
    ) -> None:
        self._project, self._flags, self._emit = project, flags, emit
        written = project.target_dir, artifact_folder(project, settings), settings.cache.cache_dir
        self._outputs = {folder.resolve() for folder in written if folder}
        self._stamps: Mapping[str, tuple[int, int]] = {}
        self._tasks = queue.SimpleQueue[Callable[[], None] | None]()
        self._report: Report | None = None
        self._killed: set[str] = set()
        self._judged_texts: Mapping[str, bytes] = {}
        self._texts: Mapping[str, bytes] = {}
        """The Rust files when the report was made, and when the present work began."""
        self._quick: Worker | None = None
        self._whole: Worker | None = None
        self._is_preparing = self._is_quick_judging = self._wants_whole = self._has_finished = False
        self._ending: set[Worker] = set()
        self._waiting: list[threading.Event] = []
        self._thread = threading.Thread(target=self._loop, daemon=True)
        self._thread.start()

    def judge(self) -> None:
        self._tasks.put(self._begin)

    def judge_if_edited(self) -> None:
        self._tasks.put(partial(self._begin, only_if_edited=True))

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
            if self._wants_whole and not (self._ending or self._is_preparing):
                self._wants_whole, self._has_finished = False, False
                self._whole = self._start("whole")
            while self._waiting and not self._ending:
                self._waiting.pop().set()

    def _start(self, job: str) -> Worker:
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
            self._end(self._quick)
            self._quick, self._is_quick_judging, self._is_preparing = None, False, False

    def _prepare_quick(self) -> Worker:
        if self._quick is None:
            self._quick = self._start("quick" if self._ending else "quick-copying")
            self._is_preparing = True
        return self._quick

    def _begin(self, only_if_edited: bool = False) -> None:
        stamps = _stamps(self._project.root, self._outputs)
        if only_if_edited and stamps == self._stamps:
            return
        self._stop()
        self._stamps, old = stamps, self._judged_texts
        read = reader_of(self._project.root)
        self._texts = {name: read(name) or b"" for name in stamps if name.endswith(".rs")}
        before = {f: old.get(f, b"") for f, text in self._texts.items() if old.get(f) != text}
        if not (self._report and self._judged_texts and before):
            self._wants_whole = True
            return
        worker, self._is_quick_judging = self._prepare_quick(), True
        names = [name for finding in self._report.findings for name in finding.mutants]
        worker.send(Edit(before, names))
        worker.send(self._report)

    def _receive(self, worker: Worker, event: Event | None) -> None:
        if worker in self._ending:
            self._ending -= {worker} if event is None else set()
        elif isinstance(event, Status | Progress | Caution):
            if self._is_busy:
                self._emit(event)
        elif worker is self._whole:
            self._from_whole(event)
        else:
            self._from_quick(worker, event)

    def _from_whole(self, event: Event | None) -> None:
        if isinstance(event, Settled) and not self._judged_texts:
            known = self._report.findings if self._report else ()
            self._update(evolve(event.report, findings=(*known, *event.findings)), is_whole=False)
        elif isinstance(event, Finished):
            self._has_finished, report = True, event.whole or event.report
            self._update(
                with_earlier_ids(report, self._report.findings) if self._report else report
            )
        elif isinstance(event, Idle):
            self._end(self._whole)
            self._whole = None
            self._emit(event)
        elif event is None:
            self._whole = None
            self._prepare_quick()
            self._emit(
                Idle("" if self._has_finished else "the campaign crashed", self._has_finished)
            )

    def _from_quick(self, worker: Worker, event: Event | None) -> None:
        if isinstance(event, Judged) and self._report:
            self._killed.add(event.result.mutant.id)
            left = tuple(f for f in self._report.findings if not self._killed.issuperset(f.mutants))
            if len(left) < len(self._report.findings):
                self._report = evolve(self._report, findings=left)
                self._emit(Updated(self._report))
        elif isinstance(event, Updated):
            self._update(event.report)
        elif isinstance(event, Idle) and not event.error and self._is_preparing:
            self._is_preparing = False
        elif event is None or isinstance(event, Idle):
            was_judging, error = self._is_quick_judging, event.error if event else ""
            self._is_quick_judging = self._is_preparing = False
            worker.edits_left -= 1
            if event is None or error or not worker.edits_left:
                self._end(worker if event else None)
                self._quick = None
            if error and was_judging:
                self._emit(Idle(error))
            self._wants_whole |= was_judging and not error
            if was_judging:
                self._prepare_quick()

    def _update(self, report: Report, is_whole: bool = True) -> None:
        self._report, self._killed = report, set()
        self._judged_texts = self._texts if is_whole else self._judged_texts
        self._emit(Updated(report))


def _stamps(root: Path, outputs: Collection[Path]) -> dict[str, tuple[int, int]]:
    """Each file's size and time. If one vanishes meanwhile, its event brings another call."""
    found = {}
    with contextlib.suppress(OSError):
        for name, entry in inventory(root, (), outputs, ignored=False):
            if entry.is_file():
                found[name] = entry.stat().st_size, entry.stat().st_mtime_ns
    return found
