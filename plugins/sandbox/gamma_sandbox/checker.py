"""Answers the system calls that seccomp holds for one launch."""

import contextlib
import errno

from gamma_sandbox import landlock
from gamma_sandbox.addresses import socket_path
from gamma_sandbox.caller import AT_FDCWD, Caller, passes_no_link
from gamma_sandbox.calls import SENDING, Action, Call
from gamma_sandbox.decoding import addresses, decode, where
from gamma_sandbox.effects import check, fails_anyway
from gamma_sandbox.journal import Writer
from gamma_sandbox.monitor import TreeMonitor
from gamma_sandbox.overlay import OverlayLayout
from gamma_sandbox.policy import PathPolicy
from gamma_sandbox.reads import ReadTracker

_OF_ONE_PATH = (Action.OPEN, Action.REMOVE, Action.MAKE_FOLDER, Action.MAKE_OTHER)


class CallChecker:
    def __init__(
        self, policy: PathPolicy, journal: Writer, layout: OverlayLayout | None = None
    ) -> None:
        self._policy = policy
        self._layout = layout
        self._monitor = TreeMonitor(policy, journal.append, *([layout.is_copy] if layout else []))
        self._reads = ReadTracker(policy, journal.append) if policy.unread else None

    def answer(self, call: Call, arguments: tuple[int, ...], thread: int) -> int:
        """The errno with which the call is to fail, or zero to let it run."""
        caller = Caller(thread, has_own_mounts=self._layout is not None)
        try:
            if self._reads and self._reads.note(call, arguments, caller):
                return 0
            return self._decide(call, arguments, caller)
        except OSError as error:
            if not fails_anyway(error) and error.errno != errno.ESRCH:
                self._monitor.sharing.note_unseen()
            if not self._policy.enforced or call.action in (Action.LOCK, Action.LOOK):
                return 0
            # Fail it here. If it ran, another thread could make it succeed after this check.
            if number := fails_anyway(error):
                return number
            # The caller cannot be inspected, or its path is too long to look up from here.
            if call.action in SENDING or landlock.is_usable() or error.errno == errno.ESRCH:
                return 0
            return self._monitor.refuse(b"/proc/%d" % thread)

    def _decide(self, call: Call, arguments: tuple[int, ...], caller: Caller) -> int:
        if call.action in _OF_ONE_PATH and self._is_surely_free(call, arguments, caller):
            return 0
        if call.action in SENDING:
            answers = (self._connect(to, caller) for to in addresses(call, arguments, caller))
            return next(filter(None, answers), 0)
        if call.action is Action.BIND:
            for address in addresses(call, arguments, caller):
                self._monitor.sharing.note_address(address, binds=True)
        operation = decode(call, arguments, caller)
        if call.action is Action.LOCK:
            for place in filter(None, operation.places):
                self._monitor.sharing.note_file(place.path)
            return 0
        if self._layout and (path := self._layout.obstacle(operation, caller.view)):
            return self._monitor.refuse(path)
        return check(self._monitor, operation, caller.view)

    def _connect(self, address: bytes, caller: Caller) -> int:
        if path := socket_path(address):
            # If the path leads nowhere, the call fails by itself.
            with contextlib.suppress(OSError):
                if place := caller.resolve(AT_FDCWD, path, follow=True):
                    self._monitor.sharing.note_file(place.path)
        return self._monitor.check_connection(address)

    def _is_surely_free(self, call: Call, arguments: tuple[int, ...], caller: Caller) -> bool:
        """Only for speed. Most calls name a file in the tree's own temporary folder."""
        descriptor, address = where(call.operands[0], arguments)
        path, temporary = caller.text(address), self._policy.temporary
        if call.action is Action.OPEN and path in self._policy.given:
            return True
        if not (temporary and path) or self._layout:
            return False
        path = path if path.startswith(b"/") else caller.folder(descriptor) + b"/" + path
        return path.startswith(temporary + b"/") and b"/.." not in path and passes_no_link(path)
