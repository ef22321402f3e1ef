"""Predicts what an operation would change. One that would fail anyway raises `DoomedError`."""

import ctypes
import errno
import os
import stat
from collections.abc import Iterator

from gamma_sandbox.caller import Place
from gamma_sandbox.calls import AT_REMOVEDIR, WRITING, Action
from gamma_sandbox.decoding import EXCLUSIVE, Operation
from gamma_sandbox.ledger import Change, Kind
from gamma_sandbox.libc import LIBC

UNNAMED = b"(unnamed file)"
"""The name under which a file opened with `O_TMPFILE` is reported."""
_NO_REPLACE, _EXCHANGE = 1, 2


class DoomedError(OSError):
    """The call would fail with this errno under any policy, so it is not a refusal."""

    def __init__(self, number: int) -> None:
        super().__init__(number, os.strerror(number))


def effects(operation: Operation, view: bytes) -> Iterator[Change]:
    """`view` goes before a path to give the file that the caller sees."""
    action, flags, places = operation
    first, last = places[0], places[-1]
    if last is None:
        return
    if action is Action.LINK:
        yield from _link(first, last, view)
    elif first is None:
        return
    elif action is Action.OPEN:
        yield from _open(first, flags, view)
    elif action is Action.RENAME:
        yield from _rename(first, last, flags, view)
    elif action is Action.REMOVE:
        yield _remove(first, flags, view)
    elif action is Action.METADATA:
        _existing(first)
        if not first.path.startswith(b"/dev/pts/"):
            yield Change(first.path, Kind.EXISTING)
    elif first.status:
        raise DoomedError(errno.EADDRINUSE if action is Action.BIND else errno.EEXIST)
    else:
        yield _new(first.path, view, is_folder=action is Action.MAKE_FOLDER)


def _open(place: Place, flags: int, view: bytes) -> Iterator[Change]:
    if flags & os.O_TMPFILE == os.O_TMPFILE:
        if not stat.S_ISDIR(_existing(place)):
            raise DoomedError(errno.ENOTDIR)
        yield _new(os.path.join(place.path, UNNAMED), view)
        return
    if flags & os.O_CREAT and not place.status:
        yield _new(place.path, view)
        return
    mode = _existing(place)
    if flags & EXCLUSIVE == EXCLUSIVE:
        raise DoomedError(errno.EEXIST)
    if stat.S_ISDIR(mode) or stat.S_ISLNK(mode):
        raise DoomedError(errno.EISDIR if stat.S_ISDIR(mode) else errno.ELOOP)
    if flags & WRITING and not _holds_no_data(place.path, mode):
        _writable(view + place.path)
        yield Change(place.path, Kind.EXISTING)


def _holds_no_data(path: bytes, mode: int) -> bool:
    """True for a terminal, /dev/null and the like, and for the settings of a process."""
    if path.startswith(b"/proc/"):
        return path.split(b"/")[2].isdigit()
    return stat.S_ISCHR(mode) and path.startswith(b"/dev/")


def _remove(place: Place, flags: int, view: bytes) -> Change:
    is_folder = stat.S_ISDIR(_existing(place))
    _writable(view + os.path.dirname(place.path))
    if is_folder != bool(flags & AT_REMOVEDIR):
        raise DoomedError(errno.EISDIR if is_folder else errno.ENOTDIR)
    if is_folder and _has_entries(view + place.path):
        raise DoomedError(errno.ENOTEMPTY)
    return Change(place.path, Kind.EXISTING)


def _rename(source: Place, target: Place, flags: int, view: bytes) -> Iterator[Change]:
    _same_device(source, target, view)
    is_folder = stat.S_ISDIR(_existing(source))
    if target.status and flags & _NO_REPLACE:
        raise DoomedError(errno.EEXIST)
    _writable(view + os.path.dirname(source.path))
    if flags & _EXCHANGE or source.path == target.path:
        arrival = _moved(target)
    elif target.status:
        arrival = _remove(target, AT_REMOVEDIR if is_folder else 0, view)
    else:
        arrival = _new(target.path, view)
    yield _moved(source)
    yield arrival


def _moved(place: Place) -> Change:
    return Change(
        place.path, Kind.WHOLE_FOLDER if stat.S_ISDIR(_existing(place)) else Kind.EXISTING
    )


def _link(source: Place | None, target: Place, view: bytes) -> Iterator[Change]:
    if source and stat.S_ISDIR(_existing(source)):
        raise DoomedError(errno.EPERM)
    if target.status:
        raise DoomedError(errno.EEXIST)
    if source:
        _same_device(source, target, view)
        # A write through the new name would change the old file.
        yield Change(source.path, Kind.EXISTING)
    yield _new(target.path, view)


def _new(path: bytes, view: bytes, *, is_folder: bool = False) -> Change:
    _writable(view + os.path.dirname(path))
    return Change(path, Kind.NEW_FOLDER if is_folder else Kind.NEW)


def _existing(place: Place) -> int:
    """Its mode."""
    if not place.status:
        raise DoomedError(errno.ENOENT)
    return place.status.st_mode


def _writable(path: bytes) -> None:
    # `os.access` does not say why.
    if LIBC.access(path, os.W_OK):
        raise DoomedError(ctypes.get_errno())


def _same_device(source: Place, target: Place, view: bytes) -> None:
    if len({os.stat(view + os.path.dirname(end.path)).st_dev for end in (source, target)}) > 1:
        raise DoomedError(errno.EXDEV)


def _has_entries(folder: bytes) -> bool:
    try:
        with os.scandir(folder) as entries:
            return next(entries, None) is not None
    except PermissionError:
        return False


def contents(folder: bytes, view: bytes) -> Iterator[Change]:
    """All that is below `folder`, and so moves with it."""
    for top, folders, files in os.walk(view + folder):
        for name in folders + files:
            yield Change(os.path.join(top[len(view) :], name), Kind.EXISTING)
