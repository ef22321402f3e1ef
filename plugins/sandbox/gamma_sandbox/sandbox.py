"""Starts one process tree at a time under a write policy."""

import errno
import os
from collections.abc import Callable
from functools import partial

from gamma_sandbox import copies, landlock, overlay, private
from gamma_sandbox.calls import this_machine
from gamma_sandbox.checker import CallChecker
from gamma_sandbox.command import Command
from gamma_sandbox.interposition import Interposition
from gamma_sandbox.journal import Writer
from gamma_sandbox.monitor import TreeMonitor
from gamma_sandbox.policy import PathPolicy, parsed
from gamma_sandbox.spawner import Spawner

_MOST_SPAWNERS = 3
_Folders = tuple[tuple[bytes, int, int], ...] | None
"""Where Landlock allows writes. A rule is tied to an inode, so a folder made anew needs another."""


class Sandbox:
    def __init__(self, journal: int) -> None:
        """`journal` is the descriptor of the file that gets the records of the latest launch."""
        self._journal = Writer(journal)
        self._spawners: dict[tuple[_Folders, bool, bool], Spawner] = {}
        self._interposition: Interposition | None = None
        self._uppers: list[int] = []
        """These keep what the latest tree changed in its own copies, for Gamma to read."""

    def prepare(
        self, command: Command, encoded: bytes, library: str = "", address: str = ""
    ) -> Callable[[], int]:
        """A function that starts `command` and gives its id. The last tree must have ended.

        With a `library`, that interposer takes the place of seccomp, and asks at `address`.
        """
        policy = parsed(encoded, _files_of(command))
        folders = None
        if policy.enforced and landlock.is_usable():
            folders = tuple(map(landlock.nearest_folder, policy.writable_folders))
        self._stop_checking()
        self._journal.clear()
        if library:
            monitor = TreeMonitor(policy, self._journal.append)
            self._interposition = Interposition(monitor, library, address)
            env = self._interposition.environment(command.program, command.env)
            start = command._replace(env=env).spawn
            if not landlock.is_usable():
                return start
            return partial(self._spawner(folders, policy, uses_seccomp=False).run, start)
        if (policy.private or policy.copied) and (layout := overlay.plan(policy)):
            return partial(self._start_private, command, policy, folders, layout)
        return partial(self._start, self._spawner(folders, policy), command, policy)

    def close(self) -> None:
        self._stop_checking()
        while self._spawners:
            self._spawners.popitem()[1].close()

    def _stop_checking(self) -> None:
        for spawner in self._spawners.values():
            spawner.set_checker(None)
        interposition, self._interposition = self._interposition, None
        if interposition:
            interposition.close()
        while self._uppers:
            os.close(self._uppers.pop())

    def _start(self, spawner: Spawner, command: Command, policy: PathPolicy) -> int:
        spawner.set_checker(CallChecker(policy, self._journal))
        return spawner.run(command.spawn)

    def _start_private(
        self, command: Command, policy: PathPolicy, folders: _Folders, layout: overlay.OverlayLayout
    ) -> int:
        checker = CallChecker(policy, self._journal, layout)
        spawner = self._spawner(None, policy)
        pid = private.spawn(spawner, command, checker, layout, _paths(folders), self._keep_upper)
        return pid or self._start(self._spawner(folders, policy), command, policy)

    def _keep_upper(self, folder: bytes, upper: int) -> None:
        os.set_inheritable(upper, False)
        self._uppers.append(upper)
        self._journal.append([copies.record(folder, upper)])

    def _spawner(self, folders: _Folders, policy: PathPolicy, uses_seccomp: bool = True) -> Spawner:
        """A thread cannot drop Landlock's rules, so each set of rules has its own thread."""
        machine = this_machine(bool(policy.unread)) if uses_seccomp else None
        if uses_seccomp and not machine:
            raise OSError(errno.ENOSYS, "only x86-64 and AArch64 are supported")
        key = folders, uses_seccomp, bool(policy.unread)
        spawner = self._spawners.pop(key, None) or Spawner(machine, _paths(folders))
        self._spawners[key] = spawner
        if len(self._spawners) > _MOST_SPAWNERS:
            self._spawners.pop(next(iter(self._spawners))).close()
        return spawner


def _paths(folders: _Folders) -> list[bytes] | None:
    return None if folders is None else [path for path, _, _ in folders]


def _files_of(command: Command) -> tuple[bytes, ...]:
    """A test opens these again when it writes to /dev/stdout or /dev/fd/N."""
    paths = (os.readlink(b"/proc/self/fd/%d" % ours) for ours in dict(command.descriptors))
    return tuple(path for path in paths if path.startswith(b"/") and not _is_device(path))


def _is_device(path: bytes) -> bool:
    return path.startswith(b"/dev/") and not os.path.isfile(path)
