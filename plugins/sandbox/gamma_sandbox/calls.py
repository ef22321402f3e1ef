"""The system calls that change or lock files, or reach the network: their numbers and arguments."""

import os
import sys
from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_EMPTY_PATH = 0x100, 0x200, 0x400, 0x1000
# macOS has neither.
PATH_ONLY: int = getattr(os, "O_PATH", 0)
UNNAMED_FILE: int = getattr(os, "O_TMPFILE", 0)
WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC


class Action(Enum):
    OPEN = auto()
    OPEN_HOW = auto()
    """As `OPEN`, with the flags in a `struct open_how`."""
    MAKE_FOLDER = auto()
    MAKE_OTHER = auto()
    BIND = auto()
    REMOVE = auto()
    RENAME = auto()
    LINK = auto()
    METADATA = auto()
    IOCTL = auto()
    """As `METADATA`, for the requests that set a file's attributes."""
    LOCK = auto()
    CONNECT = auto()
    SEND_TO = auto()
    SEND_MESSAGE = auto()
    SEND_MESSAGES = auto()
    LOOK = auto()
    """Asks about a file, and does not open it."""


SENDING = (Action.CONNECT, Action.SEND_TO, Action.SEND_MESSAGE, Action.SEND_MESSAGES)
SEND_TO_ADDRESS = 4
"""The position of the address."""


class Operand(NamedTuple):
    """The positions of the arguments that name a file."""

    descriptor: int | None
    path: int | None


class Call(NamedTuple):
    action: Action
    operands: tuple[Operand, ...]
    flags: int | None = None
    """The position of the flags."""
    implied: int = 0
    """The flags of a call that takes none."""


class Machine(NamedTuple):
    audit_code: int
    seccomp: int
    calls: dict[int, Call]
    holds_reads: bool = False
    """Whether a call that only opens a file for reading is held too."""


_FIRST, _SECOND = (Operand(None, 0),), (Operand(None, 1),)
_AT, _DESCRIPTOR = (Operand(0, 1),), (Operand(0, None),)
_BOTH, _BOTH_AT = _FIRST + _SECOND, (Operand(0, 1), Operand(2, 3))
_OF_PATH, _OF_DESCRIPTOR = Call(Action.METADATA, _FIRST), Call(Action.METADATA, _DESCRIPTOR)
_OF_LINK = Call(Action.METADATA, _FIRST, implied=AT_SYMLINK_NOFOLLOW)

# The number on x86-64, the number on AArch64 if it has the call, and the arguments.
TABLE: dict[str, tuple[int, int | None, Call]] = {
    "open": (2, None, Call(Action.OPEN, _FIRST, 1)),
    "creat": (85, None, Call(Action.OPEN, _FIRST, implied=os.O_CREAT | os.O_WRONLY)),
    "truncate": (76, 45, Call(Action.OPEN, _FIRST, implied=os.O_WRONLY)),
    "openat": (257, 56, Call(Action.OPEN, _AT, 2)),
    "openat2": (437, 437, Call(Action.OPEN_HOW, _AT, 2)),
    "mkdir": (83, None, Call(Action.MAKE_FOLDER, _FIRST)),
    "mkdirat": (258, 34, Call(Action.MAKE_FOLDER, _AT)),
    "mknod": (133, None, Call(Action.MAKE_OTHER, _FIRST)),
    "mknodat": (259, 33, Call(Action.MAKE_OTHER, _AT)),
    "symlink": (88, None, Call(Action.MAKE_OTHER, _SECOND)),
    "symlinkat": (266, 36, Call(Action.MAKE_OTHER, (Operand(1, 2),))),
    "bind": (49, 200, Call(Action.BIND, ())),
    "unlink": (87, None, Call(Action.REMOVE, _FIRST)),
    "rmdir": (84, None, Call(Action.REMOVE, _FIRST, implied=AT_REMOVEDIR)),
    "unlinkat": (263, 35, Call(Action.REMOVE, _AT, 2)),
    "rename": (82, None, Call(Action.RENAME, _BOTH)),
    "renameat": (264, 38, Call(Action.RENAME, _BOTH_AT)),
    "renameat2": (316, 276, Call(Action.RENAME, _BOTH_AT, 4)),
    "link": (86, None, Call(Action.LINK, _BOTH)),
    "linkat": (265, 37, Call(Action.LINK, _BOTH_AT, 4)),
    "chmod": (90, None, _OF_PATH),
    "fchmod": (91, 52, _OF_DESCRIPTOR),
    "fchmodat": (268, 53, Call(Action.METADATA, _AT)),
    "fchmodat2": (452, 452, Call(Action.METADATA, _AT, 3)),
    "chown": (92, None, _OF_PATH),
    "fchown": (93, 55, _OF_DESCRIPTOR),
    "lchown": (94, None, _OF_LINK),
    "fchownat": (260, 54, Call(Action.METADATA, _AT, 4)),
    "utime": (132, None, _OF_PATH),
    "utimes": (235, None, _OF_PATH),
    "futimesat": (261, None, Call(Action.METADATA, _AT)),
    "utimensat": (280, 88, Call(Action.METADATA, _AT, 3)),
    "setxattr": (188, 5, _OF_PATH),
    "lsetxattr": (189, 6, _OF_LINK),
    "fsetxattr": (190, 7, _OF_DESCRIPTOR),
    "setxattrat": (463, 463, Call(Action.METADATA, _AT, 2)),
    "removexattr": (197, 14, _OF_PATH),
    "lremovexattr": (198, 15, _OF_LINK),
    "fremovexattr": (199, 16, _OF_DESCRIPTOR),
    "removexattrat": (466, 466, Call(Action.METADATA, _AT, 2)),
    "file_setattr": (469, 469, Call(Action.METADATA, _AT, 4)),
    "ioctl": (16, 29, Call(Action.IOCTL, _DESCRIPTOR)),
    "flock": (73, 32, Call(Action.LOCK, _DESCRIPTOR)),
    "connect": (42, 203, Call(Action.CONNECT, ())),
    "sendto": (44, 206, Call(Action.SEND_TO, ())),
    "sendmsg": (46, 211, Call(Action.SEND_MESSAGE, ())),
    "sendmmsg": (307, 269, Call(Action.SEND_MESSAGES, ())),
}

# `execve` cannot be held, since the launcher's other threads stop until it returns.
LOOKING: dict[str, tuple[int, int | None, Call]] = {
    "stat": (4, None, Call(Action.LOOK, _FIRST)),
    "lstat": (6, None, Call(Action.LOOK, _FIRST)),
    "newfstatat": (262, 79, Call(Action.LOOK, _AT, 3)),
    "statx": (332, 291, Call(Action.LOOK, _AT, 2)),
    "access": (21, None, Call(Action.LOOK, _FIRST)),
    "faccessat": (269, 48, Call(Action.LOOK, _AT)),
    "faccessat2": (439, 439, Call(Action.LOOK, _AT, 3)),
    "readlink": (89, None, Call(Action.LOOK, _FIRST)),
    "readlinkat": (267, 78, Call(Action.LOOK, _AT)),
}


def _machines(rows: Collection[tuple[int, int | None, Call]], reads: bool) -> dict[str, Machine]:
    return {
        "x86_64": Machine(0xC000003E, 317, {number: call for number, _, call in rows}, reads),
        "aarch64": Machine(
            0xC00000B7, 277, {n: call for _, n, call in rows if n is not None}, reads
        ),
    }


MACHINES = _machines(TABLE.values(), reads=False)
_WITH_READS = _machines([*TABLE.values(), *LOOKING.values()], reads=True)


def this_machine(holds_reads: bool = False) -> Machine | None:
    """`None` if the table has no numbers for it."""
    known = _WITH_READS if holds_reads else MACHINES
    return known.get(os.uname().machine) if sys.maxsize > 1 << 32 else None
