"""Runs a command under a time limit and a memory cap, and leaves none of its processes."""

import contextlib
import ctypes
import functools
import re
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Sequence
from pathlib import Path

import psutil
from attrs import frozen

from bench.corpus import Copy

_PR_SET_CHILD_SUBREAPER = 36
_SAMPLE_SECONDS = 0.25


@frozen
class Limits:
    seconds: float
    memory: int
    """Bytes of data for each process. A cap on address space would abort cargo-gamma."""


@frozen
class Ended:
    status: int | None
    """`None` if the time limit stopped it."""
    seconds: float
    peak_memory: int
    """The largest sampled sum of resident bytes over the process tree."""
    first_finding: float | None
    """Seconds until the log held one of Gamma's findings."""


def run_limited(command: Sequence[str], copy: Copy, limits: Limits, log: Path) -> Ended:
    """The caller must start no other child meanwhile: every new descendant is killed at the end."""
    if sys.platform == "linux":
        # Contenders start sessions of their own. This keeps their orphans our descendants.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    cap = functools.partial(resource.setrlimit, resource.RLIMIT_DATA, (limits.memory,) * 2)
    others, started = set(_descendants()), time.monotonic()
    with log.open("wb") as output:
        child = subprocess.Popen(
            command,
            cwd=copy.root,
            env=copy.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=cap,  # noqa: PLW1509 - the only other thread ends with each run
        )
    # Joining a thread wakes at once, where `wait(timeout)` polls and would blur the time.
    waiter = threading.Thread(target=child.wait)
    waiter.start()
    peak, first = 0, None
    try:
        while waiter.is_alive() and time.monotonic() - started < limits.seconds:
            peak = max(peak, _resident(_descendants(others)))
            waiter.join(_SAMPLE_SECONDS)
            if first is None and _has_finding(log):
                first = time.monotonic() - started
        return Ended(child.returncode, time.monotonic() - started, peak, first)
    finally:
        _kill(_descendants(others))
        waiter.join()
        while orphans := _descendants(others):
            _kill(orphans)
            psutil.wait_procs(orphans, timeout=1)


def _has_finding(log: Path) -> bool:
    with log.open("rb") as text:
        return bool(re.search(rb"(?m)^ *f-[0-9a-f]{8} ", text.read(1 << 16)))


def _descendants(others: Collection[psutil.Process] = ()) -> list[psutil.Process]:
    return [own for own in psutil.Process().children(recursive=True) if own not in others]


def _resident(processes: Sequence[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _kill(processes: Sequence[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def capped(command: Sequence[str], limits: Limits) -> list[str]:
    """For a command that is watched in another way. It keeps its process id."""
    return ["prlimit", f"--data={limits.memory}", *command]
