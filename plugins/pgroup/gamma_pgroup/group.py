"""Gamma's side of a reaper process, and of the process tree that it runs."""

import contextlib
import os
import select
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Sequence

import psutil

from gamma_framework.api import Launch, Usage, Writes
from gamma_pgroup import reaper
from gamma_sandbox.backend import IMPORT_PATH, WriteLog

# Finding descendants costs milliseconds, and reading known ones does not.
_SEARCH_SECONDS = 0.1


class Reaper:
    def __init__(self, slot: str) -> None:
        """`slot` is from `slot_argument`."""
        self.journal = WriteLog()
        self.channel, theirs = socket.socketpair()
        arguments = [IMPORT_PATH, slot, *map(str, self.journal.descriptors)]
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", reaper.__file__, *arguments],
                env={name: value for name, value in os.environ.items() if name != "GAMMA_SLOT"},
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=self.journal.descriptors,
                start_new_session=True,
            )

    def close(self) -> None:
        self.channel.close()
        self.process.wait()
        self.journal.close()


class GroupTree:
    def __init__(
        self, idle: list[Reaper], slot: str, launch: Launch, output: int, inherit: Sequence[int]
    ) -> None:
        program = launch.argv[0]
        if os.sep not in program:
            program = shutil.which(program, path=launch.env.get("PATH")) or program
        self._idle = idle
        try:
            self._reaper = idle.pop()
        except IndexError:
            self._reaper = Reaper(slot)
        try:
            policy = self._reaper.journal.begin(launch.policy)
        except OSError:
            idle.append(self._reaper)
            raise
        request = (program, launch.argv, launch.cwd, dict(launch.env), tuple(inherit), policy)
        reaper.send(self._reaper.channel, request, (output, *inherit))
        if code := reaper.receive(self._reaper.channel)[0]:
            idle.append(self._reaper)
            raise OSError(code, os.strerror(code), program)
        self._ended: tuple[int, float] | None = None
        self._members: list[psutil.Process] = []
        self._searched = -_SEARCH_SECONDS

    def wait(self, seconds: float) -> int | None:
        watcher = select.poll()
        watcher.register(self._reaper.channel, select.POLLIN)
        if self._ended is None and watcher.poll(seconds * 1000):
            self._ended = reaper.receive(self._reaper.channel)[0]
        return self._ended[0] if self._ended else None

    def members(self) -> Sequence[int]:
        with contextlib.suppress(psutil.Error):
            self._members = psutil.Process(self._reaper.process.pid).children(recursive=True)
        self._searched = time.monotonic()
        return [member.pid for member in self._members]

    def usage(self) -> Usage:
        if time.monotonic() - self._searched > _SEARCH_SECONDS:
            self.members()
        cpu, memory = 0.0, 0
        for member in self._members:
            with contextlib.suppress(psutil.Error):
                cpu += sum(member.cpu_times()[:4])
                memory += member.memory_info().rss
        return Usage(cpu, memory)

    def close(self) -> Usage:
        if self._ended is None:
            reaper.send(self._reaper.channel, None)
            self._ended = reaper.receive(self._reaper.channel)[0]
        # Read first, since another thread may take an idle reaper at once.
        writes = Writes(*self._reaper.journal.read())
        self._idle.append(self._reaper)
        return Usage(cpu=self._ended[1] if self._ended else 0.0, writes=writes)
