"""The `ScratchSpace` and `FolderCopy` that a command plugin gets from its context."""

import contextlib
import itertools
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from gamma_framework.api import Containment, Evidence, Launch, Limits, Stop, Usage
from gamma_framework.process.capture import Capture
from gamma_framework.process.meter import Meter
from gamma_framework.process.supervision import is_full, supervise
from gamma_framework.registry.plugins import Registry
from gamma_framework.trials.containment import choose_containment
from gamma_framework.workspace import files, links
from gamma_framework.workspace.inventory import REPOSITORIES
from gamma_framework.workspace.scratch import Scratch
from gamma_framework.workspace.snapshot import TreeSnapshot


@contextlib.contextmanager
def open_scratch_space(label: str) -> Iterator["TemporarySpace"]:
    containment = choose_containment(Registry({}), None)[1]
    with contextlib.ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix=f"gamma-{label}-")).resolve()
        stack.callback(_remove_despite_interrupts, folder)
        stack.callback(containment.close)
        yield TemporarySpace(folder, containment)


def _remove_despite_interrupts(folder: Path) -> None:
    try:
        files.remove(folder)
    except KeyboardInterrupt:
        _remove_despite_interrupts(folder)
        raise


class TemporarySpace:
    def __init__(self, folder: Path, containment: Containment) -> None:
        self.folder = folder
        self.containment = containment
        self.cancelled = threading.Event()
        self._numbers = itertools.count()

    def copy(self, original: Path) -> "RestorableCopy":
        return RestorableCopy(original, self.folder / str(next(self._numbers)), self)

    def cancel(self) -> None:
        self.cancelled.set()


class RestorableCopy:
    def __init__(self, original: Path, folder: Path, space: TemporarySpace) -> None:
        scratch = Scratch(original, folder)
        scratch.sync((), [space.folder], ignored=True)
        self.root, self.folder, self.temporary = scratch.root, folder, folder / "tmp"
        self._space = space
        if not (original / "target").is_dir() or (original / "target/CACHEDIR.TAG").exists():
            # `restore` keeps only folders tagged as caches, and Cargo tags only one that it made.
            with contextlib.suppress(OSError):
                (self.root / "target").rmdir()
        _copy_times_and_virtualenvs(original, self.root)
        self._snapshot = TreeSnapshot.start([self.root], folder / "backup")

    def owns(self, path: Path) -> bool:
        # A link on the way could lead back to the user's files.
        return (
            Path(os.path.realpath(path)) == path
            and path.is_relative_to(self.root)
            and REPOSITORIES.isdisjoint(path.relative_to(self.root).parts)
        )

    def write(self, path: Path, content: bytes) -> None:
        if not self.owns(path):
            raise ValueError(f"{path} is not part of the copy")
        with files.writable(path.parent):
            files.remove(path)
            path.write_bytes(content)

    def restore(self) -> None:
        self._snapshot.restore()

    def run(self, launch: Launch, limits: Limits) -> Evidence:
        try:
            files.remove(self.temporary)
            self.temporary.mkdir()
            with contextlib.closing(Capture(self.folder / "output")) as capture:
                return self._run(launch, limits, capture)
        except OSError as error:
            return Evidence(None, Stop.FAULT, fault=error.strerror or str(error))

    def _run(self, launch: Launch, limits: Limits, capture: Capture) -> Evidence:
        meter, started = Meter(limits, lambda: None), time.monotonic()
        tree = self._space.containment.spawn(launch, capture.descriptor, (), limits.memory)
        try:
            exit_code, stop = supervise(tree, meter, capture, started, self._space.cancelled)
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


def _copy_times_and_virtualenvs(original: Path, root: Path) -> None:
    """`make` compares modification times to find stale output, so each file keeps its own."""
    for name, folders, names in os.walk(root):
        folder = Path(name)
        source = original / folder.relative_to(root)
        folders[:] = [
            inner
            for inner in folders
            if inner not in REPOSITORIES and not links.is_link(folder / inner)
        ]
        for file in names:
            if not links.is_link(folder / file):
                with contextlib.suppress(FileNotFoundError):
                    found = (source / file).stat()
                    os.utime(folder / file, ns=(found.st_atime_ns, found.st_mtime_ns))
        # Some tools tag a virtualenv as a cache, though no test run would rebuild it.
        for marker in source.glob("*/pyvenv.cfg"):
            if not os.path.lexists(copy := folder / marker.parent.name):
                with files.writable(folder):
                    shutil.copytree(marker.parent, copy, symlinks=True)
