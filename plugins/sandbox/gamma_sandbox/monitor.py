"""Allows or refuses what one process tree is about to do, and records it. It serves every host."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from gamma_sandbox import journal
from gamma_sandbox.addresses import beyond_loopback
from gamma_sandbox.changes import ChangeKind, ChangeTracker, FileChange
from gamma_sandbox.paths import as_key, as_path
from gamma_sandbox.policy import PathPolicy
from gamma_sandbox.sharing import SharingTracker

_MOST_ADDRESSES = 16


class TreeMonitor:
    """Each check gives the errno with which the call is to fail, or zero to let it run."""

    def __init__(
        self,
        policy: PathPolicy,
        append: journal.Append,
        is_copy: Callable[[bytes], bool] = lambda _: False,
    ) -> None:
        self.policy = policy
        self.append = append
        self.sharing = SharingTracker(policy, append, is_copy)
        self._is_copy = is_copy
        self._tracker = ChangeTracker(policy)
        self._addresses: set[str] = set()

    def is_free(self, path: bytes) -> bool:
        """Whether anything may happen there, unreported."""
        return self.policy.is_in_trees(path) or self._is_copy(path)

    def check_changes(
        self, changes: Iterable[FileChange], is_metadata: bool = False, view: bytes = b""
    ) -> int:
        """`view` goes before a path to give the file that the caller sees."""
        accepted = []
        # Listed first, so that a call which would fail anyway is never a refusal.
        for change in self._with_contents(list(changes), view):
            if self._spares_a_build(change, is_metadata, view):
                continue
            if not self._tracker.allows(change):
                return self.refuse(change.path)
            accepted.append(change)
        self.append(self._tracker.accept(accepted))
        return 0

    def check_connection(self, address: bytes) -> int:
        """`address` is a `sockaddr` of Linux."""
        self.sharing.note_address(address, binds=False)
        if not (shown := beyond_loopback(address)):
            return 0
        offline = self.policy.offline
        if shown not in self._addresses and len(self._addresses) < _MOST_ADDRESSES:
            self._addresses.add(shown)
            mark = journal.CONNECTION_REFUSED if offline else journal.CONNECTED
            self.append([(mark, shown.encode())])
        return errno.ENETUNREACH if offline else 0

    def check_unwatched(self, program: bytes) -> int:
        """For a program whose calls could not be seen."""
        self.append([(journal.UNWATCHED, program)])
        return 0 if self.policy.allows_unwatched else self.refuse(program)

    def refuse(self, path: bytes) -> int:
        self.append(self._tracker.refuse(path))
        return errno.EACCES

    def _with_contents(self, changes: Iterable[FileChange], view: bytes) -> Iterator[FileChange]:
        for change in changes:
            if not self.is_free(change.path):
                moves = change.kind is ChangeKind.WHOLE_FOLDER
                moves = moves and not self._tracker.owns(change.path)
                yield from chain([change], _contents(change.path, view) if moves else ())

    def _spares_a_build(self, change: FileChange, is_metadata: bool, view: bytes) -> bool:
        """Whether it is in a build's folder, and touches nothing that the build made."""
        if (built_at := self.policy.built_at(change.path)) is None:
            return False
        if change.is_new or not built_at:
            return True
        status = os.lstat(as_path(view + change.path))
        if stat.S_ISDIR(status.st_mode):
            # A folder's time says nothing of its age, and only an empty one can be removed.
            return not is_metadata
        if sys.platform == "win32":
            # There, `st_ctime` is when the file was created.
            return max(status.st_ctime_ns, status.st_mtime_ns) >= built_at
        return status.st_ctime_ns >= built_at


def _contents(folder: bytes, view: bytes) -> Iterator[FileChange]:
    """All that is below `folder`, and so moves with it."""
    for top, folders, files in os.walk(as_path(view + folder)):
        for name in folders + files:
            yield FileChange(as_key(os.path.join(top, name))[len(view) :], ChangeKind.EXISTING)
