"""Finds what a tree left in its own copies of folders, once it has ended.

An overlay holds all its changes in an upper folder. The launcher keeps that open until its next
launch, and Gamma reads it through /proc.
"""

import itertools
import os
import stat
from collections.abc import Iterator, Sequence

from gamma_sandbox.journal import COPIED, LEFT, REFUSED, Record

_MOST_PATHS = 32
_CHUNK = 1 << 16


def record(folder: bytes, upper: int) -> Record:
    """`upper` is this process's descriptor of the upper folder of the copy of `folder`."""
    return COPIED, b"/proc/%d/fd/%d %s" % (os.getpid(), upper, folder)


def outcome(records: Sequence[Record]) -> list[Record]:
    """What there is to add about the copies that `records` name."""
    found: list[Record] = []
    for text in (text for mark, text in records if mark == COPIED):
        upper, _, folder = text.partition(b" ")
        try:
            if is_full(upper) and (REFUSED, folder) not in records:
                found.append((REFUSED, folder))
            paths = _differences(upper + b"/.", folder, hides_original=False)
            found += [(LEFT, path) for path in itertools.islice(paths, _MOST_PATHS)]
        except (OSError, RecursionError):
            # What cannot be compared must not pass for unchanged.
            found.append((LEFT, folder))
    return found


def is_full(copy: bytes) -> bool:
    """Whether a write may have failed for lack of room, which would look like a kill."""
    return not os.statvfs(copy).f_bavail


def _differences(upper: bytes, original: bytes, *, hides_original: bool) -> Iterator[bytes]:
    """A folder's time does not count, so neither does a file that was made and removed again."""
    # A removed file is marked by a device in its place, which differs from it in mode.
    mode = os.lstat(upper).st_mode
    if not os.path.lexists(original) or mode != os.lstat(original).st_mode:
        yield original
    elif stat.S_ISDIR(mode):
        # A folder that was removed and made again has this mark.
        hides_original = hides_original or _is_opaque(upper)
        names = set(os.listdir(upper))
        if hides_original:
            yield from (original + b"/" + n for n in sorted(set(os.listdir(original)) - names))
        for name in sorted(names):
            pair = upper + b"/" + name, original + b"/" + name
            yield from _differences(*pair, hides_original=hides_original)
    elif not _is_same_file(upper, original):
        yield original


def _is_opaque(folder: bytes) -> bool:
    name = "user.overlay.opaque"
    return name in os.listxattr(folder) and os.getxattr(folder, name) == b"y"


def _is_same_file(upper: bytes, original: bytes) -> bool:
    """To open a file for writing copies it to the upper folder, even if nothing is written."""
    ours, theirs = os.lstat(upper), os.lstat(original)
    if stat.S_ISLNK(ours.st_mode):
        return os.readlink(upper) == os.readlink(original)
    if (ours.st_size, ours.st_mtime_ns) != (theirs.st_size, theirs.st_mtime_ns):
        return False
    return not stat.S_ISREG(ours.st_mode) or _has_same_content(upper, original)


def _has_same_content(first: bytes, second: bytes) -> bool:
    with open(first, "rb") as ours, open(second, "rb") as theirs:
        while chunk := ours.read(_CHUNK):
            if chunk != theirs.read(_CHUNK):
                return False
    return True
