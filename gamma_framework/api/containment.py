"""The contract of `gamma.containment`: start a process tree, measure it, end it."""

from collections.abc import Sequence
from typing import Literal, Protocol, runtime_checkable

from attrs import frozen

from gamma_framework.ground.model.trial import Launch, Usage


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
    memory: Literal["kernel", "sampled", "none"] = "sampled"
    """Who holds a tree to its ceiling: the operating system, Gamma by `Tree.usage`, or nobody."""
    relaunch: tuple[str, ...] = ()
    """A command under which Gamma would get more from this backend. It is known to work."""
    files: str = ""
    """What holds a tree to `Launch.policy`, such as `Landlock`. Empty if nothing does."""
    interposes: bool = False
    """Whether that needs `WritePolicy.interposer`, which Gamma then builds."""
    advice: str = ""
    """What `gamma doctor` tells every user of this backend."""


class Tree(Protocol):
    """A started process and its descendants. One thread uses it."""

    def wait(self, seconds: float) -> int | None:
        """The first process's exit code, negative for a signal; `None` if it still runs."""

    def usage(self) -> Usage:
        """CPU time so far and memory now. Called every 10 to 40 ms while the tree runs."""

    def members(self) -> Sequence[int]:
        """The ids of the processes that are alive, or none if the backend cannot list them all."""

    def close(self) -> Usage:
        """Ends every process that is left, and gives the total CPU time and any known peak."""


@runtime_checkable
class Containment(Protocol):
    """One way to hold a process tree. Several threads use one instance, and it pickles."""

    def probe(self) -> Support:
        """Looks at the host, and leaves it as it was."""

    def spawn(
        self, launch: Launch, output: int, inherit: Sequence[int], memory: int | None
    ) -> Tree:
        """Starts `launch`, or raises `OSError`. A sealed backend refuses what it cannot seal.

        Stdin is empty, stdout and stderr go to the descriptor `output`, and the descriptors
        in `inherit` stay open under the same numbers where the host allows. `memory` is the
        ceiling in bytes, for a backend that can have the operating system hold it. The tree must
        not outlive this process, however this process ends.
        """

    def close(self) -> None:
        """Gives back whatever `spawn` took from the host. Every tree is closed by then."""
