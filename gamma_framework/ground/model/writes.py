"""Where a test may change files, and where it did. Paths are absolute, with links resolved."""

from enum import StrEnum

from attrs import field, frozen

UNWATCHED = "unwatched"
"""In `Writes.shared`, stands for whatever a tree may have used unseen."""


@frozen
class WritePolicy:
    """Where a process tree may change files. It may also change whatever it has created."""

    trees: tuple[str, ...]
    """Anything at or below these may change, and is not reported. They need not exist."""
    enforced: bool = True
    """If not, other changes are reported and not refused."""
    known_trees: tuple[str, ...] = ()
    """Anything at or below these may change, and is reported. They need not exist."""
    known_paths: tuple[str, ...] = ()
    """These may change, but not what is below them."""
    known_folders: tuple[str, ...] = ()
    """New entries may be created in these."""
    private: tuple[str, ...] = ()
    """Paths that were refused before. If the host allows, the tree gets its own copy of them."""
    builds: tuple[tuple[str, int], ...] = ()
    """Folders of build output, each with a time in nanoseconds. A file there whose status last
    changed before that time is protected like any other. All else there is as in `trees`."""
    read_only: tuple[str, ...] = ()
    """Nothing at or below these may change, even if the policy is not enforced. Only `trees` and
    a private copy override this."""
    offline: bool = False
    """Whether connections beyond loopback are refused, if the backend can see them."""
    interposer: str = ""
    """For a backend that `interposes`: the library of `gamma_rt/interposer`. On Unix its path has
    no space or colon, and its folder has room for the backend's sockets."""
    allows_unwatched: bool = False
    """Whether an enforced policy lets a program run whose calls the backend could not see."""
    temporary: str = ""
    """The one of `trees` that no other tree uses. If given, `Writes.shared` is asked for."""
    copied: tuple[str, ...] = ()
    """If the host allows, the tree gets its own copy of these folders, even inside `trees`."""
    unread: tuple[str, ...] = ()
    """If there are any, `Writes.read` is asked for, and may leave out what is in these folders."""


class ReadKind(StrEnum):
    FILE = "f"
    """It opened the file, or asked about it."""
    FOLDER = "d"
    """It opened the folder to list it."""
    PROGRAM = "x"


@frozen
class Writes:
    """What a process tree did outside its policy's `trees`, and outside its private copies."""

    created: tuple[str, ...] = ()
    """What did not exist before, oldest first. It may be gone again."""
    changed: tuple[str, ...] = ()
    """What existed before, and was written to, renamed, removed or given other metadata."""
    refused: tuple[str, ...] = ()
    connections: tuple[str, ...] = ()
    """Some of the addresses beyond loopback that it connected or sent to."""
    refused_connections: tuple[str, ...] = ()
    unwatched: tuple[str, ...] = ()
    """The programs whose calls could not be seen. If one was not let run, it is `refused` too."""
    shared: tuple[str, ...] = ()
    """Some of the files and ports that it used and another tree could, even inside `trees`."""
    left_in_copy: tuple[str, ...] = ()
    """Some of the paths at which its copy of the policy's `copied` ended unlike the original."""
    measures_shared: bool = field(default=False, eq=False)
    """Whether the backend watched both files and sockets for `shared`. If not, Gamma adds the name
    `unwatched` there, so that the tree counts as sharing."""
    read: tuple[tuple[str, str, str], ...] | None = field(default=None, eq=False)
    """Each read's `ReadKind`, the file name of the program, and the path as it was given, made
    absolute. It is `None` unless the backend saw them all."""
