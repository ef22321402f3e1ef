"""What a launcher starts its programs with. Any POSIX host can import it."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from gamma_sandbox.command import Command

if TYPE_CHECKING:
    from gamma_sandbox.sandbox import Sandbox

__all__ = ["Command", "Starter"]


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
        return self._sandbox.prepare(command, policy)
