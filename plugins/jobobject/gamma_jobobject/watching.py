"""Holds one launch to its write policy: loads the interposer into it, and answers its questions."""

import contextlib
import errno
import sys
import threading
import uuid
from ctypes import byref, create_string_buffer
from ctypes.wintypes import DWORD

from gamma_framework.api import Launch, WritePolicy, Writes
from gamma_jobobject import win32
from gamma_sandbox import journal, programs, questions
from gamma_sandbox.backend import policy_of, require_interposer
from gamma_sandbox.monitor import TreeMonitor
from gamma_sandbox.windows_changes import check_change

assert sys.platform == "win32"

_DUPLEX, _LOCAL_ONLY, _ANY_NUMBER = 3, 8, 255
_BUFFER = 1 << 16
_COMMIT_AND_RESERVE, _READ_WRITE = 0x3000, 4


class PipeWatch:
    def __init__(self, launch: Launch, policy: WritePolicy) -> None:
        self._library = require_interposer(policy)
        self._records: list[journal.Record] = []
        monitor = TreeMonitor(policy_of(policy, launch.env), self._records.extend)
        self._respondent = questions.Respondent(monitor, self._library, check_change)
        self._name = rf"\\.\pipe\gamma-{uuid.uuid4().hex}"
        self.env = questions.with_variables(launch.env, self._name)
        self._lock = threading.Lock()
        self._is_closed = False
        self._thread = threading.Thread(target=self._accept, args=[self._pipe()], daemon=True)
        self._thread.start()

    def load(self, program: str, process: int, thread: int) -> None:
        """Has a suspended thread load the library first. Raises `OSError` if it may not run."""
        with self._lock:
            if not self._respondent.admit(program):
                return
        # The address of `LoadLibraryW` is that in Gamma's own process.
        if not programs.can_load(sys.executable, self._library):
            raise OSError(errno.ENOEXEC, "Python and Rust are built for different processors")
        path = f"{self._library}\0".encode("utf-16-le", "surrogatepass")
        at = win32.allocate_in(process, None, len(path), _COMMIT_AND_RESERVE, _READ_WRITE)
        win32.write_into(process, at, path, len(path), None)
        win32.queue_call(win32.LOAD_LIBRARY, thread, at)

    def close(self) -> Writes:
        """Call it once the tree has ended."""
        self._is_closed = True
        while self._thread.is_alive():
            # Only a caller ends the wait for one.
            with contextlib.suppress(OSError):
                open(self._name, "rb", buffering=0).close()  # noqa: PTH123
            self._thread.join(0.01)
        with self._lock:
            return Writes(*journal.summary(self._records))

    def _pipe(self) -> int:
        return win32.create_pipe(
            self._name, _DUPLEX, _LOCAL_ONLY, _ANY_NUMBER, _BUFFER, _BUFFER, 0, 0
        )

    def _accept(self, pipe: int) -> None:
        while True:
            win32.await_caller(pipe, None)
            if self._is_closed:
                win32.close(pipe)
                return
            # The next one comes first, so that the name never ceases to exist.
            connected, pipe = pipe, self._pipe()
            # A caller may be suspended in the midst of a question, so each has its own thread.
            threading.Thread(target=self._answer, args=[connected], daemon=True).start()

    def _answer(self, pipe: int) -> None:
        data, buffer, count = b"", create_string_buffer(_BUFFER), DWORD()
        # This reads on until the caller closes its end, since closing ours could drop the answer.
        while win32.read(pipe, buffer, _BUFFER, byref(count), None):
            data += buffer.raw[: count.value]
            if question := questions.parse(data):
                with self._lock:
                    answer = questions.ANSWER.pack(self._respondent.answer(question))
                win32.write(pipe, answer, len(answer), byref(count), None)
                data = b""
        win32.close(pipe)
