"""Gamma's end of a small process that starts one program at a time inside a cgroup."""

import marshal
import os
import select
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from gamma_cgroup import launcher_main
from gamma_framework.api import Launch, Writes
from gamma_sandbox.backend import IMPORT_PATH, WriteLog


class Launcher:
    def __init__(self, idle_cgroup: str, slot: str) -> None:
        """It waits in `idle_cgroup` between launches. `slot` is from `slot_argument`."""
        self.slot = slot
        self.idle = True
        """Whether no reply is outstanding, so that it can serve another launch."""
        self._journal = WriteLog()
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-I",
                    "-S",
                    f"-Xutf8={sys.flags.utf8_mode}",
                    launcher_main.__file__,
                    str(theirs.fileno()),
                    idle_cgroup,
                    IMPORT_PATH,
                    slot,
                    *map(str, self._journal.descriptors),
                ],
                cwd="/",
                env={name: value for name, value in os.environ.items() if name != "GAMMA_SLOT"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno(), *self._journal.descriptors],
                start_new_session=True,
            )
        self._answers = select.poll()
        self._answers.register(self._channel, select.POLLIN)

    def start(self, leaf: str, launch: Launch, output: int, inherit: Sequence[int]) -> None:
        cwd = os.path.abspath(launch.cwd)  # noqa: PTH100 - a `Path` costs as much as the rest of this
        policy = self._journal.begin(launch.policy)
        request = marshal.dumps((leaf, launch.argv, cwd, dict(launch.env), tuple(inherit), policy))
        self.idle = False
        message = launcher_main.LENGTH.pack(len(request)) + request
        sent = socket.send_fds(self._channel, [message], [output, *inherit])
        if sent < len(message):
            self._channel.sendall(message[sent:])
        (failure,) = launcher_main.STARTED.unpack(
            launcher_main.receive(self._channel, launcher_main.STARTED.size)
        )
        if failure:
            self.idle = True
            failed_path = launch.argv[0] if Path(launch.cwd).is_dir() else launch.cwd
            raise OSError(failure, os.strerror(failure), failed_path)

    def wait(self, seconds: float) -> tuple[int, int] | None:
        """The exit code and the peak memory, once. `ConnectionError` if the launcher is gone."""
        if not self._answers.poll(seconds * 1000):
            return None
        code, peak = launcher_main.ENDED.unpack(
            launcher_main.receive(self._channel, launcher_main.ENDED.size)
        )
        self.idle = True
        return code, peak

    def writes(self) -> Writes:
        """The latest launch's writes. Call it once all its processes have ended."""
        return Writes(*self._journal.read())

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._channel.close()
        self._journal.close()
