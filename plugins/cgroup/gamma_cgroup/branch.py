"""The cgroup that holds all of one run's leaves, with its watchdog and its launchers."""

import contextlib
import errno
import itertools
import os
import subprocess
import sys
from pathlib import Path

from gamma_cgroup import host, teardown
from gamma_cgroup.launcher import Launcher
from gamma_cgroup.teardown import write


class Branch:
    def __init__(self, *, needs_memory: bool) -> None:
        place = host.survey()
        self.has_memory = place.level is host.Level.MEMORY
        if place.level is host.Level.NOTHING or (needs_memory and not self.has_memory):
            raise OSError(errno.EPERM, place.obstacle)
        self._folder = str(place.folder / host.fresh_name())
        self._aside = self._folder + host.ASIDE
        self._lobby = f"{self._folder}/launchers"
        self._numbers = itertools.count()
        self._idle: list[Launcher] = []
        # First, so that no cgroup ever exists unwatched.
        self._watchdog = _watchdog(self._folder, self._aside)
        try:
            if place.must_vacate:
                self._vacate(place.folder)
            Path(self._folder).mkdir()
            if self.has_memory:
                write(f"{self._folder}/cgroup.subtree_control", "+memory")
            Path(self._lobby).mkdir()
        except BaseException:
            self.close()
            raise

    def _vacate(self, home: Path) -> None:
        """A cgroup hands a controller down only while no process is in it."""
        Path(self._aside).mkdir()
        for _ in teardown.attempts():
            if not (residents := host.residents(home)):
                break
            for pid in residents:
                if not host.is_ours(pid):
                    raise OSError(errno.EBUSY, "another program has entered our cgroup")
                with contextlib.suppress(ProcessLookupError):
                    write(f"{self._aside}/cgroup.procs", str(pid))
        write(f"{home}/cgroup.subtree_control", "+memory")

    def new_leaf(self) -> str:
        """Never a used one, since a cgroup's counters cannot be reset."""
        leaf = f"{self._folder}/{next(self._numbers)}"
        os.mkdir(leaf)  # noqa: PTH102
        return leaf

    def borrow(self) -> Launcher:
        try:
            return self._idle.pop()
        except IndexError:
            return Launcher(self._lobby)

    def give_back(self, launcher: Launcher) -> None:
        if launcher.idle:
            self._idle.append(launcher)
        else:
            launcher.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        teardown.dismantle(self._folder, self._aside)
        self._watchdog.kill()
        self._watchdog.communicate()


def _watchdog(branch: str, aside: str) -> subprocess.Popen[bytes]:
    """It waits for its stdin to close, or for this process to end while a fork holds the pipe."""
    handles = []
    with contextlib.suppress(AttributeError, OSError):
        handles.append(os.pidfd_open(os.getpid()))
    try:
        return subprocess.Popen(
            [sys.executable, "-I", "-S", teardown.__file__, branch, aside, "0", *map(str, handles)],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=handles,
            start_new_session=True,
        )
    finally:
        for handle in handles:
            os.close(handle)
