"""Runs a trusted program, such as Cargo, to its end."""

import contextlib
import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from gamma_framework.ground.host.watchdog import MARKS
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.trial import Completed, Launch

_running: set[int] = set()


class ToolTimeoutError(CampaignError):
    pass


def run_tool(
    argv: Sequence[str | Path],
    cwd: str | Path,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    relay: Callable[[str], None] | None = None,
) -> Completed:
    """`relay` gets each line of stderr as it comes. An interrupt ends all that the tool started."""
    with tempfile.TemporaryFile() as stdout, _start(argv, cwd, env, stdout.fileno()) as process:
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            end_tree(process.pid)

        timer = threading.Timer(timeout or 0, expire)
        lines = []
        try:
            _running.add(process.pid)
            if timeout is not None:
                timer.start()
            for line in process.stderr or ():
                lines.append(line)
                if relay:
                    relay(line.rstrip("\n"))
            process.wait()
        finally:
            timer.cancel()
            _running.discard(process.pid)
            if process.poll() is None:
                end_tree(process.pid)
        if expired.is_set():
            raise ToolTimeoutError(f"`{Path(argv[0]).name}` did not end within {timeout:.3g} s")
        stdout.seek(0)
        return Completed(process.returncode, stdout.read().decode(errors="replace"), "".join(lines))


RunTool = Callable[[Launch, float | None, Callable[[str], None] | None], Completed]
"""Takes a time limit in seconds, and what to call with each line of stderr."""


def run_unprotected(
    launch: Launch, seconds: float | None, relay: Callable[[str], None] | None
) -> Completed:
    return run_tool(launch.argv, launch.cwd, launch.env, seconds, relay)


def _start(
    argv: Sequence[str | Path], cwd: str | Path, env: Mapping[str, str] | None, stdout: int
) -> "subprocess.Popen[str]":
    try:
        return subprocess.Popen(
            argv,
            cwd=cwd,
            env={**(os.environ if env is None else env), **MARKS},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise CampaignError(
            f"cannot run `{argv[0]}`: {error.strerror}",
            help="check that it is installed and on the PATH; Rust comes from https://rustup.rs",
        ) from error


def end_running_tools() -> None:
    """An interrupt reaches only the main thread, so this ends the tools of the others."""
    for pid in list(_running):
        end_tree(pid)


def end_tree(pid: int) -> None:
    import psutil

    # Each process is frozen before its children are listed, so none can start unseen.
    frozen_processes = []
    with contextlib.suppress(psutil.Error):
        frozen_processes.append(psutil.Process(pid))
    for process in frozen_processes:
        with contextlib.suppress(psutil.Error):
            process.suspend()
            frozen_processes.extend(process.children())
    for process in frozen_processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
