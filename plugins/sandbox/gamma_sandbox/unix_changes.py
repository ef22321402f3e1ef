"""Checks a change that the interposer asks about, on Linux or macOS."""

import errno
import os
import sys

from gamma_sandbox.caller import Caller, CallFailsError, ResolvedPath
from gamma_sandbox.calls import Action
from gamma_sandbox.decoding import FileOperation, changes_nothing, open_follows
from gamma_sandbox.effects import check, fails_anyway
from gamma_sandbox.monitor import TreeMonitor
from gamma_sandbox.questions import NamedFile, Question

_ON_MACOS = sys.platform == "darwin"


def check_change(monitor: TreeMonitor, question: Question) -> int:
    try:
        return check(monitor, _operation(question), b"")
    except OSError as error:
        if not (number := fails_anyway(error)):
            monitor.sharing.note_unseen()
        if not monitor.policy.enforced:
            return 0
        if _ON_MACOS and number == errno.EISDIR and question.subject.name == Action.REMOVE.name:
            return errno.EPERM
        # A folder that Gamma may not search is closed to the caller too.
        if number or isinstance(error, PermissionError):
            return number or errno.EACCES
        return monitor.refuse(os.path.join(*question.files[0][:2]))


def _operation(question: Question) -> FileOperation:
    action, flags = Action[question.subject.name], question.flags
    first, second = question.files
    caller = Caller(question.process, has_own_mounts=False)
    if action is Action.OPEN:
        if changes_nothing(flags):
            return FileOperation(action, flags, ())
        first = first._replace(follows=open_follows(first.path, flags))
    if action in (Action.METADATA, Action.LINK):
        first = first._replace(follows=first.follows or first.path.endswith((b"/", b"/.")))
        places = [_resolved(caller, first) if first.path else _opened(first.folder)]
    else:
        places = [_resolved(caller, first)]
    if action in (Action.RENAME, Action.LINK):
        places.append(_resolved(caller, second))
    return FileOperation(action, flags, tuple(places))


def _opened(path: bytes) -> ResolvedPath | None:
    """`None` for a pipe, a socket, or a file that has been removed."""
    has_path = path.startswith(b"/") and os.path.lexists(path)
    return ResolvedPath(path, os.lstat(path)) if has_path else None


def _resolved(caller: Caller, file: NamedFile) -> ResolvedPath | None:
    if not file.path or not (file.path.startswith(b"/") or file.folder):
        raise CallFailsError(errno.ENOENT)
    if file.folder and not file.folder.startswith(b"/"):
        raise CallFailsError(errno.ENOTDIR)
    start = b"" if file.path.startswith(b"/") else file.folder.rstrip(b"/")
    place = caller.walk(b"", start, file.path, follow=file.follows)
    # There, opening /dev/fd/N only copies a descriptor.
    return None if _ON_MACOS and place and place.path.startswith(b"/dev/fd/") else place
