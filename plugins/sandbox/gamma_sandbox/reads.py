"""Reports which files one process tree reads, and which programs it runs."""

import os
import struct

from gamma_sandbox import journal
from gamma_sandbox.caller import Caller
from gamma_sandbox.calls import PATH_ONLY, Action, Call
from gamma_sandbox.decoding import changes_nothing, where
from gamma_sandbox.policy import PathPolicy

# As in Gamma's `ReadKind`.
_FILE, _FOLDER, _PROGRAM = b"f", b"d", b"x"
_FLAGS = struct.Struct("=Q")


class ReadTracker:
    """An attempt counts too, since it finds that there is no such file."""

    def __init__(self, policy: PathPolicy, append: journal.Append) -> None:
        self._append, self._seen = append, set[bytes]()
        self._unread = tuple(
            folder + b"/" for folder in (policy.temporary, *policy.unread) if folder
        )
        append([(journal.RECORDS_READS, b"")])

    def note(self, call: Call, arguments: tuple[int, ...], caller: Caller) -> bool:
        """Says whether the call does nothing but read."""
        if call.action not in (Action.LOOK, Action.OPEN, Action.OPEN_HOW):
            return False
        flags = call.implied if call.flags is None else arguments[call.flags]
        if call.action is Action.OPEN_HOW:
            (flags,) = _FLAGS.unpack(caller.read(flags, _FLAGS.size))
        flags = PATH_ONLY if call.action is Action.LOOK else flags
        descriptor, address = where(call.operands[0], arguments)
        path = caller.text(address) if address and not flags & (os.O_WRONLY | os.O_TRUNC) else b""
        if path and not path.startswith(b"/"):
            path = caller.folder(descriptor) + b"/" + path
        if path and not (path.startswith(self._unread) and b"/.." not in path):
            program, is_listed = caller.program(), flags & os.O_DIRECTORY and not flags & PATH_ONLY
            name = program.rpartition(b"/")[2]
            own = _PROGRAM + name + program, (_FOLDER if is_listed else _FILE) + name + path
            self._append([(journal.READ, text) for text in own if text not in self._seen])
            self._seen.update(own)
        return changes_nothing(flags)
