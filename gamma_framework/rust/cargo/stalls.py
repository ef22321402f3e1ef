"""Ends a build that has stopped making progress, and says what it was waiting for."""

import contextlib
import shlex
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gamma_framework.ground.host.tools import end_tree
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.text import brief

if TYPE_CHECKING:
    from psutil import Process

STALL_SECONDS = 60.0
# Waiting costs a little of both, as in a loop that sleeps.
_LEAST_CPU_SECONDS, _LEAST_BYTES = 0.5, 1 << 16
_SAMPLES = 20


class BuildStalledError(CampaignError):
    pass


@contextlib.contextmanager
def ending_if_stalled(argv: Sequence[str], has_wrapper: bool) -> Iterator[None]:
    """Watches the process that is started with `argv` inside this block.

    With a rustc wrapper of the user's, a compiler that waits may be working on a server.
    """
    ended, waiting = threading.Event(), list[str]()
    watcher = threading.Thread(target=_watch, args=(argv, has_wrapper, ended, waiting), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        if waiting:
            raise BuildStalledError(
                f"the build made no progress for {STALL_SECONDS:g} s",
                detail="\n".join(waiting),
                help="if it needs to wait so long, give it a limit with `--build-timeout`",
            )


def _watch(
    argv: Sequence[str], has_wrapper: bool, ended: threading.Event, waiting: list[str]
) -> None:
    since, used = time.monotonic(), (0.0, 0)
    while not ended.wait(STALL_SECONDS / _SAMPLES):
        import psutil

        with contextlib.suppress(psutil.Error, StopIteration):
            own = psutil.Process().children(recursive=True)
            top = next(p for p in own if _command(p)[1:] == list(argv[1:]))
            tree = [top, *top.children(recursive=True)]
            cpu, moved = sum(sum(p.cpu_times()[:4]) for p in tree), sum(map(_bytes_moved, tree))
            is_remote = has_wrapper and any("--crate-name" in _command(p) for p in tree)
            has_worked = abs(cpu - used[0]) > _LEAST_CPU_SECONDS
            if is_remote or has_worked or abs(moved - used[1]) > _LEAST_BYTES:
                since, used = time.monotonic(), (cpu, moved)
            elif time.monotonic() - since > STALL_SECONDS:
                waiting += [_described(p, top) for p in tree if not p.children()]
                end_tree(top.pid)
                return


def _command(process: "Process") -> list[str]:
    import psutil

    with contextlib.suppress(psutil.Error):
        return list(process.cmdline())
    return []


def _bytes_moved(process: "Process") -> int:
    """Zero on macOS, which does not count them."""
    counters = getattr(process, "io_counters", lambda: None)()
    return int(getattr(counters, "write_chars", getattr(counters, "write_bytes", 0)))


def _described(process: "Process", top: "Process") -> str:
    program, *arguments = _command(process) or [process.name()]
    shown = f"`{brief(shlex.join([Path(program).name, *arguments]), 160)}`"
    if process == top:
        return f"{shown} waits, probably for the network or for a lock that another Cargo holds"
    started = next(p for p in (process, *process.parents()) if p.ppid() == top.pid)
    package = started.environ().get("CARGO_PKG_NAME", "a package")
    owner = "the compiler for" if "--crate-name" in _command(started) else "the build script of"
    if started == process:
        return f"{owner} {package} waits"
    is_cargo = Path(program).stem == "cargo"
    why = ", probably for the lock on a target folder that is being built" * is_cargo
    return f"{owner} {package} started {shown}, which waits{why}"
