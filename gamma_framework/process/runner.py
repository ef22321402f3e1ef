"""Runs one trial: selects its mutant, starts it contained, and holds it to its limits."""

import itertools
import os
import threading
import time
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.api import Containment, Tree
from gamma_framework.model.trial import Evidence, Limits, Stop, Trial, Usage
from gamma_framework.process import slot
from gamma_framework.process.capture import Capture
from gamma_framework.process.environment import for_tests
from gamma_framework.workspace.files import remove

_SAMPLE_SECONDS = 0.01
_TEMPORARY = "TMP" if os.name == "nt" else "TMPDIR"


@frozen
class _Station:
    """What one trial at a time needs."""

    slot: slot.Slot
    capture: Capture
    temporary: Path
    """Its own `TMPDIR`, so that a file with a fixed name meets no other trial's."""


class TrialRunner:
    def __init__(self, containment: Containment, folder: Path, temporary: Path) -> None:
        self._temporary = temporary
        self._containment = containment
        self._folder = folder
        self._idle: list[_Station] = []
        self._numbers = itertools.count()
        self._cancelled = threading.Event()

    def run(self, trial: Trial) -> Evidence:
        try:
            station = self._station()
            try:
                return self._run(trial, station)
            finally:
                self._idle.append(station)
        except OSError as error:
            return Evidence(
                None, Stop.FAULT, str(error).encode(), fault=error.strerror or "no launch"
            )

    def cancel(self) -> None:
        """Ends the trials that run, and any that start later."""
        self._cancelled.set()

    def close(self) -> None:
        for station in self._idle:
            station.slot.close()
            station.capture.close()
        self._containment.close()

    def _station(self) -> _Station:
        try:
            return self._idle.pop()
        except IndexError:
            stem = self._folder / str(next(self._numbers))
            files = slot.Slot(stem.with_suffix(".slot")), Capture(stem.with_suffix(".out"))
            return _Station(*files, self._temporary / stem.name)

    def _run(self, trial: Trial, station: _Station) -> Evidence:
        station.slot.load(trial)
        if not trial.carries_on:
            remove(station.temporary)
        station.temporary.mkdir(exist_ok=True)
        env = for_tests(trial.launch.env)
        env[slot.VARIABLE] = str(station.slot.path)
        env[_TEMPORARY] = str(station.temporary)
        started = time.monotonic()
        tree = self._containment.spawn(
            evolve(trial.launch, env=env), station.capture.descriptor, [station.slot.descriptor], trial.limits.memory
        )
        try:
            exit_code, stop, peak = self._watch(tree, trial.limits, station.capture, started)
        finally:
            total = tree.close()
        counters = station.slot.counters()
        output, fault = station.capture.take(), ""
        if total.exhausted:
            exit_code, stop = None, Stop.MEMORY
        elif counters.exhausted:
            exit_code, stop = None, Stop.STEPS
        elif exit_code == slot.UNREADABLE and not counters.steps:
            exit_code, stop, fault = None, Stop.FAULT, "the guard runtime found no selection"
        return Evidence(
            exit_code,
            stop,
            output,
            activated=counters.activated,
            steps=counters.steps,
            reach=station.slot.marks(trial.census),
            wall=time.monotonic() - started,
            usage=Usage(total.cpu, max(peak, total.memory)),
            fault=fault,
        )

    def _watch(
        self, tree: Tree, limits: Limits, capture: Capture, started: float
    ) -> tuple[int | None, Stop | None, int]:
        peak = 0
        while (exit_code := tree.wait(_SAMPLE_SECONDS)) is None:
            usage = tree.usage()
            peak = max(peak, usage.memory)
            capture.trim()
            if self._cancelled.is_set():
                return None, Stop.FAULT, peak
            if stop := _exceeded(limits, usage, time.monotonic() - started):
                return None, stop, peak
        return exit_code, None, peak


def _exceeded(limits: Limits, usage: Usage, wall: float) -> Stop | None:
    for stop, used, limit in (
        (Stop.MEMORY, usage.memory, limits.memory),
        (Stop.CPU, usage.cpu, limits.cpu),
        (Stop.WALL, wall, limits.wall),
    ):
        if limit is not None and used > limit:
            return stop
    return None
