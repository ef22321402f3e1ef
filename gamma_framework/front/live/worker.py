"""A process that works for a live campaign. Both send pickles, and a closed input stops it."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from enum import StrEnum, auto
from typing import IO, Any

from attrs import evolve

from gamma_framework.api import Idle, Updated
from gamma_framework.front.live.memory import release_unused_memory
from gamma_framework.ground.model.errors import Exit, GammaError
from gamma_framework.ground.model.events import Event, Judged, Progress, Status
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.rust.workspace.cache import WorkspaceBusyError

# Ending from time to time keeps its memory from growing.
_MOST_EDITS = 25


class WorkerRole(StrEnum):
    WHOLE = auto()
    QUICK = auto()
    QUICK_FROM_WHOLE = auto()
    """No whole run is building, so it may copy what one has built."""


class Worker:
    def __init__(
        self,
        job: WorkerRole,
        flags: Mapping[str, Any],
        receive: Callable[["Worker", Event | None], None],
    ) -> None:
        """`receive` gets each event on another thread, and `None` once the process has ended."""
        command, pipe = [sys.executable, "-P", "-m", __name__, job], subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        self._outgoing = queue.SimpleQueue[object]()
        self.edits_left = _MOST_EDITS
        self.send(dict(flags))
        threading.Thread(target=self._write, daemon=True).start()
        threading.Thread(target=self._read, args=[receive], daemon=True).start()

    def send(self, message: object) -> None:
        self._outgoing.put(message)

    def stop(self) -> None:
        self._outgoing.put(None)

    def _write(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError), self._process.stdin as pipe:
            for message in iter(self._outgoing.get, None):
                pickle.dump(message, pipe)
                pipe.flush()

    def _read(self, receive: Callable[["Worker", Event | None], None]) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            _each_message(pipe, lambda event: receive(self, event))
        self.stop()
        self._process.wait()
        receive(self, None)


def _each_message(pipe: IO[bytes], use: Callable[[Any], None]) -> None:
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            use(pickle.load(pipe))


def _serve(
    job: WorkerRole, incoming: queue.SimpleQueue[Any], send: Callable[[Event], None]
) -> None:
    from gamma_framework.front.configuration import configure

    project, settings = configure(incoming.get())
    if job is WorkerRole.WHOLE:
        from gamma_framework.front.pipeline.campaign import run_campaign

        if hasattr(os, "nice"):
            os.nice(10)
        control = evolve(settings.control, incremental="verdicts", time_budget=None)
        while True:
            try:
                return run_campaign(project, evolve(settings, control=control), None, send)
            except WorkspaceBusyError:
                send(Status("Waiting", "for another Gamma to end"))
                time.sleep(1)
    from gamma_framework.front.live.quick import open_quick_judge

    def forward(event: Event) -> None:
        is_kill = isinstance(event, Judged) and event.result.verdict.outcome is Outcome.KILLED
        if is_kill or isinstance(event, Status | Progress):
            send(event)

    with open_quick_judge(project, settings, job is WorkerRole.QUICK_FROM_WHOLE, forward) as quick:
        # After a cancel, the edit that waits comes first.
        if is_prepared := incoming.empty():
            quick.prepare()
        send(Idle())
        while True:
            found = quick.judge(edit := incoming.get())
            quick.store(whole := quick.added_to(incoming.get(), found))
            send(Updated(whole))
            send(Idle())
            # These would otherwise stay in memory until the next edit.
            del found, whole
            if edit.is_in_library or not is_prepared:
                # The build can then use the memory that judging has used.
                release_unused_memory()
                quick.prepare()
            is_prepared = True
            release_unused_memory()


def _main() -> None:
    from gamma_framework.front.cli.program import set_up_process

    # This signal stops the worker, even if whatever started Gamma ignores it.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    set_up_process()
    # Whatever else is printed or read must not mix with the messages.
    outgoing, given = os.fdopen(os.dup(1), "wb"), os.fdopen(os.dup(0), "rb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    incoming, lock = queue.SimpleQueue[Any](), threading.Lock()

    def listen() -> None:
        _each_message(given, incoming.put)
        if hasattr(signal, "pthread_kill"):
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        else:
            signal.raise_signal(signal.SIGTERM)

    def send(event: Event) -> None:
        with lock, contextlib.suppress(OSError):
            outgoing.write(pickle.dumps(event))
            outgoing.flush()

    with contextlib.suppress(KeyboardInterrupt):
        threading.Thread(target=listen, daemon=True).start()
        try:
            _serve(WorkerRole(sys.argv[1]), incoming, send)
        except GammaError as error:
            if error.status != Exit.GATE:
                send(Idle("\n".join(filter(None, (error.message, error.detail, error.help)))))
        except OSError as error:
            send(Idle(str(error)))
        signal.signal(signal.SIGTERM, signal.SIG_IGN)


if __name__ == "__main__":
    _main()
