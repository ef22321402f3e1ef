"""The contract of `gamma.containment`: start a process tree, measure it, end it."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from attrs import frozen

from gamma_framework.model.trial import Launch, Usage


@frozen
class Support:
    """What a backend can do on this host."""

    available: bool
    detail: str
    """What it guarantees here, or why it is unavailable."""
    sealed: bool = False
    """Whether no descendant can leave the tree. A sealed backend is chosen over others."""
    remedy: str = ""
    """What the user could do to get a stronger guarantee."""


class Tree(Protocol):
    """A started process and its descendants. One thread uses it."""

    def wait(self, seconds: float) -> int | None:
        """The first process's exit code, negative for a signal; `None` if it still runs."""

    def usage(self) -> Usage:
        """CPU time so far and memory now. Called about every 10 ms while the tree runs."""

    def close(self) -> Usage:
        """Ends every process that is left, and gives the total CPU time and any known peak."""


@runtime_checkable
class Containment(Protocol):
    """One way to hold a process tree. Several threads use one instance, and it pickles."""

    def probe(self) -> Support:
        """Looks at the host, and leaves it as it was."""

    def spawn(self, launch: Launch, output: int, inherit: Sequence[int]) -> Tree:
        """Starts `launch`, or raises `OSError`.

        Stdin is empty, stdout and stderr go to the descriptor `output`, and the descriptors
        in `inherit` stay open under the same numbers.
        """
