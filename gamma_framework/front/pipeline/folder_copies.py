"""The copies of a folder that a command plugin gets from its context."""

import contextlib
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from gamma_framework.api import Containment, Evidence, Launch, Limits, Stop, Usage
from gamma_framework.ground.host import files
from gamma_framework.ground.registry.plugins import Registry
from gamma_framework.judging.process.capture import Capture
from gamma_framework.judging.process.containment import choose_containment
from gamma_framework.judging.process.meter import Meter
from gamma_framework.judging.process.supervision import is_full, supervise
from gamma_framework.rust.workspace.ignored import CopyPlan
from gamma_framework.rust.workspace.inventory import inventory
from gamma_framework.rust.workspace.scratch import Scratch
from gamma_framework.rust.workspace.snapshot import TreeSnapshot


@contextlib.contextmanager
def copy_folder(original: Path, count: int, label: str) -> Iterator[list["RestorableCopy"]]:
    containment = choose_containment(Registry({}), None)[1]
    with contextlib.ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix=f"gamma-{label}-")).resolve()
        stack.callback(_remove_despite_interrupts, folder)
        stack.callback(containment.close)
        yield [RestorableCopy(original, folder / str(n), containment) for n in range(count)]


def _remove_despite_interrupts(folder: Path) -> None:
    try:
        files.remove(folder)
    except KeyboardInterrupt:
        _remove_despite_interrupts(folder)
        raise


class RestorableCopy:
    def __init__(self, original: Path, folder: Path, containment: Containment) -> None:
        scratch = Scratch(original, folder)
        scratch.copy(CopyPlan(list(inventory(original, (), [folder.parent], ignored=True)), ()))
        self.root, self.folder, self.temporary = scratch.root, folder, folder / "tmp"
        self._containment = containment

    def save(self) -> None:
        self._snapshot = TreeSnapshot.start([self.root], self.folder / "backup")

    def restore(self) -> None:
        self._snapshot.restore()

    def run(self, launch: Launch, limits: Limits, cancelled: threading.Event) -> Evidence:
        try:
            files.remove(self.temporary)
            self.temporary.mkdir()
            with contextlib.closing(Capture(self.folder / "output")) as capture:
                return self._run(launch, limits, cancelled, capture)
        except OSError as error:
            return Evidence(None, Stop.FAULT, fault=error.strerror or str(error))

    def _run(
        self, launch: Launch, limits: Limits, cancelled: threading.Event, capture: Capture
    ) -> Evidence:
        meter, started = Meter(limits, lambda: None), time.monotonic()
        tree = self._containment.spawn(launch, capture.descriptor, (), limits.memory)
        try:
            exit_code, stop = supervise(tree, meter, capture, started, cancelled)
        finally:
            total = tree.close()
        fault = ""
        if total.exhausted:
            exit_code, stop = None, Stop.MEMORY
        elif exit_code and is_full(self.folder):
            exit_code, stop, fault = None, Stop.FAULT, "the disk is full"
        usage = Usage(total.cpu, max(meter.peak, total.memory))
        wall = time.monotonic() - started
        return Evidence(exit_code, stop, capture.take(), wall=wall, usage=usage, fault=fault)
