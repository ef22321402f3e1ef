"""A restricted thread that starts processes, and the thread that answers their system calls.

seccomp and Landlock restrict one thread and whatever it starts. So a launch needs neither a fork
of the interpreter nor a new filter, and the rest of the launcher stays unrestricted.
"""

import contextlib
import os
import select
import threading
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue

from gamma_sandbox import landlock, seccomp
from gamma_sandbox.calls import Machine
from gamma_sandbox.checker import CallChecker


class Spawner:
    def __init__(self, machine: Machine | None, folders: Sequence[bytes] | None) -> None:
        """Landlock keeps writes below `folders`, if given. With no `machine` there is no filter."""
        self._calls = machine.calls if machine else {}
        self._checker: CallChecker | None = None
        self._checker_lock = threading.Lock()
        self._tasks: SimpleQueue[Callable[[], int] | None] = SimpleQueue()
        self._results: SimpleQueue[int | Exception] = SimpleQueue()
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()
        try:
            self._listener = self.run(partial(_restrict, machine, folders))
        except OSError:
            self._tasks.put(None)
            raise
        self._closing = os.eventfd(0)
        self._supervisor = threading.Thread(target=self._supervise, daemon=True)
        self._supervisor.start()

    def run(self, task: Callable[[], int]) -> int:
        """Calls `task` in the restricted thread."""
        self._tasks.put(task)
        if isinstance(result := self._results.get(), Exception):
            raise result
        return result

    def set_checker(self, checker: CallChecker | None) -> None:
        """Once this returns, the previous checker is not in use. With `None`, every call runs."""
        with self._checker_lock:
            self._checker = checker

    def close(self) -> None:
        os.eventfd_write(self._closing, 1)
        self._supervisor.join()
        self._tasks.put(None)
        self._worker.join()
        os.close(self._closing)

    def _work(self) -> None:
        while task := self._tasks.get():
            try:
                self._results.put(task())
            except Exception as error:
                self._results.put(error)

    def _supervise(self) -> None:
        events = select.poll()
        if self._calls:
            events.register(self._listener, select.POLLIN)
        events.register(self._closing, select.POLLIN)
        try:
            while all(ready != self._closing for ready, _ in events.poll()):
                # The caller may be killed at any moment, and then needs no answer.
                with self._checker_lock, contextlib.suppress(FileNotFoundError):
                    request = seccomp.receive(self._listener)
                    seccomp.answer(self._listener, request, self._answer(request))
        except BaseException:
            # With no supervisor, tests would hang or fail and be taken for kills. Gamma reports
            # the loss of a launcher as its own fault.
            os._exit(1)
        if self._calls:
            os.close(self._listener)

    def _answer(self, request: seccomp.Notification) -> int:
        if self._checker is None:
            return 0
        call = self._calls[request.number]
        return self._checker.answer(call, request.arguments, request.thread)


def _restrict(machine: Machine | None, folders: Sequence[bytes] | None) -> int:
    seccomp.forbid_new_privileges()
    if folders is not None:
        landlock.restrict(folders)
    return seccomp.install(machine) if machine else -1
