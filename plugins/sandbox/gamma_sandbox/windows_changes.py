"""Checks a change that the interposer asks about, on Windows.

A call that would fail anyway is let through, so that it gives the error of Windows.
"""

import contextlib
import os
import stat
from collections.abc import Iterator

from gamma_sandbox.changes import ChangeKind, FileChange
from gamma_sandbox.monitor import TreeMonitor
from gamma_sandbox.paths import as_key
from gamma_sandbox.questions import Question, Subject

_WRITES, _CREATES, _ONLY_NEW, _DELETES, _FOLLOWS = 1, 2, 4, 8, 16
_REPLACES = 1


def check_change(monitor: TreeMonitor, question: Question) -> int:
    try:
        changes = list(_changes(question))
        for change in changes:
            monitor.sharing.note_file(change.path)
        return monitor.check_changes(changes, question.subject is Subject.METADATA)
    except (OSError, ValueError):
        if not monitor.policy.enforced:
            return 0
        return monitor.refuse(as_key(_plain(question.files[0].path)))


def _changes(question: Question) -> Iterator[FileChange]:
    subject, flags = question.subject, question.flags
    opens = subject in (Subject.OPEN, Subject.MAKE_FOLDER)
    path = _resolved(question.files[0].path, follows=opens and bool(flags & _FOLLOWS))
    if opens:
        yield from _open(path, flags, subject is Subject.MAKE_FOLDER)
    elif subject is Subject.REMOVE:
        yield from _remove(path)
    elif subject is Subject.METADATA:
        yield from _existing(path)
    else:
        target = _resolved(question.files[1].path, follows=False)
        is_taken = os.path.lexists(target) and target != path
        arrival = [*_existing(target)] or [*_new(target, ChangeKind.NEW)]
        if arrival and (flags & _REPLACES or not is_taken):
            moves = subject is Subject.RENAME and _is_folder(path)
            yield from _existing(path, ChangeKind.WHOLE_FOLDER if moves else ChangeKind.EXISTING)
            yield from arrival


def _open(path: str, flags: int, is_folder: bool) -> Iterator[FileChange]:
    folder, name = os.path.split(path)
    # To add a stream to a file changes that file.
    if ":" in name and os.path.lexists(owner := os.path.join(folder, name.partition(":")[0])):
        yield from _existing(owner)
    elif not os.path.lexists(path):
        if flags & _CREATES:
            yield from _new(path, ChangeKind.NEW_FOLDER if is_folder else ChangeKind.NEW)
    elif flags & _ONLY_NEW:
        return
    elif flags & _DELETES:
        yield from _remove(path)
    elif flags & _WRITES and not _is_folder(path):
        yield from _existing(path)


def _remove(path: str) -> Iterator[FileChange]:
    # The caller has the folder open, and may not share it.
    with contextlib.suppress(PermissionError):
        if _is_folder(path) and os.listdir(path):
            return
    yield from _existing(path)


def _existing(path: str, kind: ChangeKind = ChangeKind.EXISTING) -> Iterator[FileChange]:
    if os.path.lexists(path):
        yield FileChange(as_key(path), kind)


def _new(path: str, kind: ChangeKind) -> Iterator[FileChange]:
    if os.path.isdir(os.path.dirname(path)):
        yield FileChange(as_key(path), kind)


def _is_link(path: str) -> bool:
    """A junction counts too."""
    return os.path.lexists(path) and bool(getattr(os.lstat(path), "st_reparse_tag", 0))


def _is_folder(path: str) -> bool:
    return os.path.lexists(path) and stat.S_ISDIR(os.lstat(path).st_mode) and not _is_link(path)


def _plain(name: bytes) -> str:
    """A path of ntdll, as one that Python can use whatever its length."""
    return "\\\\?\\" + os.fsdecode(name).removeprefix("\\??\\").removeprefix("\\\\?\\")


def _resolved(name: bytes, *, follows: bool) -> str:
    """With the case and the long names that are on the disk."""
    path = os.path.normpath(_plain(name))
    if follows or not _is_link(path):
        return os.path.realpath(path)
    folder, last = os.path.split(path)
    return os.path.join(os.path.realpath(folder), last)
