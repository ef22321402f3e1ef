"""Gamma's side of a warden, and of the process tree that it guards."""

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
from gamma_pgroup import warden
from gamma_sandbox.backend import IMPORT_PATH, Journal

# Finding descendants costs milliseconds, and reading known ones does not.
_SEARCH_SECONDS = 0.1


class Warden:
    def __init__(self) -> None:
        self.journal = Journal()
        self.channel, theirs = socket.socketpair()
        arguments = [IMPORT_PATH, *map(str, self.journal.descriptors)]
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", warden.__file__, *arguments],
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


class Group:
    def __init__(
        self, idle: list[Warden], launch: Launch, output: int, inherit: Sequence[int]
    ) -> None:
        program = launch.argv[0]
        if os.sep not in program:
            program = shutil.which(program, path=launch.env.get("PATH")) or program
        self._idle = idle
        try:
            self._warden = idle.pop()
        except IndexError:
            self._warden = Warden()
        try:
            policy = self._warden.journal.begin(launch.policy)
        except OSError:
            idle.append(self._warden)
            raise
        order = (program, launch.argv, launch.cwd, dict(launch.env), tuple(inherit), policy)
        warden.send(self._warden.channel, order, (output, *inherit))
        if code := warden.receive(self._warden.channel)[0]:
            idle.append(self._warden)
            raise OSError(code, os.strerror(code), program)
        self._ended: tuple[int, float] | None = None
        self._members: list[psutil.Process] = []
        self._searched = -_SEARCH_SECONDS

    def wait(self, seconds: float) -> int | None:
        watcher = select.poll()
        watcher.register(self._warden.channel, select.POLLIN)
        if self._ended is None and watcher.poll(seconds * 1000):
            self._ended = warden.receive(self._warden.channel)[0]
        return self._ended[0] if self._ended else None

    def members(self) -> Sequence[int]:
        with contextlib.suppress(psutil.Error):
            self._members = psutil.Process(self._warden.process.pid).children(recursive=True)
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
            warden.send(self._warden.channel, None)
            self._ended = warden.receive(self._warden.channel)[0]
        # Read first, since another thread may take an idle warden at once.
        writes = Writes(*self._warden.journal.read())
        self._idle.append(self._warden)
        return Usage(cpu=self._ended[1] if self._ended else 0.0, writes=writes)
