"""Names what one process tree uses that another could use at the same time. It does no I/O."""

from collections.abc import Callable

from gamma_sandbox import journal
from gamma_sandbox.addresses import abstract_name, beyond_loopback, port_of
from gamma_sandbox.paths import is_within, with_parents
from gamma_sandbox.policy import PathPolicy

_MOST_NAMES = 32
_CARGO_LOCK = b"/.cargo-lock"
_NOT_FILES = (b"/dev/", b"/proc/")
_SHARED_MEMORY = b"/dev/shm/"
_NAME_SERVER_PORT = 53


class SharingTracker:
    """An attempt counts whether or not it succeeds, since a collision makes it fail."""

    def __init__(
        self, policy: PathPolicy, append: journal.Append, is_copy: Callable[[bytes], bool]
    ) -> None:
        self._policy = policy
        self._append = append
        self._is_copy = is_copy
        self._names: set[bytes] = set()
        self._new_folders: set[bytes] = set()
        self._has_cargo_lock = False
        self._has_own_port = False
        self._has_missed_a_call = False

    def note_file(self, path: bytes) -> None:
        if not self._policy.temporary or not self._is_shared(path):
            return
        if path.endswith(_CARGO_LOCK) and not self._has_cargo_lock:
            # Gamma knows a test that runs Cargo by this name, so nothing may crowd it out.
            self._has_cargo_lock = True
            self._report(path)
        elif not is_within(path, self._new_folders):
            self._note(path)

    def note_folder(self, path: bytes, *, is_new: bool) -> None:
        """For `mkdir`. The name of a new folder stands for all that is below it."""
        own = (self._policy.temporary, *self._policy.copied)
        # `mkdir -p` tries to make each folder on the way to the tree's own.
        if not is_new and any(path in with_parents(folder) for folder in own):
            return
        self.note_file(path)
        if is_new and path in self._names:
            self._new_folders.add(path)

    def note_address(self, address: bytes, *, binds: bool) -> None:
        """`address` is a `sockaddr` of Linux. A socket that has a path is for `note_file`."""
        port = port_of(address)
        if name := abstract_name(address):
            self._note(name)
        elif binds and port == 0:
            self._has_own_port = True
        elif port and (binds or self._may_be_common_server(address, port)):
            self._note(b"port %d" % port)

    def note_unseen(self) -> None:
        """For a call that could not be inspected, and so may have used anything."""
        if not self._has_missed_a_call:
            self._has_missed_a_call = True
            self._append([(journal.UNSEEN, b"")])

    def _may_be_common_server(self, address: bytes, port: int) -> bool:
        # The C library asks a name server by itself, and that may be on loopback.
        return not (self._has_own_port or port == _NAME_SERVER_PORT or beyond_loopback(address))

    def _is_shared(self, path: bytes) -> bool:
        if path in self._policy.given or (path + b"/").startswith(self._policy.temporary + b"/"):
            return False
        if path.startswith(_NOT_FILES) and not path.startswith(_SHARED_MEMORY):
            return False
        return not self._is_copy(path)

    def _note(self, name: bytes) -> None:
        if self._policy.temporary and name not in self._names and len(self._names) < _MOST_NAMES:
            self._report(name)

    def _report(self, name: bytes) -> None:
        self._names.add(name)
        self._append([(journal.SHARED, name)])
