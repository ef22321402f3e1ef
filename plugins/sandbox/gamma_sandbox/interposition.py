"""One launch under the interposer, on Linux or macOS: its variables, and its socket."""

import contextlib
import itertools
import os
import select
import socket
import sys
import threading
from collections.abc import Mapping

from gamma_sandbox import questions
from gamma_sandbox.monitor import TreeMonitor
from gamma_sandbox.unix_changes import check_change

_PRELOAD = "DYLD_INSERT_LIBRARIES" if sys.platform == "darwin" else "LD_PRELOAD"
_WAITING_CALLERS = 4096
_numbers = itertools.count()


def new_address(library: str) -> str:
    """None is used twice, so that a process with an old environment reaches no later launch."""
    return os.path.join(os.path.dirname(library), f"{os.getpid()}-{next(_numbers)}.socket")


class Interposition:
    def __init__(
        self, monitor: TreeMonitor, library: str, address: str, limits_unwatched: bool = False
    ) -> None:
        self._respondent = questions.Respondent(monitor, library, check_change, limits_unwatched)
        self._library, self._address = library, address
        with contextlib.ExitStack() as undo:
            self._listener = undo.enter_context(socket.socket(socket.AF_UNIX))
            self._listener.bind(address)
            self._listener.listen(_WAITING_CALLERS)
            self._listener.setblocking(False)
            self._closing, self._close = map(undo.enter_context, socket.socketpair())
            self._sockets = undo.pop_all()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def environment(self, program: str, given: Mapping[str, str]) -> dict[str, str]:
        """For the first program. Raises `OSError` if that may not run."""
        env = questions.with_variables(given, self._address)
        if self._respondent.admit(program):
            env[_PRELOAD] = ":".join(filter(None, (env.get(_PRELOAD), self._library)))
        return env

    def close(self) -> None:
        self._close.send(b".")
        self._thread.join()
        self._sockets.close()
        with contextlib.suppress(FileNotFoundError):
            os.remove(self._address)

    def _serve(self) -> None:
        """It never waits for one caller, which may have been stopped in the midst of a question."""
        callers: dict[int, tuple[socket.socket, bytes]] = {}
        events = select.poll()
        for source in (self._listener, self._closing):
            events.register(source, select.POLLIN)
        try:
            while self._closing.fileno() not in (ready := [number for number, _ in events.poll()]):
                for number in ready:
                    if number not in callers:
                        with contextlib.suppress(OSError):
                            caller = self._listener.accept()[0]
                            callers[caller.fileno()] = caller, b""
                            events.register(caller, select.POLLIN)
                    elif data := self._hear(*callers[number]):
                        callers[number] = callers[number][0], data
                    else:
                        events.unregister(number)
                        callers.pop(number)[0].close()
        finally:
            for caller, _ in callers.values():
                caller.close()

    def _hear(self, caller: socket.socket, data: bytes) -> bytes:
        """The part of a question that has come so far, or nothing once the caller is done with."""
        with contextlib.suppress(OSError):
            if more := caller.recv(1 << 16):
                if not (question := questions.parse(data + more)):
                    return data + more
                caller.send(questions.ANSWER.pack(self._respondent.answer(question)))
        return b""
