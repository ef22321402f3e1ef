"""Finds our own cgroup, and what may be done under it.

It also runs as a script, to report what a relaunch would allow, so it imports nothing from Gamma.
"""

import errno
import os
import re
from enum import IntEnum
from pathlib import Path, PurePosixPath
from typing import NamedTuple

ASIDE = ".aside"
"""The suffix of the cgroup that Gamma moves to, so that its old one can enable a controller."""


class Level(IntEnum):
    NOTHING = 0
    SEALED = 1
    MEMORY = 2


class OwnCgroup(NamedTuple):
    folder: Path
    level: Level
    obstacle: str = ""
    """Why the level is no higher."""
    must_be_emptied: bool = False
    """Whether every process must leave `folder` before the memory controller can be enabled."""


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


def mount_and_cgroup() -> tuple[Path, Path] | None:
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


def inspect_own_cgroup() -> OwnCgroup:
    if not (found := mount_and_cgroup()):
        return OwnCgroup(Path(), Level.NOTHING, "no cgroup v2 hierarchy is mounted")
    folder = found[1]
    if folder.name.startswith("gamma-") and folder.suffix == ASIDE:
        folder = folder.parent
    try:
        _try_making_a_cgroup(folder)
        if lists_memory(folder / "cgroup.subtree_control"):
            return OwnCgroup(folder, Level.MEMORY)
        if not lists_memory(folder / "cgroup.controllers"):
            return OwnCgroup(folder, Level.SEALED, "our cgroup has no memory controller")
        if not os.access(folder / "cgroup.subtree_control", os.W_OK):
            return OwnCgroup(folder, Level.SEALED, "our cgroup's controllers are not delegated")
        if not all(map(is_ours, processes_in(folder))):
            return OwnCgroup(folder, Level.SEALED, "other programs share our cgroup")
    except OSError as error:
        return OwnCgroup(folder, Level.NOTHING, f"no cgroup can be made here: {error.strerror}")
    return OwnCgroup(folder, Level.MEMORY, must_be_emptied=True)


def _try_making_a_cgroup(folder: Path) -> None:
    """Makes a cgroup and removes it, since permissions alone do not show whether that works."""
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


def processes_in(folder: Path) -> list[int]:
    return [int(word) for word in _text(folder / "cgroup.procs").split()]


def is_ours(pid: int) -> bool:
    """Whether it is this process or a descendant. A process that has ended counts as ours."""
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
    print(inspect_own_cgroup().level.name)
