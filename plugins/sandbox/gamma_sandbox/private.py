"""Starts a command with private copies of folders. Only a fork can enter a user namespace."""

import contextlib
import errno
import fcntl
import os
import socket
from collections.abc import Callable, Sequence
from typing import NoReturn

from gamma_sandbox import landlock, overlay
from gamma_sandbox.checker import CallChecker
from gamma_sandbox.command import Command
from gamma_sandbox.spawner import Spawner

_READY = b"."


def spawn(
    spawner: Spawner,
    command: Command,
    checker: CallChecker,
    layout: overlay.OverlayLayout,
    folders: Sequence[bytes] | None,
    keep: Callable[[bytes, int], None],
) -> int | None:
    """The process id, or `None` if the host does not allow the layout.

    `keep` gets each folder of `layout.compared`, and a descriptor of its upper folder to close.

    Landlock forbids mounts, so `spawner` must have no Landlock rules. The child restricts itself to
    `folders` after it has mounted.
    """
    ours, theirs = socket.socketpair()

    def fork() -> int:
        if not (pid := os.fork()):
            ours.close()
            _child(theirs.fileno(), command, layout, folders)
        return pid

    with ours:
        with theirs:
            # The child makes folders while it mounts, and those are not the test's changes.
            spawner.set_checker(None)
            pid = spawner.run(fork)
        said, uppers, _, _ = socket.recv_fds(ours, 1, len(layout.compared))
        if said != _READY:
            os.waitpid(pid, 0)
            return None
        for folder, upper in zip(layout.compared, uppers, strict=True):
            keep(folder, upper)
        spawner.set_checker(checker)
        ours.sendall(_READY)
        if number := ours.recv(16):
            os.waitpid(pid, 0)
            raise OSError(int(number), os.strerror(int(number)))
    return pid


def _child(
    channel: int, command: Command, layout: overlay.OverlayLayout, folders: Sequence[bytes] | None
) -> NoReturn:
    try:
        # Move it above the descriptors that the command gets.
        floor = max(number for _, number in command.descriptors) + 1
        channel = fcntl.fcntl(channel, fcntl.F_DUPFD_CLOEXEC, floor)
        # Inherited descriptors and shared trees still lead to the real folders.
        real = [overlay.handle(folder) for folder in folders or ()]
        uppers = overlay.enter(layout)
        if folders is not None:
            landlock.restrict([*real, *layout.copied])
        connection = socket.socket(fileno=channel)
        socket.send_fds(connection, [_READY], uppers)
        if os.read(channel, 1) == _READY:
            try:
                command.replace_this_process()
            except (OSError, ValueError) as error:
                with contextlib.suppress(OSError):
                    os.write(channel, b"%d" % (getattr(error, "errno", None) or errno.EINVAL))
    finally:
        os._exit(1)
