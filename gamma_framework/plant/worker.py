"""Runs the test command in one copy, contained and held to its limits."""

import contextlib
import threading
import time
from pathlib import Path

from gamma_framework.api import Containment
from gamma_framework.model.trial import Evidence, Limits, Stop, Usage
from gamma_framework.plant.environment import launch_for, temporary
from gamma_framework.plant.spec import Mutation, Spec
from gamma_framework.plant.tree import Copy, NotPlantedError
from gamma_framework.plant.verdicts import Result, Verdict, judge
from gamma_framework.process.capture import Capture
from gamma_framework.process.meter import Meter
from gamma_framework.process.supervision import is_full, supervise
from gamma_framework.workspace.files import remove


class Worker:
    """One thread at a time uses it."""

    def __init__(
        self, spec: Spec, folder: Path, containment: Containment, cancelled: threading.Event
    ) -> None:
        original, shared = Path(spec.root), folder.parent
        self._folder = folder
        self._containment = containment
        self._cancelled = cancelled
        self._copy = Copy(original, folder, excluded=shared)
        self._launch = launch_for(spec.test, original, self._copy.root, folder, shared / "go")

    def attempt(self, mutation: Mutation, limits: Limits) -> tuple[Result, bytes]:
        """The result, and the end of what the tests printed."""
        try:
            edit = self._copy.plant(mutation)
        except NotPlantedError as error:
            return Result(Verdict.COULD_NOT_MUTATE, str(error)), b""
        evidence = self.test(limits)
        result = judge(evidence)
        if result.verdict is Verdict.NOT_CAUGHT and edit.is_undone():
            result = Result(Verdict.COULD_NOT_MUTATE, "the test command undid the edit")
        return result, evidence.output

    def test(self, limits: Limits) -> Evidence:
        try:
            remove(temporary(self._folder))
            temporary(self._folder).mkdir()
            with contextlib.closing(Capture(self._folder / "output")) as capture:
                return self._test(limits, capture)
        except OSError as error:
            return Evidence(None, Stop.FAULT, fault=error.strerror or str(error))
        finally:
            self._copy.mark_used()

    def _test(self, limits: Limits, capture: Capture) -> Evidence:
        meter, started = Meter(limits, lambda: None), time.monotonic()
        tree = self._containment.spawn(self._launch, capture.descriptor, (), limits.memory)
        try:
            exit_code, stop = supervise(tree, meter, capture, started, self._cancelled)
        finally:
            total = tree.close()
        fault = ""
        if total.exhausted:
            exit_code, stop = None, Stop.MEMORY
        elif exit_code and is_full(self._folder):
            exit_code, stop, fault = None, Stop.FAULT, "the disk is full"
        usage = Usage(total.cpu, max(meter.peak, total.memory))
        wall = time.monotonic() - started
        return Evidence(exit_code, stop, capture.take(), wall=wall, usage=usage, fault=fault)
