"""Predicts what an operation would change. One that would fail anyway raises `CallFailsError`."""

import ctypes
import errno
import os
import stat
from collections.abc import Iterator

from gamma_sandbox.caller import CallFailsError, ResolvedPath
from gamma_sandbox.calls import AT_REMOVEDIR, UNNAMED_FILE, WRITING, Action
from gamma_sandbox.changes import ChangeKind, FileChange
from gamma_sandbox.decoding import EXCLUSIVE, FileOperation
from gamma_sandbox.libc import LIBC
from gamma_sandbox.monitor import TreeMonitor
from gamma_sandbox.sharing import SharingTracker

UNNAMED = b"(unnamed file)"
"""The name under which a file opened with `O_TMPFILE` is reported."""
_NO_REPLACE, _EXCHANGE = 1, 2
_BAD_ARGUMENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EBADF, errno.EFAULT)


def check(monitor: TreeMonitor, operation: FileOperation, view: bytes) -> int:
    """As `TreeMonitor.check_changes`."""
    _note_sharing(monitor.sharing, operation)
    if all(place is None or monitor.is_free(place.path) for place in operation.places):
        return 0
    is_metadata = operation.action is Action.METADATA
    return monitor.check_changes(_effects(operation, view), is_metadata, view)


def fails_anyway(error: OSError) -> int:
    """The errno of a call whose check raised `error`, or zero if the call might succeed."""
    is_certain = isinstance(error, CallFailsError) or error.errno in _BAD_ARGUMENT
    return (error.errno or 0) if is_certain else 0


def _note_sharing(sharing: SharingTracker, operation: FileOperation) -> None:
    if operation.action is Action.OPEN and _is_unnamed(operation.flags):
        return
    for path, status in filter(None, operation.places):
        if operation.action is Action.MAKE_FOLDER:
            sharing.note_folder(path, is_new=not status)
        else:
            sharing.note_file(path)


def _is_unnamed(open_flags: int) -> bool:
    return bool(UNNAMED_FILE) and open_flags & UNNAMED_FILE == UNNAMED_FILE


def _effects(operation: FileOperation, view: bytes) -> Iterator[FileChange]:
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
        if not first.path.startswith((b"/dev/pts/", b"/dev/ttys")):
            yield FileChange(first.path, ChangeKind.EXISTING)
    elif first.status:
        raise CallFailsError(errno.EADDRINUSE if action is Action.BIND else errno.EEXIST)
    else:
        yield _new(first.path, view, is_folder=action is Action.MAKE_FOLDER)


def _open(place: ResolvedPath, flags: int, view: bytes) -> Iterator[FileChange]:
    if _is_unnamed(flags):
        if not stat.S_ISDIR(_existing(place)):
            raise CallFailsError(errno.ENOTDIR)
        yield _new(os.path.join(place.path, UNNAMED), view)
        return
    if flags & os.O_CREAT and not place.status:
        yield _new(place.path, view)
        return
    mode = _existing(place)
    if flags & EXCLUSIVE == EXCLUSIVE:
        raise CallFailsError(errno.EEXIST)
    if stat.S_ISDIR(mode) or stat.S_ISLNK(mode):
        raise CallFailsError(errno.EISDIR if stat.S_ISDIR(mode) else errno.ELOOP)
    if flags & WRITING and not _holds_no_data(place.path, mode):
        _writable(view + place.path)
        yield FileChange(place.path, ChangeKind.EXISTING)


def _holds_no_data(path: bytes, mode: int) -> bool:
    """True for a terminal, /dev/null and the like, and for the settings of a process."""
    if path.startswith(b"/proc/"):
        return path.split(b"/")[2].isdigit()
    return stat.S_ISCHR(mode) and path.startswith(b"/dev/")


def _remove(place: ResolvedPath, flags: int, view: bytes) -> FileChange:
    is_folder = stat.S_ISDIR(_existing(place))
    _writable(view + os.path.dirname(place.path))
    if is_folder != bool(flags & AT_REMOVEDIR):
        raise CallFailsError(errno.EISDIR if is_folder else errno.ENOTDIR)
    if is_folder and _has_entries(view + place.path):
        raise CallFailsError(errno.ENOTEMPTY)
    return FileChange(place.path, ChangeKind.EXISTING)


def _rename(
    source: ResolvedPath, target: ResolvedPath, flags: int, view: bytes
) -> Iterator[FileChange]:
    _same_device(source, target, view)
    is_folder = stat.S_ISDIR(_existing(source))
    if target.status and flags & _NO_REPLACE:
        raise CallFailsError(errno.EEXIST)
    _writable(view + os.path.dirname(source.path))
    if flags & _EXCHANGE or source.path == target.path:
        arrival = _moved(target)
    elif target.status:
        arrival = _remove(target, AT_REMOVEDIR if is_folder else 0, view)
    else:
        arrival = _new(target.path, view)
    yield _moved(source)
    yield arrival


def _moved(place: ResolvedPath) -> FileChange:
    return FileChange(
        place.path,
        ChangeKind.WHOLE_FOLDER if stat.S_ISDIR(_existing(place)) else ChangeKind.EXISTING,
    )


def _link(source: ResolvedPath | None, target: ResolvedPath, view: bytes) -> Iterator[FileChange]:
    if source and stat.S_ISDIR(_existing(source)):
        raise CallFailsError(errno.EPERM)
    if target.status:
        raise CallFailsError(errno.EEXIST)
    if source:
        _same_device(source, target, view)
        # A write through the new name would change the old file.
        yield FileChange(source.path, ChangeKind.EXISTING)
    yield _new(target.path, view)


def _new(path: bytes, view: bytes, *, is_folder: bool = False) -> FileChange:
    _writable(view + os.path.dirname(path))
    return FileChange(path, ChangeKind.NEW_FOLDER if is_folder else ChangeKind.NEW)


def _existing(place: ResolvedPath) -> int:
    """Its mode."""
    if not place.status:
        raise CallFailsError(errno.ENOENT)
    return place.status.st_mode


def _writable(path: bytes) -> None:
    # `os.access` does not say why.
    if LIBC.access(path, os.W_OK):
        raise CallFailsError(ctypes.get_errno())


def _same_device(source: ResolvedPath, target: ResolvedPath, view: bytes) -> None:
    if len({os.stat(view + os.path.dirname(end.path)).st_dev for end in (source, target)}) > 1:
        raise CallFailsError(errno.EXDEV)


def _has_entries(folder: bytes) -> bool:
    try:
        with os.scandir(folder) as entries:
            return next(entries, None) is not None
    except PermissionError:
        return False
