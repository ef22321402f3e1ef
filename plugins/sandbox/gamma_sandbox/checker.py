"""Allows or refuses the system calls of one launch, and records what it did."""

import errno
import os
import stat
from collections.abc import Iterator
from itertools import chain

from gamma_sandbox import landlock
from gamma_sandbox.caller import Caller, CallFailsError
from gamma_sandbox.calls import Action, Call
from gamma_sandbox.changes import ChangeKind, ChangeTracker, FileChange
from gamma_sandbox.decoding import Operation, decode
from gamma_sandbox.effects import contents, effects
from gamma_sandbox.journal import Writer
from gamma_sandbox.overlay import OverlayLayout
from gamma_sandbox.policy import PathPolicy

_BAD_ARGUMENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EBADF, errno.EFAULT)


class CallChecker:
    def __init__(
        self, policy: PathPolicy, journal: Writer, layout: OverlayLayout | None = None
    ) -> None:
        self._policy = policy
        self._journal = journal
        self._layout = layout
        self._tracker = ChangeTracker(policy)

    def answer(self, call: Call, arguments: tuple[int, ...], thread: int) -> int:
        """The errno with which the call is to fail, or zero to let it run."""
        caller = Caller(thread, has_own_mounts=self._layout is not None)
        try:
            if self._reopens_given_file(call, arguments, caller):
                return 0
            return self._decide(decode(call, arguments, caller), caller.view)
        except OSError as error:
            if not self._policy.enforced:
                return 0
            # Fail it here. If it ran, another thread could make it succeed after this check.
            if error.errno and (isinstance(error, CallFailsError) or error.errno in _BAD_ARGUMENT):
                return error.errno
            # The caller cannot be inspected, or its path is too long to look up from here.
            if landlock.is_usable() or error.errno == errno.ESRCH:
                return 0
            return self._refuse(b"/proc/%d" % thread)

    def _reopens_given_file(self, call: Call, arguments: tuple[int, ...], caller: Caller) -> bool:
        """Only for speed. Every trial opens its slot by path, and most open nothing else."""
        if call.action is not Action.OPEN or (position := call.operands[0].path) is None:
            return False
        return caller.text(arguments[position]) in self._policy.given

    def _decide(self, operation: Operation, view: bytes) -> int:
        if self._layout and (path := self._layout.obstacle(operation, view)):
            return self._refuse(path)
        if all(place is None or self._is_unwatched(place.path) for place in operation.places):
            return 0
        changes = []
        for change in self._changes(operation, view):
            if not self._tracker.allows(change):
                return self._refuse(change.path)
            changes.append(change)
        self._journal.append(self._tracker.accept(changes))
        return 0

    def _changes(self, operation: Operation, view: bytes) -> Iterator[FileChange]:
        # Listed first, so that a call which would fail anyway is never a refusal.
        for change in list(effects(operation, view)):
            if not self._is_unwatched(change.path):
                moves = change.kind is ChangeKind.WHOLE_FOLDER and not self._tracker.owns(
                    change.path
                )
                for each in chain([change], contents(change.path, view) if moves else ()):
                    if not self._spares_a_build(each, operation.action, view):
                        yield each

    def _spares_a_build(self, change: FileChange, action: Action, view: bytes) -> bool:
        """Whether it is in a build's folder, and touches nothing that the build made."""
        if (built_at := self._policy.built_at(change.path)) is None:
            return False
        if change.is_new or not built_at:
            return True
        status = os.lstat(view + change.path)
        if stat.S_ISDIR(status.st_mode):
            # A folder's time says nothing of its age, and only an empty one can be removed.
            return action is not Action.METADATA
        return status.st_ctime_ns >= built_at

    def _is_unwatched(self, path: bytes) -> bool:
        return self._policy.is_in_trees(path) or bool(self._layout and self._layout.is_copy(path))

    def _refuse(self, path: bytes) -> int:
        self._journal.append(self._tracker.refuse(path))
        return errno.EACCES
