"""One process group."""

import contextlib
import os
import select
import signal
import subprocess
import time
from collections.abc import Sequence

import psutil

from gamma_framework.api import Launch, Usage

# Finding descendants costs milliseconds, and reading known ones does not.
_SEARCH_SECONDS = 0.1
_POLL_SECONDS = 0.001


class Group:
    def __init__(self, launch: Launch, output: int, inherit: Sequence[int]) -> None:
        self._process = subprocess.Popen(
            launch.argv,
            cwd=launch.cwd,
            env=launch.env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=inherit,
            start_new_session=True,
        )
        self._pid = self._process.pid
        self._cpu = 0.0
        self._members: set[psutil.Process] = set()
        self._searched = time.monotonic()
        self._handle: int | None = None
        with contextlib.suppress(AttributeError, OSError):
            self._handle = os.pidfd_open(self._pid)

    def wait(self, seconds: float) -> int | None:
        if self._handle is not None:
            watcher = select.poll()
            watcher.register(self._handle, select.POLLIN)
            return self._reap(0) if watcher.poll(seconds * 1000) else None
        deadline = time.monotonic() + seconds
        while (exit_code := self._reap(os.WNOHANG)) is None and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return exit_code

    def usage(self) -> Usage:
        with contextlib.suppress(psutil.Error):
            if not self._members:
                self._members.add(psutil.Process(self._pid))
            if time.monotonic() - self._searched > _SEARCH_SECONDS:
                self._members.update(psutil.Process(self._pid).children(recursive=True))
                self._searched = time.monotonic()
        cpu, memory = 0.0, 0
        for member in list(self._members):
            try:
                cpu += sum(member.cpu_times()[:4])
                memory += member.memory_info().rss
            except psutil.Error:
                self._members.discard(member)
        return Usage(cpu, memory)

    def members(self) -> Sequence[int]:
        return ()

    def close(self) -> Usage:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        for member in self._members:
            with contextlib.suppress(psutil.Error):
                member.kill()
        self._reap(0)
        if self._handle is not None:
            os.close(self._handle)
        return Usage(cpu=self._cpu)

    def _reap(self, flags: int) -> int | None:
        if self._process.returncode is None:
            pid, status, used = os.wait4(self._pid, flags)
            if pid:
                self._process.returncode = os.waitstatus_to_exitcode(status)
                self._cpu = used.ru_utime + used.ru_stime
        return self._process.returncode
