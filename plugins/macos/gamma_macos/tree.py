"""One launch: a session of its own, measured by sampling."""

import contextlib
import functools
import os
import sys
import time
from collections.abc import Callable, Sequence

import psutil

from gamma_framework.api import Launch, Usage
from gamma_macos import descendants
from gamma_macos.files import WatchedLaunch
from gamma_macos.spawning import spawn
from gamma_macos.watchdog import Watchdog

assert sys.platform != "win32"

_POLL_SECONDS = 0.001
_NANOSECONDS_PER_ARM_TICK = 125 / 3


@functools.cache
def _cpu_scale() -> float:
    """Under Rosetta, psutil up to 7.2 takes the kernel's ticks for nanoseconds (its PR 2728)."""
    undercounts = time.process_time() > 10 * sum(psutil.Process().cpu_times()[:2])
    return _NANOSECONDS_PER_ARM_TICK if undercounts else 1.0


class SampledTree:
    def __init__(
        self,
        launch: Launch,
        output: int,
        inherit: Sequence[int],
        watchdog: Watchdog,
        footprint: Callable[[int], int],
    ) -> None:
        self._watchdog = watchdog
        self._footprint = footprint
        existing = descendants.LISTING.recent()
        self._files = files = WatchedLaunch(launch)
        try:
            env = {**files.env, **watchdog.mark}
            self._leader = spawn(files.argv, launch.cwd, env, output, inherit)
        except OSError:
            files.close()
            raise
        self._exit_code: int | None = None
        watchdog.watch(self._leader, self._leader)
        self._descendants = descendants.Descendants(self._leader, existing)
        # macOS does not report the CPU time of a live process's dead children, so remember it.
        self._sampled_cpu: dict[psutil.Process, float] = {}
        self._reaped_cpu = 0.0

    def wait(self, seconds: float) -> int | None:
        deadline = time.monotonic() + seconds
        while (exit_code := self._reap(os.WNOHANG)) is None and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return exit_code

    def usage(self) -> Usage:
        for member in self._descendants.search():
            self._watchdog.watch(self._leader, member.pid)
        memory = 0
        for member in self._descendants.members:
            with contextlib.suppress(psutil.Error):
                self._sampled_cpu[member] = sum(member.cpu_times()[:2]) * _cpu_scale()
                memory += self._footprint(member.pid)
        return Usage(sum(self._sampled_cpu.values()), memory)

    def members(self) -> Sequence[int]:
        """Always empty. A daemon can escape between two searches, so no list would be complete."""
        return ()

    def close(self) -> Usage:
        self._descendants.end()
        self._watchdog.forget(self._leader)
        self._reap(0)
        return Usage(
            max(self._reaped_cpu, sum(self._sampled_cpu.values())), writes=self._files.close()
        )

    def _reap(self, flags: int) -> int | None:
        if self._exit_code is None:
            pid, status, used = os.wait4(self._leader, flags)
            if pid:
                self._exit_code = os.waitstatus_to_exitcode(status)
                self._reaped_cpu = used.ru_utime + used.ru_stime
        return self._exit_code
