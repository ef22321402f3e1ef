"""What a launcher starts its programs with. Any POSIX host can import it."""

import marshal
import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from gamma_sandbox.command import Command

if TYPE_CHECKING:
    from gamma_sandbox.sandbox import Sandbox

__all__ = ["Command", "Starter", "adopt_orphans"]

_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, makes this process the parent of each descendant that loses its own.

    Yama lets a process inspect only its descendants. A daemon also finds its slot that way: see
    `backend.slot_argument`.
    """
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


class Starter:
    def __init__(self, descriptors: Sequence[str]) -> None:
        """`descriptors` are those of `backend.WriteLog`, as given on the command line."""
        self._descriptors = [int(number) for number in descriptors]
        self._sandbox: Sandbox | None = None
        for descriptor in self._descriptors:
            os.set_inheritable(descriptor, False)

    def prepare(self, command: Command, policy: bytes | None) -> Callable[[], int]:
        """A function that starts `command` and gives its id. The last tree must have ended.

        There are two steps so that a launcher can keep the cost of this one out of a test's cgroup.
        """
        if policy is None:
            return command.spawn
        if self._sandbox is None:
            from gamma_sandbox.sandbox import Sandbox

            self._sandbox = Sandbox(self._descriptors[0])
        return self._sandbox.prepare(command, *marshal.loads(policy))
