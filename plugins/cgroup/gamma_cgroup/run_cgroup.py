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
from gamma_cgroup.leaf import Leaf
from gamma_cgroup.teardown import write


class RunCgroup:
    def __init__(self, *, needs_memory: bool) -> None:
        own = host.inspect_own_cgroup()
        self.has_memory = own.level is host.Level.MEMORY
        if own.level is host.Level.NOTHING or (needs_memory and not self.has_memory):
            raise OSError(errno.EPERM, own.obstacle)
        self._folder = str(own.folder / host.fresh_name())
        self._aside = self._folder + host.ASIDE
        self._idle_cgroup = f"{self._folder}/launchers"
        self._numbers = itertools.count()
        self._idle: dict[str, list[Launcher]] = {}
        self.idle_leaves: list[Leaf] = []
        # Start the watchdog first, so that every cgroup is removed even if Gamma is killed.
        self._watchdog = _watchdog(self._folder, self._aside)
        try:
            if own.must_be_emptied:
                self._move_out(own.folder)
            Path(self._folder).mkdir()
            if self.has_memory:
                write(f"{self._folder}/cgroup.subtree_control", "+memory")
            Path(self._idle_cgroup).mkdir()
        except BaseException:
            self.close()
            raise

    def _move_out(self, home: Path) -> None:
        """Moves our processes out of `home`: only an empty cgroup can enable child controllers."""
        Path(self._aside).mkdir()
        for _ in teardown.attempts():
            if not (pids := host.processes_in(home)):
                break
            for pid in pids:
                if not host.is_ours(pid):
                    raise OSError(errno.EBUSY, "another program has entered our cgroup")
                with contextlib.suppress(ProcessLookupError):
                    write(f"{self._aside}/cgroup.procs", str(pid))
        write(f"{home}/cgroup.subtree_control", "+memory")

    def take_leaf(self) -> Leaf:
        """To make and remove one for each launch would add a tenth to a quick trial."""
        try:
            return self.idle_leaves.pop()
        except IndexError:
            return Leaf(f"{self._folder}/{next(self._numbers)}", self.has_memory)

    def take_launcher(self, slot: str) -> Launcher:
        try:
            return self._idle.setdefault(slot, []).pop()
        except IndexError:
            return Launcher(self._idle_cgroup, slot)

    def return_launcher(self, launcher: Launcher) -> None:
        if launcher.idle:
            self._idle[launcher.slot].append(launcher)
        else:
            launcher.close()

    def close(self) -> None:
        while self._idle:
            for launcher in self._idle.popitem()[1]:
                launcher.close()
        while self.idle_leaves:
            self.idle_leaves.pop().remove()
        teardown.clean_up(self._folder, self._aside)
        self._watchdog.kill()
        self._watchdog.communicate()


def _watchdog(run_cgroup: str, aside: str) -> subprocess.Popen[bytes]:
    """Starts a process that removes the cgroups when its stdin closes or this process ends.

    It watches both, because a fork of this process may keep the pipe open.
    """
    handles = []
    with contextlib.suppress(AttributeError, OSError):
        handles.append(os.pidfd_open(os.getpid()))
    try:
        return subprocess.Popen(
            [
                sys.executable,
                "-I",
                "-S",
                teardown.__file__,
                run_cgroup,
                aside,
                "0",
                *map(str, handles),
            ],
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
