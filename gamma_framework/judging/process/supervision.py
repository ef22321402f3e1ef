"""Waits for a process tree to end, or to pass a limit."""

import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path

from gamma_framework.api import Tree
from gamma_framework.ground.model.trial import Stop
from gamma_framework.judging.process.capture import Capture
from gamma_framework.judging.process.meter import Meter

_FULL_DISK = 1 << 18


def supervise(
    tree: Tree,
    meter: Meter,
    capture: Capture,
    started: float,
    cancelled: threading.Event,
    steps: Callable[[], int] = lambda: 0,
) -> tuple[int | None, Stop | None]:
    """The exit code, or else why the tree has to be stopped."""
    while (exit_code := tree.wait(meter.pause(time.monotonic() - started))) is None:
        capture.trim()
        if cancelled.is_set():
            return None, Stop.FAULT
        if stop := meter.sample(time.monotonic() - started, tree.usage(), steps()):
            return None, stop
    return exit_code, None


def is_full(folder: Path) -> bool:
    """A failure on a full disk says nothing about the code."""
    return shutil.disk_usage(folder).free < _FULL_DISK
