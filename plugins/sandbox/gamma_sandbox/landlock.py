"""Landlock, which limits the calls that the supervisor cannot inspect.

A rule applies to a folder that exists and to all below it, so the rules allow more than the policy.
"""

import contextlib
import os
import struct
from collections.abc import Iterable
from functools import cache

from gamma_sandbox.libc import syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_CHANGE_ENTRIES = sum(1 << bit for bit in range(4, 14))
"""The rights to remove, to make each kind of file, and to move between folders."""
_WRITABLE = (b"/dev", b"/proc")


@cache
def _version() -> int:
    try:
        return syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION)
    except OSError:
        return 0


def is_usable() -> bool:
    # Version 1 forbids every rename from one folder to another.
    return _version() >= 2


def nearest_folder(path: bytes) -> tuple[bytes, int, int]:
    """The closest folder at or above `path` that exists, with its device and inode."""
    while True:
        try:
            found = os.stat(path + b"/")
        except OSError:
            path = os.path.dirname(path)
        else:
            return path, found.st_dev, found.st_ino


def restrict(folders: Iterable[bytes]) -> None:
    """From now on, the calling thread and whatever it starts can write only below `folders`."""
    write = _WRITE_FILE | (_TRUNCATE if _version() >= 3 else 0)
    everything = write | _CHANGE_ENTRIES
    rules = dict.fromkeys(_WRITABLE, write) | dict.fromkeys(folders, everything)
    ruleset = syscall(_CREATE_RULESET, struct.pack("=Q", everything), 8, 0)
    try:
        for folder, rights in rules.items():
            # Another test may have just removed it.
            with contextlib.suppress(FileNotFoundError):
                descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
                try:
                    rule = struct.pack("=Qi", rights, descriptor)
                    syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
                finally:
                    os.close(descriptor)
        syscall(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)
