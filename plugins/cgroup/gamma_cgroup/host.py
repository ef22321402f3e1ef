"""Finds our own cgroup, and what may be done under it.

It also runs as a script, to say what a relaunch would give, so it imports nothing of Gamma's.
"""

import errno
import os
import re
from enum import IntEnum
from pathlib import Path, PurePosixPath
from typing import NamedTuple

ASIDE = ".aside"
"""Ends the name of the cgroup that Gamma moves to, so that its own can hand down a controller."""


class Level(IntEnum):
    NOTHING = 0
    SEALED = 1
    MEMORY = 2


class Place(NamedTuple):
    folder: Path
    level: Level
    obstacle: str = ""
    """Why the level is no higher."""
    must_vacate: bool = False
    """Whether the memory controller is ours only once no process is in `folder` itself."""


def locate(mountinfo: str, membership: str) -> tuple[Path, Path] | None:
    """The v2 mount and our cgroup in it, from the text of the two files in /proc/self."""
    ours = re.search(r"^0::(/.*)$", membership, re.MULTILINE)
    if not ours or ".." in (path := PurePosixPath(ours[1])).parts:
        return None
    # A later mount hides an earlier one.
    for line in reversed(mountinfo.split("\n")):
        if " - cgroup2 " in line:
            root, mount = map(_unescaped, line.split(" ")[3:5])
            if path.is_relative_to(root):
                return Path(mount), Path(mount, path.relative_to(root))
    return None


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), field)


def whereabouts() -> tuple[Path, Path] | None:
    try:
        return locate(_text(Path("/proc/self/mountinfo")), _text(Path("/proc/self/cgroup")))
    except OSError:
        return None


def _text(file: Path) -> str:
    return os.fsdecode(file.read_bytes())


def lists_memory(file: Path) -> bool:
    try:
        return "memory" in _text(file).split()
    except OSError:
        return False


def fresh_name() -> str:
    # Process ids repeat across the namespaces that share a hierarchy.
    return f"gamma-{os.getpid()}-{os.urandom(4).hex()}"


def survey() -> Place:
    if not (found := whereabouts()):
        return Place(Path(), Level.NOTHING, "no cgroup v2 hierarchy is mounted")
    folder = found[1]
    if folder.name.startswith("gamma-") and folder.suffix == ASIDE:
        folder = folder.parent
    try:
        _rehearse(folder)
        if lists_memory(folder / "cgroup.subtree_control"):
            return Place(folder, Level.MEMORY)
        if not lists_memory(folder / "cgroup.controllers"):
            return Place(folder, Level.SEALED, "our cgroup has no memory controller")
        if not os.access(folder / "cgroup.subtree_control", os.W_OK):
            return Place(folder, Level.SEALED, "our cgroup's controllers are not delegated")
        if not all(map(is_ours, residents(folder))):
            return Place(folder, Level.SEALED, "other programs share our cgroup")
    except OSError as error:
        return Place(folder, Level.NOTHING, f"no cgroup can be made here: {error.strerror}")
    return Place(folder, Level.MEMORY, must_vacate=True)


def _rehearse(folder: Path) -> None:
    """Makes a cgroup and removes it, since permissions do not tell the whole story."""
    trial = folder / fresh_name()
    trial.mkdir()
    try:
        # Moving a process takes the right to write here, in the common ancestor.
        os.close(os.open(folder / "cgroup.procs", os.O_WRONLY))
        if not (trial / "cgroup.kill").exists():
            raise OSError(errno.ENOSYS, "`cgroup.kill` needs Linux 5.14")
        if _text(trial / "cgroup.type").strip() != "domain":
            raise OSError(errno.EOPNOTSUPP, "our cgroup is threaded")
    finally:
        trial.rmdir()


def residents(folder: Path) -> list[int]:
    return [int(word) for word in _text(folder / "cgroup.procs").split()]


def is_ours(pid: int) -> bool:
    """Whether it is this process or a descendant. One that has ended is in nobody's way."""
    while pid and pid != os.getpid():
        try:
            pid = int(_text(Path(f"/proc/{pid}/stat")).rpartition(")")[2].split()[1])
        except OSError:
            return _has_ended(pid)
    return pid != 0


def _has_ended(pid: int) -> bool:
    # /proc may merely hide another user's process.
    try:
        os.kill(pid, 0)
    except OSError as error:
        return error.errno == errno.ESRCH
    return False


if __name__ == "__main__":
    print(survey().level.name)
